#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""What diff recognises with no flags, and what it must not."""

import json
import os
import random
import subprocess
from dataclasses import replace
from itertools import product
from struct import pack

from captures.formats import MS, SECOND, START, US, pcap
from captures.harness import (TIMEOUT, Report, diff, pktdiff, same, save,
                              tshark)
from captures.network import (RST, Packet, Path, conversation, conversations,
                              count_lost, frames)
from captures.packets import (ICMP, SYN, TCP, UDP, UNDERLAY4, V6, ether,
                              fragments, ip, tcp, tunnel, udp)
from captures.traffic import shifted
from ktap import PKTDIFF, main

PACKETS = conversations(random.Random(1))
LOST = {11, 30, 31, 52, 77}
MISSING = count_lost(PACKETS, LOST)
NONE = {"A>B": 0, "B>A": 0}
EVERYTHING = dict(snat=True, seq=True, ipid=True, tunnel="gtp", port=3333,
                  copies=(2, 3))


def piped(a, b):
    done = subprocess.run(
        ["bash", "-c", '"$0" diff --json --whole <(cat "$1") <(cat "$2")',
         PKTDIFF, save("a", a), save("b", b)],
        capture_output=True, timeout=TIMEOUT)
    return Report(done.returncode, done.stdout, done.stderr)


def many(seed, count, start=START, net=1):
    return conversations(random.Random(seed), count, net=net, start=start,
                         turns=100, pace=8 * MS)


def test_a_healthy_path_loses_nothing():
    for path in Path(), Path(**EVERYTHING):
        report = diff(*path.carry(PACKETS), "--whole")
        same((report.status, report.recognised), (0, path.features))
    text = pktdiff("diff", "source0", "source1", "--whole").stdout.decode()
    assert "recognised    nat, tunnel, mirror, seq, ipid" in text, text


def test_the_lost_frames_are_the_ones_listed():
    a, b = Path(**EVERYTHING).carry(PACKETS, LOST)
    lost = frames(PACKETS[i] for i in sorted(LOST) if not PACKETS[i].back)
    same(diff(a, b).frames()["A"], [a.index(frame) + 1 for frame in lost])


def test_pipes():
    path = Path(**EVERYTHING, clock=7 * SECOND)
    report = piped(*path.carry(PACKETS, LOST))
    same((report.lost, report.recognised), (MISSING, path.features))


def test_options_decide():
    pair = Path(**EVERYTHING).carry(PACKETS, LOST)
    for flags, recognised in (
            ("--match packet", ""), ("--match nat", ""),
            ("--dedup 1us", "nat tunnel seq ipid"),
            ("--ignore ipid", "nat tunnel mirror")):
        report = diff(*pair, *flags.split())
        same(report.recognised, set(recognised.split()), flags)
        assert report.json["missing"] > 20, flags
    same(diff(*pair, "--match", "auto", "--dedup", "1ms").lost, MISSING)


def test_three_sources():
    late = next(i for i in range(40, 50) if not PACKETS[i].back)
    a, b = Path(snat=True).carry(PACKETS, LOST)
    _, c = Path(snat=True, tunnel="vxlan", port=9, copies=(2,),
                delay=600 * US).carry(PACKETS, LOST | {late})
    report = diff(a, b, c, "--whole")
    same(report.recognised, {"nat", "tunnel", "mirror"})
    same((report.lost["A>B"], report.lost["B>A"]), tuple(MISSING.values()))
    same(report.json["lost"], len(LOST) + 1)


def test_clocks_are_found_though_every_id_is_rewritten():
    def with_df(capture):
        return [(time, frame[:20] + b"\x40" + frame[21:])
                for time, frame in capture]

    pair = Path(ipid=True, clock=5 * SECOND).carry(PACKETS, LOST)
    for flags in [], ["--match", "packet"]:
        same(diff(*map(with_df, pair), *flags).missing, MISSING, flags)


def test_one_capture_starts_long_after_the_other():
    packets = many(2, 60)
    lost = {9000, 9500, 10001}
    for clock, run in (0, diff), (60 * SECOND, diff), (60 * SECOND, piped):
        a, b = Path(snat=True, clock=clock).carry(packets, lost)
        report = run(a, b[8000:])
        same(report.recognised, {"nat"}, clock)
        if run is diff:
            same(report.lost, count_lost(packets, lost), clock)


