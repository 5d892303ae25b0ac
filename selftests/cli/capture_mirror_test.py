#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Captures that show a packet more than once, compared with no flags."""

import random
from dataclasses import replace
from struct import pack

from captures.formats import MS, START, US, pcap
from captures.harness import diff, same
from captures.network import Packet, Path, conversations, count_lost, frames
from captures.packets import UDP, ether, ethertype
from captures.traffic import shifted
from ktap import main

PACKETS = conversations(random.Random(1))
LOST = {11, 30, 31, 52, 77}
NONE = {"A>B": 0, "B>A": 0}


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


def on_a_gateway(packets, dropped=(), nat=Path(snat=True), link=cooked,
                 queue=30 * MS):
    """tcpdump -i any there: each packet comes in, and goes out translated."""
    rng, capture, beyond = random.Random(1), [], []
    for index, packet in enumerate(packets):
        forms = [packet, nat.rewrite(packet, rng)][::-1 if packet.back else 1]
        forms[1] = replace(forms[1], hops=1, time=packet.time + queue)
        forms = forms[:1 if index in dropped else 2]
        capture += [(form.time, link(form.build(), sent))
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


def test_both_sides_of_a_gateway_that_rewrites():
    def spanned(packet, sent):
        return ether(packet, mac=1 + sent)

    dropped = {i for i in LOST if not PACKETS[i].back}
    for path, link, linktype in (
            (Path(snat=True), spanned, 1), (Path(ipid=True), cooked, 113),
            (Path(seq=True), cooked, 113),
            (Path(snat=True, seq=True, ipid=True), cooked, 113)):
        a, b = on_a_gateway(PACKETS, dropped, path, link, 30 * US)
        report = diff(pcap(a, linktype), b, "--whole")
        same((report.json["lost"], report.recognised),
             (len(dropped), path.features | {"mirror"}), path)


def test_a_gateway_that_drops_much_got_all_that_was_sent():
    sent = [p for p in PACKETS if not p.back]
    a, _ = on_a_gateway(sent, range(0, len(sent), 3))
    same(diff(pcap(a, 113), frames(sent), "--whole").missing, NONE)


def test_an_echo_on_one_link_is_no_forwarded_copy():
    rng, router, client = random.Random(1), [], []
    for i in range(50):
        ask = Packet(START + i * MS, UDP, ("fd00::5", 4000), ("fd01::7", 7),
                     data=rng.randbytes(40))
        echo = replace(ask, back=True, hops=1, time=ask.time + 200 * US)
        router += [(p.time, cooked(p.build(), p.back)) for p in (ask, echo)]
        client += frames([ask] if i == 20 else [ask, echo])
    report = diff(pcap(router, 113), client, "--whole")
    same((report.missing, report.recognised), ({"A>B": 1, "B>A": 0}, set()))


def test_two_mirrors():
    a, b = Path(copies=(2,)).carry(PACKETS, LOST)
    report = diff(sorted(a + shifted(a, 12 * US)), b, "--whole")
    same((report.missing, report.recognised),
         (count_lost(PACKETS, LOST), {"mirror"}))


def test_a_mirror_of_a_few_hosts_only():
    rng = random.Random(1)
    most = Path().carry(conversations(rng, 20))
    few = Path(copies=(2,)).carry(conversations(rng, 3, net=5))
    report = diff(*(sorted(x + y) for x, y in zip(most, few)), "--whole")
    same((report.missing, report.recognised), (NONE, {"mirror"}))


main(globals())
