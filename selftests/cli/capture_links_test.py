#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""The link types of logs, switches and radios."""

from captures.formats import START, US, Pcapng, pcap
from captures.harness import diff, same, save, tool, tshark
from captures.links import (LINKS, PROTECTED, RETRY, amsdu, pktap, radiotap,
                            wlan)
from captures.packets import UDP, ether, ip, snap, udp
from captures.traffic import framed, lossy
from ktap import main

PAIR = lossy()
A = framed(PAIR.a)


def test_each_link_type():
    for link, wrap in LINKS:
        diff(A, pcap(framed(PAIR.b, wrap), link)).shows(PAIR, link)


def test_other_tools_find_the_same_packet_inside():
    packet = ip(UDP, udp(b"data"), ident=0x1234)
    section, known = Pcapng(), []
    for link, wrap in LINKS:
        if link in (284, 285):
            name = save("one", pcap([(START, wrap(packet))], link))
            assert b"id 4660" in tool("tcpdump", "-vnr", name), link
        elif wrap(packet)[4:6] != b"\0\x08":  # NFLOG in the other byte order
            section.interface(link).packet(0, wrap(packet), len(known))
            known.append(link)
    same(list(zip(known, tshark(save("all", section.data), "ip.id"))),
         [(link, ["0x1234"]) for link in known])


def test_a_header_gives_the_direction():
    b = [(time, pktap(ether(packet), 1, i % 3 == 0))
         for i, (time, packet) in enumerate(PAIR.a)]
    report = diff(pcap(b, 258), pcap(b, 258), "--filter", "outbound")
    same(report.counter("matched"), [len(b[::3])] * 2)


def on_air(frames):
    return pcap(sorted((time, radiotap(*frame)) for time, *frame in frames),
                127)


def test_a_retry_is_not_a_second_packet():
    """Nor is it ignored if the first try was missed or damaged."""
    frames = []
    for i, (time, packet) in enumerate(PAIR.b):
        if i % 5:
            frames.append((time, wlan(snap(packet), i),
                           0x50 if i % 5 == 1 else 0x10))
        frames += [(time + tries * 900 * US, wlan(snap(packet), i, RETRY))
                   for tries in range(1, 2 + i % 3) if i % 5 != 2]
        frames.append((time + US, wlan(b"", i, kind=0xc8)))
    report = diff(A, on_air(frames), "--match", "packet", "--whole")
    same(report.missing, PAIR.missing)
    same(report.counter("matched")[1], len(PAIR.b) - len(PAIR.lost["B"]))
    assert "retries" in report.notes


def test_an_amsdu_is_its_packets():
    frames = [(PAIR.b[i][0], wlan(amsdu(p for _, p in PAIR.b[i:i + 3]), i,
                                  qos=0x80))
              for i in range(0, len(PAIR.b), 3)]
    report = diff(A, on_air(frames), "--whole", "--write", "lost")
    same(report.missing, PAIR.missing)
    same(len(tshark("lost", "frame.number")), sum(PAIR.missing.values()))


def test_encrypted_frames_are_named():
    report = diff(A, on_air((time, wlan(packet[::-1], i, PROTECTED))
                            for i, (time, packet) in enumerate(PAIR.b)))
    assert "most of B's are encrypted" in report.notes, report.notes


main(globals())
