#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Spans, drop counts, disorder and clocks: blindness is never called loss."""

import gzip
import random
from struct import pack

from captures.formats import MS, SECOND, START, US, Pcapng, pcap
from captures.harness import diff, same
from captures.packets import UDP, V6, ether, fragments, ip, udp
from captures.traffic import framed, lossy, shifted
from ktap import main

PAIR = lossy()
A, B = framed(PAIR.a), framed(PAIR.b)
LONG = lossy(40000, size=40, every=997)
LONG_A, LONG_B = framed(LONG.a), framed(LONG.b)
NONE = {"A>B": 0, "B>A": 0}
YEAR = 365 * 86400 * SECOND


def lost_within(pair, first, last):
    sides = {"A": pair.a, "B": pair.b}
    return {f"{label}>{other}": sum(first <= sides[label][n - 1][0] <= last
                                    for n in pair.lost[label])
            for label, other in ("AB", "BA")}


def test_different_starts_and_ends():
    part = B[50:-50]
    inside = lost_within(PAIR, part[0][0], part[-1][0])
    report = diff(A, part)
    same(report.missing, inside)
    outside = len(A) - len(part) - inside["A>B"] + inside["B>A"]
    same(report.counter("unverified"), [outside, 0])
    assert "--whole" in report.notes
    for flags in ["--whole"], ["--max-delay", "none"]:
        same(diff(A, part, *flags).missing["A>B"], inside["A>B"] + outside)
    same(diff(A, A[50:]).status, 3)


def test_an_empty_file_covers_all_time():
    same(diff(A, []).missing["A>B"], len(A))
    same(diff([], []).status, 3)


def test_captures_that_never_meet():
    report = diff(A[:100], shifted(A[200:], 60 * SECOND))
    same((report.status, report.missing), (3, NONE))
    assert "--offset" in report.notes


def test_statistics_give_the_span():
    """The file is too long to have ended when the verdicts fall due."""
    part = LONG_A[100:-100]
    section = Pcapng().interface().packets(part)
    same(diff(LONG_A, section.data).counter("unverified"), [200, 0])
    end = LONG_A[-1][0] + SECOND
    section.statistics(end, LONG_A[40][0] + 10 * US, end)
    for form in section.data, gzip.compress(section.data, 1):
        report = diff(LONG_A, form)
        same(report.frames()["A"], [*range(43, 101),
                                    *range(len(LONG_A) - 99, len(LONG_A) + 1)])
        same(report.counter("unverified"), [42, 0])


def test_drop_counts_at_the_end():
    lacking = LONG.missing["A>B"]
    for drops, excused in (0, 0), (5, 5), (lacking + 9, lacking):
        section = Pcapng().interface().packets(LONG_B)
        section.statistics(LONG_B[-1][0], drops=drops)
        report = diff(LONG_A, section.data)
        same(report.missing, {**LONG.missing, "A>B": lacking - excused})
        same(report.counter("unverified"), [excused, 0])
        same(sum(report.json["causes"].values()), sum(report.missing.values()))
        same("dropped" in report.notes, drops > 0)


def test_drops_that_explain_everything_are_inconclusive():
    section = Pcapng().interface().packets(A[:50] + A[53:])
    section.statistics(A[-1][0], drops=3)
    report = diff(A, section.data, listed=False)
    same((report.status, report.json["flows"]), (3, []))
    report = diff(A, section.data, A[:51] + A[52:])
    same((report.missing["A>B"], report.missing["A>C"]), (0, 1))
    same(report.counter("unverified"), [2, 0, 2])


