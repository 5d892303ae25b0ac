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
                              count_lost)
from captures.packets import (ICMP, SYN, TCP, UDP, V6, ether, ethertype,
                              fragments, ip, tcp, tunnel, udp)
from captures.traffic import shifted
from ktap import PKTDIFF, main

PACKETS = conversations(random.Random(1))
LOST = {11, 30, 31, 52, 77}
MISSING = count_lost(PACKETS, LOST)
NONE = {"A>B": 0, "B>A": 0}
EVERYTHING = dict(snat=True, seq=True, ipid=True, tunnel="gtp", port=3333,
                  copies=(2, 3))


def frames(packets):
    return [(packet.time, ether(packet.build())) for packet in packets]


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


def test_a_network_that_duplicates_is_no_mirror():
    a, b = Path().carry([p for p in PACKETS if not p.back])
    for every in 2, 5, 20:
        report = diff(a, sorted(b + shifted(b[::every], 9 * US)), "--whole")
        same(report.recognised, set())
        same(report.json["causes"], {"duplicate": len(b[::every])})


def test_what_is_sent_twice_counts_twice():
    twice = [replace(p, time=p.time + gap) for p in PACKETS
             for gap in (0, 50 * US)]
    report = diff(*Path().carry(twice, LOST), "--whole")
    same((report.missing, report.recognised),
         (count_lost(twice, LOST), set()))


def test_a_mirror_cannot_vouch_for_a_quick_repeat():
    again = replace(PACKETS[40], time=PACKETS[40].time + 50 * US, back=False)
    packets = [*PACKETS, again, replace(again, time=again.time + 50 * US)]
    report = diff(*Path(copies=(2,)).carry(packets, {len(PACKETS)}))
    same((report.missing, report.counter("unverified")), (NONE, [1, 0]))


def cooked(packet, sent):
    return pack("!HHH8xH", 4 * sent, 1, 6, ethertype(packet)) + packet


def on_a_gateway(packets, dropped=()):
    """tcpdump -i any there: each packet comes in, and goes out translated."""
    nat, rng, capture, beyond = Path(snat=True), random.Random(1), [], []
    for index, packet in enumerate(packets):
        forms = [packet, nat.rewrite(packet, rng)][::-1 if packet.back else 1]
        forms[1] = replace(forms[1], hops=1, time=packet.time + 30 * MS)
        forms = forms[:1 if index in dropped else 2]
        capture += [(form.time, cooked(form.build(), sent))
                    for sent, form in enumerate(forms)]
        beyond += frames(forms[:1] if packet.back else forms[1:])
    return sorted(capture), sorted(beyond)


def test_any_on_a_nat_gateway_with_a_queue():
    dropped = {i for i in LOST if not PACKETS[i].back}
    a, b = on_a_gateway(PACKETS, dropped)
    report = diff(pcap(a, 113), b, "--whole")
    same((report.missing, report.json["lost"], report.recognised),
         ({"A>B": len(dropped), "B>A": 0}, len(dropped), {"nat", "mirror"}))

    # Its copies differ, so one that does not is a duplicate on the wire.
    doubled = sorted(a + [(time + 9 * US, frame) for time, frame in a[:1]])
    same(diff(pcap(doubled, 113), b, "--whole").json["missing"],
         len(dropped) + 1)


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
