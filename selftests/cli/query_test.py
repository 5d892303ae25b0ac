#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""top and freq on files, against a count of the packets that were written."""
import os
import random
from collections import Counter

from ktap import document, main, refused, run
from paths import MS, Packet, forward, save, stream, without

rng = random.Random(1)
A = [Packet(i * MS, i, sport=int(rng.paretovariate(1)) % 60000)
     for i in range(6001)]
LOST = [p for p in A[1:-1] if rng.random() < 0.05]
B = forward(without(A, {p.number for p in LOST}), 0)
STREAMS = {"A": A, "B": B, "unmatched": LOST}
FLOW = Packet(0, 0, sport=1).flow()
COARSE = ["--window", "8192", "--epsilon", "1/128"]


def between(start, end):
    return lambda packets: [p for p in packets
                            if start * MS <= p.time <= end * MS]


SPANS = [
    ([], list),
    (["--last", "1.5s"], between(4500, 6000)),
    (["--from", "4s", "--to", "1s"], between(2000, 5000)),
    (["--to", "2025-03-01T15:00:02+01:00"], between(0, 2000)),
    (["--recent", "5:200"], lambda packets: packets[-200:-4]),
]


def files(*sources):
    return [word for name in save(*sources) for word in ("-r", name)]


def truth(packets):
    return Counter(p.flow() for p in packets)


def brackets(count, true):
    assert count["low"] <= true <= count["high"], (count, true)
    assert count["low"] <= count["estimate"] <= count["high"], count


def test_freq_brackets_the_truth():
    args = files(A, B) + COARSE + ["--flow", FLOW]
    for span, cut in SPANS:
        counts = document("freq", *args, *span, status=(0,))["counts"]
        assert [count["of"] for count in counts] == list(STREAMS)
        for count in counts:
            brackets(count, truth(cut(STREAMS[count["of"]]))[FLOW])
            exact = not span or count["of"] == "unmatched"
            assert count["high"] - count["low"] <= (0 if exact else 128)


def test_top_lists_every_flow_above_its_floor():
    args = files(A, B) + COARSE
    for of in "B", "unmatched":
        for span, cut in SPANS:
            top = document("top", *args, *span, "--of", of)
            true = truth(cut(STREAMS[of]))
            assert top["of"] == of and top["flows"][0]["flow"] == FLOW
            brackets(top["total"], sum(true.values()))
            for item in top["flows"]:
                brackets(item, true.pop(item["flow"], 0))
            assert max(true.values(), default=0) <= top["floor"]


def test_a_limit_raises_the_floor():
    for of in "A", "unmatched":
        top = document("top", *files(A, B), "--limit", "2", "--of", of)
        assert len(top["flows"]) == 2
        assert top["floor"] >= truth(STREAMS[of]).most_common(3)[2][1]


def test_steps_hold_each_packet_once():
    args = ["freq", *files(A, B), "--flow", FLOW, "--step", "2s"]
    timeline = document(*args)["timeline"]
    assert timeline[1]["from"] == "2025-03-01T14:00:02.000000000Z"
    cuts = between(0, 1999), between(2000, 3999), between(4000, 6000)
    for step, cut in zip(timeline, cuts, strict=True):
        for count in step["counts"]:
            brackets(count, truth(cut(STREAMS[count["of"]]))[FLOW])
    for locale, bar in ("C", "###"), ("C.UTF-8", "\u2588" * 3):
        lines = run(*args, env={**os.environ, "LC_ALL": locale},
                    encoding="utf-8").stdout.splitlines()
        assert all(bar in line for line in lines[-3:]), lines
        assert max(map(len, lines)) <= 80


def test_one_file_is_enough():
    text = run("top", *files(A)).stdout
    assert f"{truth(A)[FLOW]}  exact  {FLOW}" in text, text
    refused(["two sources"], "top", *files(A), "--of", "unmatched")
    refused(["--of", "A"], "top", *files(A), "--of", "B")


def test_a_sample_is_marked_and_still_brackets():
    answer = document("freq", *files(A, B), "--flow", FLOW, "--sample", "4")
    for count in answer["counts"]:
        assert count["estimated"]
        brackets(count, truth(STREAMS[count["of"]])[FLOW])


def test_files_once_read_are_not_refused():
    args = ["top", *files(A, B), "--window", "1000", "--epsilon", "1/50"]
    for span, cut in [(["--last", "5s"], between(1000, 6000)),
                      (["--recent", "1:5000"], lambda a: a[-5000:]),
                      (["--recent", "2001:5000"], lambda a: a[-5000:-2000])]:
        top = document(*args, *span)
        brackets(top["total"], len(cut(A)))
        counts = {item["flow"]: item for item in top["flows"]}
        assert truth(cut(A))[FLOW] <= counts.get(
            FLOW, {"high": top["floor"]})["high"]
        brackets(document("freq", *args[1:], *span, "--flow", FLOW)
                 ["counts"][0], truth(cut(A))[FLOW])
    late = document(*args, "--from", "2030-01-01T00:00:00Z")
    assert late["observed"] == 0
    assert "10000" in document("freq", *args[1:], "--flow", FLOW, "--step",
                               "100us", "--of", "unmatched")["notes"][0]


def test_totals_outlive_the_log():
    packets = stream(70000, 10)
    flow = packets[0].flow()
    args = files(packets, [packets[0], packets[-1]]) + ["--whole"]
    only = ["--of", "unmatched"]
    assert document("top", *args, *only)["flows"] == [
        {"flow": flow, "low": 69998, "estimate": 69998, "high": 69998}]
    assert document("top", *args, *only, "--last", "1s")["flows"] == [
        {"flow": flow, "low": 69998, "estimate": 69998, "high": 69998}]
    brackets(document("freq", *args, "--flow", flow, "--last", "0.68s")
             ["counts"][2], 68000)


main(globals())
