#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Spans, groups, delays and limits on files, against the packets written."""
import os
import random
from collections import Counter
from datetime import datetime

from ktap import document, main, refused, run
from paths import EPOCH, MS, Packet, forward, save, stream, without

SECOND = 1000 * MS
MINUTE, HOUR = 60 * SECOND, 3600 * SECOND
BERLIN = {**os.environ, "TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}
LENGTH = 109

# Three hours, one packet a second, and a bad half minute at 14:02:11.
A = [Packet(i * SECOND, i, sport=4000 + i % 3) for i in range(3 * 3600)]
LOST = A[131:161] + A[9000:9002]


def night():
    return save(A, forward(without(A, {p.number for p in LOST})))


def operands(names):
    return [word for name in names for word in ("-r", name)]


def micros(text):
    return round((datetime.fromisoformat(text[:26] + "+00:00").timestamp()
                  - EPOCH) * SECOND)


def test_each_step_has_its_own_packets():
    files = operands(night())
    for options in [], ["--step", "7m"], ["--last", "90s", "--step", "2s"]:
        steps = document("timeline", *files, *options)["timeline"]
        for step in steps:
            ends = micros(step["from"]), micros(step["to"])
            sent, lost = ([p for p in packets if ends[0] <= p.time <= ends[1]]
                          for packets in (A, LOST))
            assert (step["packets"], step["bytes"], step["lost"]) == (
                len(sent), LENGTH * len(sent), len(lost)), step
            assert step["kinds"] == ({"unknown": len(lost)} if lost else {})
            assert step["delay_ns"].get("p99", 100000) == 100000
        assert sum(step["packets"] for step in steps) == (
            91 if "--last" in options else len(A))


def test_a_span_is_typed_and_shown_in_local_time():
    files = night()
    for span in (["--from", "15:02", "--to", "15:02:30"],
                 ["--from", "2025-03-01 15:00",
                  "--to", "2025-03-01T14:02:30Z"]):
        report = document("diff", *files, *span, env=BERLIN)
        assert (report["lost"], report["lost_bytes"]) == (19, 19 * LENGTH)
        assert micros(report["first_loss"]) == 131 * SECOND
        assert micros(report["last_loss"]) == 149 * SECOND
        assert report["causes"] == {"unknown": 19}
        assert {flow["flow"]: flow["lost"] for flow in report["flows"]} == \
            Counter(p.flow() for p in LOST[:19])
    text = run("diff", *files, "--from", "15:02", "--to", "15:05",
               env=BERLIN).stdout
    assert text.startswith("30 of 180 packets"), text
    assert "2025-03-01 15:02:11 to 15:02:40 CET" in text, text
    assert "2025-03-01 CET" in run("timeline", *operands(files),
                                   env=BERLIN).stdout
    listed = document("diff", *files, "--last", "1h", "--list")["packets"]
    assert len(listed) == 2
    run("diff", *files, "--from", "16:00", "--to", "16:10", env=BERLIN,
        status=(0,))


def test_before_the_start_is_unknown():
    files = save(A[:100], forward(A[:100]))
    before = ["--from", "2025-03-01T13:00:00Z", "--to", "2025-03-01T13:30:00Z"]
    report = document("diff", *files, *before, status=(3,))
    assert report["observed"] == 0 and report["lost"] is None
    assert run("diff", *files, *before).stdout.startswith("Unknown")
    assert document("top", *operands(files), *before)["total"]["high"] is None
    steps = document("timeline", *operands(files), "--last", "200s", "--step",
                     "80s")["timeline"]
    assert [step["packets"] for step in steps] == [None, 59, 41], steps
    assert steps[0]["observed"] == 0 and 0.7 < steps[1]["observed"] < 0.75
    text = run("freq", *operands(files), "--flow", A[0].flow(), "--last",
               "200s", "--step", "80s").stdout
    assert "unknown" in text and "of the span was observed" in text, text


def test_flows_are_counted_past_the_window():
    rng = random.Random(2)
    packets = [Packet(i * 10 * MS, i,
                      sport=int(rng.paretovariate(0.3)) % 60000)
               for i in range(60000)]
    args = ["top", *operands(save(packets)), "--window", "1000", "--epsilon",
            "1/50"]
    top = document(*args, "--from", "2025-03-01T14:02:00Z", "--to",
                   "2025-03-01T14:05:00Z")
    true = Counter(p.flow() for p in packets
                   if 2 * MINUTE <= p.time <= 5 * MINUTE)
    for item in top["flows"]:
        assert item["low"] <= true.pop(item["flow"], 0) <= item["high"]
        assert item["high"] - item["low"] <= 180
    assert max(true.values()) <= top["floor"] <= 180
    true = Counter(p.flow() for p in packets[-5000:])
    for item in document(*args, "--recent", "1:5000")["flows"]:
        assert item["low"] <= true[item["flow"]] <= item["high"]


def test_groups_are_right_among_too_many_flows():
    rng = random.Random(3)
    flood = [Packet(i * 100, i, f"10.9.0.{i % 250 + 1}", sport=1024 + i // 250,
                    dport=5001) for i in range(100000)]
    others = [Packet(i * MS + 1, 10**6 + i, f"10.{i % 4}.1.1",
                     f"10.1.2.{i % 9}",
                     2000 + i % 7, 443) for i in range(10000)]
    lost = flood[1:-1:2] + rng.sample(others[1:-1], 700)
    files = save(flood + others,
                 forward(without(flood + others, {p.number for p in lost})))

    def groups(by):
        return {group["key"]: (group["lost"], group["seen"]) for group in
                document("diff", *files, "--whole", "--by", by)["groups"]}

    nets = groups("net")
    assert list(nets)[0] == "10.9.0.0/24"
    assert nets["10.9.0.0/24"] == (49999, 100000)
    assert nets["10.1.2.0/24"] == (700, 10000)
    assert groups("net/16")["10.1.0.0/16"] == (700, 10000)
    ports = groups("port")
    assert (ports["5001"], ports["443"]) == ((49999, 100000), (700, 10000))
    assert groups("cause") == {"unknown": (50699, None)}
    text = " ".join(run("diff", *files).stdout.split())
    assert "net 10.9.0.0/24 (98.6%)" in text and "port 5001" in text, text
    top = document("top", "-r", files[0], "--by", "dst")["groups"][0]
    assert (top["key"], top["low"], top["high"]) == (flood[0].dst, 10**5, 10**5)


def test_either_end_counts_once():
    out = stream(50)
    back = stream(50, first=100, src=out[0].dst, dst=out[0].src, sport=53,
                  dport=4000)
    files = save(out + forward(without(back, {110})),
                 forward(without(out, {10, 11})) + back)
    for by, wanted in [("src", {out[0].src: 2, out[0].dst: 1}),
                       ("host", {out[0].src: 3, out[0].dst: 3}),
                       ("port", {"53": 3, "4000": 3}),
                       ("flow", {out[0].flow(): 2, back[0].flow(): 1}),
                       ("interface", {files[0]: 2, files[1]: 1})]:
        groups = document("diff", *files, "--by", by)["groups"]
        assert {group["key"]: group["lost"] for group in groups} == wanted
        assert not any(group.get("estimated") for group in groups)
    assert len(document("diff", *files, "--limit", "1")["flows"]) == 1


def test_a_limit_shows_more_than_a_screen():
    packets = [Packet(i * MS, i, sport=1000 + i % 50) for i in range(500)]
    files = save(packets, forward(without(packets, range(100, 150))))
    assert run("diff", *files, "--limit", "40").stdout.count("udp ") == 40


def test_one_slow_flow_is_told_from_all():
    packets = [Packet(i * MS, i, sport=1000 + i % 1000) for i in range(20000)]
    slow = packets[7].flow()
    files = save(packets, [p._replace(time=p.time + (
        80 * MS if p.sport == 1007 else 100 + p.number % 50)) for p in packets])
    first, second = document("diff", *files)["slowest"][:2]
    assert (first["flow"], first["from"], first["to"]) == (slow, "A", "B")
    assert first["delay_ns"]["p50"] == first["delay_ns"]["p99"] == 80 * 10**6
    assert second["delay_ns"]["p99"] < 150000
    assert f"{slow}  p50 80 ms" in run("diff", *files).stdout


def test_limits_decide_the_exit_status():
    packets = stream(1000)
    files = save(packets, forward(without(packets, range(500, 505)), 2 * MS))
    for status, *limits in [
            (0, "--max-loss", "5"), (1, "--max-loss", "4"),
            (0, "--max-loss", "0.5%"), (1, "--max-loss", "0.49%"),
            (0, "--max-p99", "3ms"), (1, "--max-p99", "1ms"),
            (1, "--max-loss", "9", "--max-p99", "1ms")]:
        run("diff", *files, *limits, status=(status,))
    files = save(packets, forward(packets[:900]))
    for status, *limits in [(3, "--max-loss", "50"), (0, "--max-loss", "100"),
                            (3, "--max-p99", "1ms")]:
        run("diff", *files, *limits, status=(status,))
    run("diff", *save([], []), "--max-loss", "0", status=(3,))


def test_a_spans_p99_near_the_limit_decides_nothing():
    packets = [Packet(i * 10 * MS, i) for i in range(1000)]
    files = save(packets, sorted(p._replace(time=p.time + (
        90 * MS if p.number == 500 else 17300 if p.number % 20 else MS))
        for p in packets))
    for status, limit in (1, "16ms"), (3, "20ms"), (0, "22ms"):
        run("diff", *files, "--last", "1h", "--max-p99", limit,
            status=(status,))


def test_a_span_lists_no_delay_from_outside_it():
    files = save(A[:60], [p._replace(time=p.time + (
        300 * MS if p.number < 20 else 100)) for p in A[:60]])
    assert document("diff", *files)["slowest"]
    assert not document("diff", *files, "--last", "20s")["slowest"]


def test_steady_loss_is_drawn_level():
    files = save(A[:3600], forward(without(A[:3600], range(5, 3600, 10))))
    graph = run("diff", *files).stdout.split("|")[1]
    assert len(graph) > 20 and len(set(graph)) == 1, graph


def test_the_hour_that_comes_twice():
    for end, minutes in ("00:45", 15), ("01:15", 45), ("01:45", 15):
        last = micros(f"2025-10-26T{end}:00.000000")
        packets = [Packet(last - i * MINUTE, i) for i in range(2000, -1, -1)]
        report = document("diff", *save(packets, packets), "--from", "02:30",
                          env=BERLIN)
        assert report["matched"] == minutes + 1, end


def test_a_gap_in_a_series_is_unknown():
    for hour in 0, 2:
        part = A[3600 * hour:3600 * (hour + 1)]
        for name, side in zip(save(part, forward(part)), "ab"):
            os.rename(name, f"{side}-{hour}")
    for span, observed in (("15:10", "15:50"), 0), (("14:30", "15:30"), 0.5):
        report = document("diff", "a-*", "b-*", "--from", span[0], "--to",
                          span[1])
        assert abs(report["observed"] - observed) < 0.01, span


def test_a_timeline_and_its_steps_tell_the_days():
    packets = [Packet(i * HOUR, i) for i in range(40 * 24)]
    files = operands(save(packets, forward(without(packets, {50}))))
    steps = document("timeline", *files)["timeline"]
    assert sum(step["lost"] for step in steps) == 1
    assert "\n2025-04-09 " in run("top", *files, "--last", "3d", "--step",
                                  "1d").stdout


def test_a_limit_is_saved_with_the_report():
    packets = [Packet(i * MS, i, sport=1000 + i % 30) for i in range(500)]
    files = save(packets, forward(without(packets, range(100, 130))))
    for options in ["3"], ["25"], ["3", "--by", "port"]:
        options = "diff", *files, "--limit", *options
        with open("saved", "w") as saved:
            saved.write(run(*options, "--json").stdout)
        assert run("render", "saved").stdout == run(*options).stdout, options


def test_bad_requests_are_refused_before_a_file_is_read():
    os.mkfifo("endless")
    for words, *args in [
            (["--step", "10000"], "timeline", "--last", "2d", "--step", "1s"),
            (["whole seconds"], "timeline", "--step", "1.5s"),
            (["reversed"], "top", "--from", "1s", "--to", "2s"),
            (["--of"], "top", "--of", "B"),
            (["--by", "show"], "top", "--by", "cause"),
            (["--by", "8 to 32"], "top", "--by", "net/4"),
            (["--from", "04:00"], "top", "--from", "25:00"),
            (["exists"], "top", "--from", "2025-02-30 04:00")]:
        refused(words, *args, "-r", "endless")
    refused(["--max-loss", "100%"], "diff", "a", "b", "--max-loss", "101%")
    refused(["--write", "span"], "diff", "a", "b", "--last", "1s",
            "--write", "x")


main(globals())