def test_a_rewrite_that_begins_late():
    early, late = many(3, 30), many(4, 10, START + SECOND, 3)
    lost = {500, 601, 1002}
    a, b = (x + y for x, y in zip(Path().carry(early, lost),
                                  Path(**EVERYTHING).carry(late, lost)))
    report = diff(a, b, "--write", "lost")
    same(report.json["lost"], 6)
    same(len(tshark("lost", "frame.number")), 6)
    report = piped(a, b)
    assert "--match nat --decap" in report.notes, report.notes
    assert report.json["lost"] > len(late)


def test_a_short_flow_that_is_rewritten_late_beside_third_parties():
    plain = Path().carry(many(3, 30))
    others = frames(many(5, 5, net=7))
    late = conversation(random.Random(6), TCP, ("10.3.0.1", 40000),
                        ("10.4.0.1", 443), START + 700 * MS, 10)
    for path in Path(snat=True), Path(seq=True), Path(tunnel="vxlan"):
        a, b = (x + y for x, y in zip(plain, path.carry(late, {7, 12})))
        report = diff(sorted(a + others), sorted(b), "--whole")
        same((report.json["lost"], report.recognised), (2, path.features))


def test_two_nats_in_a_row_with_no_ids():
    rng, captures = random.Random(1), ([], [], [])
    names = ("fd00::5", 40000), ("fd01::7", 41000), ("2001:db8:f::7", 42000)
    for i in range(100):
        packet = Packet(START + i * 5 * MS, UDP, names[0], ("2001:db8::9", 443),
                        i % 2 == 1, rng.randbytes(100))
        way = list(zip(captures, names))[::-1 if packet.back else 1]
        for hop, (capture, name) in enumerate(way[:{10: 1, 31: 2}.get(i)]):
            capture += frames([replace(packet, client=name, hops=hop,
                                       time=packet.time + hop * 300 * US)])
    same(diff(*captures, "--whole").json["lost"], 2)


def test_an_unusual_port_in_captures_that_are_cut_short():
    rng = random.Random(1)
    call = [Packet(START + i * MS, UDP, ("10.1.0.5", 40000), ("10.2.0.9", 5004),
                   i % 2 == 1, rng.randbytes(172), i + 2) for i in range(100)]
    for kind in "gtp", "l2tp", "vxlan", "vxlan-gpe":
        pair = Path(tunnel=kind, port=7777).carry(call, LOST)
        report = diff(*(pcap(side, snaplen=128) for side in pair), "--whole")
        same(report.lost, count_lost(call, LOST), kind)


def test_an_unusual_port_whose_packets_are_all_fragmented():
    rng, a, b = random.Random(1), [], []
    for i in range(100):
        inner = ip(UDP, udp(rng.randbytes(1472)), ident=i + 2)
        outer = tunnel("vxlan", inner, port=7777)
        a.append((START + i * MS, ether(inner)))
        if i not in LOST:
            b += [(START + i * MS + 300 * US, ether(piece)) for piece in
                  fragments(UDP, outer[20:], 1480, UNDERLAY4, i + 9)]
    same(diff(a, b, "--whole").missing, {"A>B": len(LOST), "B>A": 0})


def test_the_same_bytes_to_two_hosts_are_two_packets():
    """Each side alone has some of them, beside traffic that is translated."""
    client, data = ("10.5.0.1", 7000), b"are you there? " * 3
    for path, ident in product((Path(), Path(snat=True)), (0, 9)):
        probes = [Packet(START + 100 * MS + i * 10 * US, UDP, client,
                         (f"10.6.0.{i}", 7000), i % 2 == 1, data, ident)
                  for i in range(20)]
        packets = probes + PACKETS
        for lost in range(20), {3, 4}:
            report = diff(*path.carry(packets, lost), "--whole")
            same((report.lost, report.recognised),
                 (count_lost(packets, lost), path.features), (path, ident))


def test_a_tunnel_that_both_have_stays_closed():
    a, b = (frames(PACKETS), frames(p for i, p in enumerate(PACKETS) if i != 9))
    report = diff(*([(time, ether(tunnel("vxlan", frame[14:])))
                     for time, frame in side] for side in (a, b)))
    same(report.recognised, set())
    same([flow["dport"] for flow in report.json["flows"]], [4789])


