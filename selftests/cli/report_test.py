#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""The report and its hints, on captures whose losses are known."""
import os
import random
import re

from ktap import TOP, document, main, run
from paths import CLIENT, MS, SERVER, forward, save, stream, without

OUT = stream(100)
BACK = stream(50, 2 * MS, 1000, src=SERVER, dst=CLIENT, sport=53, dport=4000)
TCP = stream(100, first=2000, proto="tcp")


def lossy():
    return save(OUT + forward(without(BACK, {1020})),
                forward(without(OUT, {10, 11, 12, 50}), tos=184) + BACK)


def text(*args, **kwargs):
    lines = run("diff", *args, **kwargs).stdout.splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80, lines
    return lines


def hint(flag, remedy, files, *args):
    """The first lines name flag, and remedy leaves nothing missing."""
    args = ["--whole", *files, *(args or ("--match", "packet"))]
    assert flag in " ".join(text(*args, status=(1,))[1:4]), text(*args)
    assert flag in document("diff", *args)["notes"][0]
    run("diff", *args, *remedy.split(), status=(0,))


def test_the_verdict_comes_first():
    lines = text(*lossy(), status=(1,))
    assert lines[0] == "5 of 150 packets (3.3%) were lost", lines
    words = " ".join(" ".join(lines).split())
    for part in ["A -> B 100 4 4.0% 100 us 100 us 0 3", "B -> A 50 1 2.0%",
                 OUT[0].flow() + " A 4 100", "dscp 96 (0 -> 46)",
                 "blind spots none"]:
        assert part in words, (part, lines)


def test_json_has_the_same_figures():
    report = document("diff", *lossy(), "--list")
    assert (report["result"], report["missing"]) == ("different", 5)
    pair = report["pairs"][0]
    assert (pair["missing"], pair["longest_burst"]) == (4, 3)
    bucket, = pair["delay_ns"]["histogram"]
    assert bucket["low"] <= 100000 <= bucket["high"] and bucket["count"] == 96
    assert report["flows"][0] == {
        "flow": OUT[0].flow(), "proto": "udp", "src": CLIENT, "sport": 4000,
        "dst": SERVER, "dport": 53, "seen_on": "A", "seen": 100,
        "unmatched": 4, "lost": 4, "elsewhere": 0, "in": None, "out": None,
        "cause": "unknown", "lost_bytes": 4 * 109,
        "first_loss": "2025-03-01T14:00:00.010000000Z",
        "last_loss": "2025-03-01T14:00:00.050000000Z"}
    assert report["causes"] == {"unknown": 5}
    assert report["rewrites"] == {"ttl": 145, "dscp": 96}
    assert report["notes"] == []
    assert report["packets"][0] == {
        "seen_on": "A", "verdict": "unmatched", "flow": OUT[0].flow(),
        "time": "2025-03-01T14:00:00.010000000Z", "length": 109,
        "missing_on": ["B"], "cause": "unknown", "frame": 16, "lost": True,
        "kind": "unknown"}


def test_every_json_key_is_documented():
    def keys(value):
        if isinstance(value, dict):
            return set(value).union(*map(keys, value.values()))
        return set().union(*map(keys, value if type(value) is list else []))

    with open(f"{TOP}/docs/json.md") as page:
        known = set(re.findall(r"`(\w+)`", page.read()))
    files = lossy()
    used = keys([document("diff", *files, "--list", "--offset", "B=1us"),
                 document("diff", *files, "--by", "net", "--last", "1s",
                          "--max-loss", "1", "--max-p99", "1s"),
                 document("top", "-r", files[0], "--step", "50ms")])
    assert used <= known, used - known


def test_list_follows_the_report():
    lines = run("diff", *lossy(), "--list",
                env={**os.environ, "TZ": "UTC"}).stdout.splitlines()
    assert lines[-6] == "" and lines[-5] == (
        f"14:00:00.010000 on A not B  {OUT[0].flow()}  length 109  unknown"
        "  frame 16"), lines


def test_exit_statuses():
    assert "No loss" in text(*save(OUT, OUT), status=(0,))[0]
    assert "no packets" in text(*save([], []), status=(3,))[0]
    assert "--whole" in "".join(text(*save(OUT, OUT[:50]), status=(3,))[:2])
    changed = [OUT[0]._replace(fill=b"!")] + OUT[1:]
    assert "payload" in text(*save(OUT, changed), status=(1,))[0]
    text(*save(OUT, changed), "--no-verify", status=(0,))
    text(*save(OUT, OUT), "--sample", "4", status=(0,))