def test_a_packets_drop_count_excuses_only_its_gap():
    section = Pcapng().interface().packets(A[:50] + A[51:100])
    section.packet(A[103][0] // US, A[103][1], options=[(4, pack("<Q", 9))])
    section.packets(A[104:200] + A[201:]).statistics(A[-1][0], drops=9)
    report = diff(A, section.data)
    same(report.frames()["A"], [51, 201])
    same(report.counter("unverified"), [3, 0])


def test_slight_disorder():
    rng = random.Random(1)
    jumbled = sorted(LONG_B, key=lambda p: p[0] + rng.randrange(30 * MS))
    report = diff(LONG_A, jumbled, "--max-delay", "1ms")
    same(report.missing, LONG.missing)
    same(report.counter("unverified"), [0, 0])
    same(report.pairs["A>B"]["reordered"], 0)


def test_gross_disorder_is_not_loss():
    moved = LONG_A[:100] + LONG_A[110:30000] + LONG_A[100:110] + LONG_A[30000:]
    report = diff(LONG_A, moved)
    same((report.missing, report.counter("unverified")), (NONE, [10, 10]))
    assert "reordercap" in report.notes


def test_one_wild_timestamp_costs_nothing():
    wild = list(LONG_A)
    wild[9000] = (wild[9000][0] + YEAR, wild[9000][1])
    report = diff(LONG_A, wild)
    same(report.counter("matched"), [len(wild)] * 2)
    assert "far ahead" in report.notes


def test_wild_timestamps_at_the_ends_of_chunks():
    wild = [(time + YEAR * (i % 3 == 1), frame)
            for i, (time, frame) in enumerate(LONG_A[:30000])]
    same(diff(LONG_A[:30000], wild).counter("matched"), [len(wild)] * 2)


def test_offsets_are_estimated():
    for offset in 3700 * MS, -2 * SECOND, 9 * YEAR, SECOND - START:
        report = diff(A, shifted(B, offset))
        report.shows(PAIR, offset)
        assert abs(report.counter("offset_ns")[1] - offset) <= 20 * US
        assert "relative" in report.notes
    diff(shifted(A, -START), B).shows(PAIR)
    same(diff(A, shifted(B, 900 * MS)).counter("offset_ns"), [None, None])


def test_a_given_offset_or_delay_stops_the_estimate():
    late = shifted(B, 5 * SECOND)
    report = diff(A, late, "--offset", "B=5s")
    report.shows(PAIR)
    same(report.counter("offset_ns")[1], 5 * SECOND)
    same(report.pairs["A>B"]["delay_ns"]["max"], 20 * US)
    report = diff(A, late, "--max-delay", "1s")
    same(report.counter("matched"), [0, 0])
    assert "--offset B=5.0" in report.notes


def test_an_offset_between_captures_that_start_far_apart():
    part = LONG_B[33000:]
    inside = lost_within(LONG, part[0][0], part[-1][0])
    for offset in YEAR, -7 * SECOND:
        same(diff(LONG_A, shifted(part, offset)).missing, inside)
        same(diff(shifted(part, offset), LONG_A).missing["B>A"], inside["A>B"])


def test_traffic_that_repeats_is_no_offset():
    cycle = [(START + i * MS, ether(ip(UDP, udp(b"same"), ident=i % 5000)))
             for i in range(16000)]
    report = diff(cycle, cycle[10000:])
    same((report.missing, report.counter("offset_ns")), (NONE, [None, None]))


def test_drift():
    """Over five hours, 100 ppm is more than the delay allows."""
    for hours, offset, ppm in ((1, 40 * SECOND, 100), (1, 800 * MS, 100),
                               (5, -YEAR, -100), (5, 0, 100)):
        pair = lossy(3600, hours * SECOND)
        drifted = [(time + offset + (time - START) * ppm // 10**6, frame)
                   for time, frame in framed(pair.b)]
        report = diff(framed(pair.a), drifted)
        report.shows(pair, (hours, offset))
        if abs(offset) > SECOND:
            assert report.pairs["A>B"]["delay_ns"]["p99"] < 10 * MS


def test_a_slow_path_is_not_an_unrelated_clock():
    slow = sorted((time + (i % 4 == 1) * 2 * SECOND, frame)
                  for i, (time, frame) in enumerate(LONG_A[:9000]))
    report = diff(LONG_A[:9000], slow, "--whole")
    same(report.missing, {"A>B": 2250, "B>A": 2250})


def test_unrelated_timestamps():
    replayed = [(START + YEAR + i * US, frame)
                for i, (_, frame) in enumerate(LONG_B)]
    report = diff(LONG_A, replayed)
    same((report.status, report.missing), (3, NONE))
    assert "--max-delay none" in report.notes
    diff(LONG_A, pcap(replayed), "--max-delay", "none").shows(LONG)


def test_identical_packets_before_a_late_start():
    frame = ether(ip(UDP, udp(bytes(200)), V6))
    for gap in MS, 50 * MS:
        a = sorted(LONG_A[:12000] + [(START + time, frame)
                                     for time in range(0, 5 * SECOND, gap)])
        b = shifted([p for p in a if p[0] >= START + 2500 * MS], 100 * US)
        for form in b, Pcapng().interface().packets(b).data:
            report = diff(a, form)
            same(report.missing, NONE, gap)
            same(report.counter("unverified"), [len(a) - len(b), 0], gap)


def test_a_wild_timestamp_extends_no_span():
    for leap in YEAR, 30 * SECOND, -YEAR:
        part = LONG_A[2000:4000]
        part[100] = (part[100][0] + leap, part[100][1])
        report = diff(LONG_A[:6000], part)
        assert report.missing["A>B"] <= 1, (leap, report.missing)
        assert report.counter("unverified")[0] >= 4000, leap


def test_a_late_packet_among_many_losses():
    lost = [(START + SECOND + i * 400 * US,
             ether(ip(UDP, udp(pack("!I", i), (7, 7))))) for i in range(50000)]
    moved = LONG_A[:5000] + LONG_A[5001:30000] + [LONG_A[5000]] + LONG_A[30000:]
    a = sorted(LONG_A + lost)
    report = diff(a, moved, listed=False)
    same(report.missing, {"A>B": len(lost), "B>A": 0})
    same(len(report.json["flows"]), 1)
    report = diff(a, moved, listed=False, env={"TMPDIR": "absent"})
    assert "falsely missing" in report.notes


def test_one_drop_excuses_one_datagram():
    pieces = [(A[50][0] + i * US, ether(piece)) for i in (1, 2) for piece in
              fragments(UDP, udp(bytes([i]) * 8000), 1480, ident=i)]
    section = Pcapng().interface().packets(A).statistics(A[-1][0], drops=1)
    report = diff(sorted(A + pieces), section.data)
    same((report.missing["A>B"], report.counter("unverified")), (6, [6, 0]))


main(globals())