def test_aggregates_and_fragments_under_nat():
    nat = ("203.0.113.77", "198.51.100.2")
    data = random.Random(1).randbytes(4000)
    a, b = Path(snat=True, seq=True).carry(PACKETS)
    for i in range(10):
        time = START + (50 + i) * MS
        a.append((time, ether(ip(TCP, tcp(data[i:] + data[:i], 1 + i * 4000),
                                 ident=10 + 4 * i))))
        for at in range(0, 4000, 1000):
            body = tcp((data[i:] + data[:i])[at:at + 1000], 777 + i * 4000 + at)
            if (i, at) != (5, 2000):
                b.append((time + US,
                          ether(ip(TCP, body, nat, 10 + 4 * i + at // 1000))))
        body = udp(data[i:3000])
        a.append((time, ether(ip(UDP, body, ident=900 + i))))
        b += [(time + US, ether(piece)) for j, piece in enumerate(
            fragments(UDP, body, 1200, nat, 900 + i)) if (i, j) != (3, 1)]
    same(diff(sorted(a), sorted(b), "--whole").missing, {"A>B": 2, "B>A": 0})


def third_party(proto=TCP, client="10.7.0.1"):
    return conversation(random.Random(2), proto, (client, 40000),
                        ("10.8.0.1", 22), turns=5)


def test_an_answered_conversation_took_another_way():
    for path in Path(), Path(snat=True):
        a, b = path.carry(PACKETS, LOST)
        report = diff(sorted(a + frames(third_party() + third_party(ICMP))),
                      sorted(b + frames(third_party(UDP, "10.9.0.1"))),
                      "--whole")
        same((report.lost, report.json["elsewhere"]), (MISSING, 30))
        same(report.json["causes"], {"elsewhere": 30, "unknown": len(LOST)})


def test_a_span_has_the_figures_of_the_whole():
    a, b = Path(**EVERYTHING).carry(PACKETS, LOST)
    names = save("a", sorted(a + frames(third_party()))), save("b", b)
    for span in [], ["--last", "1h"]:
        report = json.loads(
            pktdiff("diff", *names, "--whole", "--json", *span).stdout)
        same((report["lost"], report["elsewhere"]), (len(LOST), 10), span)
        same(report["sources"][1]["seen"], len(b), span)
        same(sum(step["lost"] for step in report["timeline"]), len(LOST))


def test_an_unanswered_or_refused_one_is_lost():
    syn, reset = third_party()[:2]
    query, ping = third_party(UDP)[0], third_party(ICMP)[0]
    error = ip(ICMP, pack("!BB6x", 3, 13) + query.build()[:28],
               (query.server[0], query.client[0]))
    blocked = frames([replace(syn, flags=SYN), replace(reset, flags=RST),
                      query, ping]) + [(query.time + MS, ether(error))]
    a, b = Path().carry(PACKETS, LOST)
    report = diff(sorted(a + blocked), b, "--whole")
    same((report.json["lost"], report.json["elsewhere"]), (len(LOST) + 5, 0))
    assert "5 of the lost packets" in report.notes, report.notes


def test_a_conversation_that_crossed_once_did_not():
    talk = third_party()
    for path in Path(), Path(snat=True):
        a, b = path.carry(PACKETS + talk[:1])
        report = diff(sorted(a + frames(talk[1:])), b, "--whole")
        same((report.json["lost"], report.json["elsewhere"]), (9, 0))


def test_one_that_was_answered_only_before_the_other_capture_hangs():
    talk = [replace(p, time=p.time - 5 * SECOND) for p in third_party()]
    again = [replace(talk[-2], time=PACKETS[50 + i].time, ident=500 + i)
             for i in range(3)]
    a, b = Path().carry(PACKETS)
    report = diff(sorted(a + frames(talk + again)), b)
    same((report.json["lost"], report.json["elsewhere"]), (3, 0))


def test_captures_that_share_no_packets():
    a = frames(PACKETS)
    others = frames(conversations(random.Random(9), net=20))
    esp = [(time, ether(ip(50, os.urandom(99), V6))) for time, _ in a]
    proxied = frames(replace(p, data=p.data[::-1] + b"!", stamp=None)
                     for p in PACKETS)
    for b, reason in ((others, "no flow in common"), ([], "B has none"),
                      (esp, "B's are encrypted"), (proxied, "the same flows"),
                      (shifted(others, 3600 * SECOND), "do not overlap")):
        report = diff(a, b)
        same(report.recognised, set())
        assert "A and B share no packets" in report.notes, report.notes
        assert reason in report.notes, report.notes
        text = pktdiff("diff", "source0", "source1").stdout.decode()
        assert "100%" not in text and "No loss" not in text, text


main(globals())