def test_eight_sources_name_each_hop():
    sources = [OUT]
    for hop in range(1, 8):
        sources.append(forward(without(sources[-1],
                                       range(10 * hop, 11 * hop))))
    files = save(*sources)
    report = document("diff", *files)
    hops = [hop["missing"] for hop in report["hops"]]
    assert hops == [*range(1, 8)] + [0] * 7
    words = " ".join(" ".join(text(*files)).split())
    for part in ["28 of 100 packets", "on A - 1 3 6 10 15 21 28", "G -> H 7"]:
        assert part in words, (part, words)


def test_a_sample_gives_the_rate_with_its_interval():
    packets = stream(8000, 10)
    files = save(packets, forward(without(packets, range(1, 8000, 4))))
    rate = document("diff", *files, "--sample", "4")["loss_rate"]
    assert 0.2 < rate["low"] < 0.25 < rate["high"] < 0.3, rate
    assert "95% confidence" in text(*files, "--sample", "4")[0]


def test_hint_for_nat():
    public = "203.0.113.1"
    files = save(OUT + forward(BACK),
                 forward(OUT, src=public, sport=61000) +
                 [p._replace(dst=public, dport=61000) for p in BACK])
    hint("--match nat", "--match nat", files)
    assert f"{CLIENT} => {public}" in "".join(text(*files, "--match", "nat"))


def test_hint_for_a_tunnel():
    hint("--decap", "--decap", save(OUT, forward(OUT, vxlan=True)))


def test_hint_for_randomised_fields():
    flag = "--ignore ipid,seq"
    hint(flag, flag, save(OUT, forward(OUT, shift=9999)))
    hint(flag, flag, save(OUT + TCP, forward(OUT) + forward(TCP, shift=99999)))


def test_hint_for_a_mirror_port():
    once = OUT + TCP
    twice = once + [p._replace(time=p.time + 5) for p in once]
    hint("--dedup", "--dedup 1ms", save(twice, forward(once)))
    hint("--dedup", "--dedup 1ms", save(once, forward(twice)))


def test_hint_for_a_slow_path():
    hint("--max-delay", "--max-delay 1s", save(OUT, forward(OUT, 30 * MS)),
         "--max-delay", "10ms")


def test_hint_for_match_frame():
    hint("--match frame", "--match packet", save(OUT, forward(OUT)),
         "--match", "frame")


def test_frames_that_differ_only_in_a_mac_address():
    for every in 1, 4, 100:
        files = save(OUT, [p._replace(time=p.time + 100,
                                      station=1 if p.number % every else 9)
                           for p in OUT])
        hint(f"--match frame: {100 // every} frame", "--match packet", files,
             "--match", "frame")
        note, = document("diff", *files, status=(0,))["notes"]
        assert note.startswith(f"{100 // every} packet"), note
        assert "--match frame" in note


def test_a_router_or_real_loss_is_not_put_down_to_mac_addresses():
    routed = save(OUT, forward(OUT, station=9))
    assert document("diff", *routed, status=(0,))["notes"] == []
    assert "only in" not in document("diff", *routed, "--match", "frame",
                                     "--whole")["notes"][0]
    files = save(without(OUT, range(0, 100, 3)),
                 without(OUT, range(1, 100, 3)))
    report = document("diff", "--whole", *files, "--match", "frame")
    assert (report["missing"], report["notes"]) == (67, [])


def test_real_loss_gets_no_hint():
    many = stream(1000) + stream(1000, first=2000, proto="tcp")
    for a, b in [(OUT + TCP, forward(TCP)),
                 (OUT, forward(OUT[:10])),
                 (OUT, forward(OUT[::2])),
                 (many, forward(random.Random(1).sample(many, 1000))),
                 (OUT + TCP, BACK + forward(TCP)),
                 (without(OUT, range(0, 100, 3)),
                  without(OUT, range(1, 100, 3)))]:
        report = document("diff", "--whole", *save(a, b), status=(1,))
        assert all("never answered" in note for note in report["notes"])


def test_a_file_name_stays_text():
    name = "x\033[2J\n\".pcap"
    files = lossy()
    os.rename(files[0], name)
    assert r'x\x1b[2J\x0a".pcap' in text(name, files[1])[1]
    assert document("diff", name, files[1])["sources"][0]["name"] == name


main(globals())
