#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""One lossy pair, saved in every form, gives one answer."""

import bz2
import gzip
import lzma
from pathlib import Path
from struct import pack

from captures.formats import MS, SECOND, START, Pcapng, pcap
from captures.harness import (diff, refused, same, save, tool, tshark)
from captures.packets import V4, V6, cooked2, ether, ethertype, with_fcs
from captures.traffic import framed, lossy
from ktap import main

PAIR = lossy()
A, B = framed(PAIR.a), framed(PAIR.b)


def is_v6(packet):
    return ethertype(packet) == 0x86dd


def test_pcap_orders_and_precisions():
    for order in "<>":
        for nano in False, True:
            report = diff(A, pcap(B, order=order, nano=nano))
            report.shows(PAIR, f"{order} {nano}")
            same(report.pairs["A>B"]["delay_ns"]["max"], 20000)


def test_what_editcap_writes():
    save("b", B)
    for form in "pcapng", "nsecpcap", "modpcap":
        tool("editcap", "-F", form, "b", "saved")
        diff(A, "saved").shows(PAIR, form)


def test_what_dumpcap_writes():
    tool("sh", "-c", 'cat "$0" | dumpcap -q -i - -w saved', save("b", B))
    diff(A, "saved").shows(PAIR)


def test_compression_is_told_by_content():
    big = lossy(3000)
    a, whole = framed(big.a), pcap(framed(big.b))
    packers = (gzip.compress, lzma.compress, bz2.compress,
               lambda data: tool("lz4", "-c", save("plain", data)),
               lambda data: tool("zstd", "-c", save("plain", data)))
    for packer in packers:
        diff(a, packer(whole)).shows(big)
        members = packer(whole[:1001]) + packer(whole[1001:])
        diff(a, "-", input=members).shows(big)


def test_link_types():
    ppp = (b"\x00\x21", b"\x00\x57")
    links = [
        (113, lambda p: pack("!HHH8xH", 0, 1, 6, ethertype(p)) + p),
        (113, lambda p: pack("!HHH8xHHH", 0, 1, 6, 0x8100, 7, ethertype(p))
         + p),
        (276, cooked2),
        (101, lambda p: p),
        (0, lambda p: pack("<I", 30 if is_v6(p) else 2) + p),
        (108, lambda p: pack("!I", 24 if is_v6(p) else 2) + p),
        (9, lambda p: ppp[is_v6(p)] + p),
        (9, lambda p: ppp[is_v6(p)][1:] + p),
        (50, lambda p: b"\xff\x03" + ppp[is_v6(p)] + p),
        (204, lambda p: b"\x01\xff\x03" + ppp[is_v6(p)] + p),
        (51, lambda p: pack("!BBHH", 0x11, 0, 1, len(p) + 2) + ppp[is_v6(p)]
         + p),
        (104, lambda p: pack("!BBH", 0x0f, 0, ethertype(p)) + p),
        (1, lambda p: with_fcs(ether(p))),
    ]
    for link, wrap in links:
        diff(A, pcap(framed(PAIR.b, wrap), link)).shows(PAIR, link)
    for link, hosts in (228, V4), (229, V6):
        pair = lossy(families=[hosts])
        diff(framed(pair.a), pcap(pair.b, link)).shows(pair, link)


def test_fcs_is_no_part_of_a_frame():
    frames = [(START + i * MS, ether(bytes([i]) * 50, 0x88b5))
              for i in range(20)]
    zeroed = [(time, frame + bytes(4)) for time, frame in frames]
    flagged = Pcapng().interface()
    for time, frame in zeroed:
        flagged.packet(time // 1000, frame, options=[(2, pack("<I", 4 << 5))])
    for form in (framed(frames, with_fcs), pcap(zeroed, 0x24000001),
                 Pcapng().interface(options=[(13, b"\4")])
                 .packets(zeroed).data, flagged.data):
        same(diff(frames, form, "--match", "frame").counter("matched"),
             [20, 20])


def test_time_resolutions_and_offsets():
    base = START // SECOND
    for resolution, unit in ((9, SECOND), (5, 10**5), (12, 10**12),
                             (0x80 | 20, 2**20), (0x80 | 40, 2**40)):
        section = Pcapng(">").interface(options=[(9, bytes([resolution])),
                                                 (14, pack(">q", base))])
        section.packets(B, ticks=lambda t: (t - START) * unit // SECOND)
        report = diff(A, section.data)
        report.shows(PAIR, resolution)
        assert 19000 <= report.pairs["A>B"]["delay_ns"]["min"] <= 20000


def test_sections_of_mixed_orders_and_link_types():
    first = Pcapng("<").interface().interface(101).packets(B[:50])
    first.block(0x7777, b"unknown").packets(PAIR.b[50:100], 1)
    second = Pcapng(">").interface(276).packets(framed(PAIR.b[100:], cooked2))
    diff(A, first.data + second.data).shows(PAIR)


def test_simple_packet_blocks():
    section = Pcapng().interface()
    for _, frame in B:
        section.block(3, pack("<I", len(frame)) + frame)
    report = diff(A, section.data)
    report.shows(PAIR)
    assert "no timestamps" in report.notes
    same(report.json["slowest"], [])
    assert not any(step["delay_ns"]["count"]
                   for step in report.json["timeline"]
                   if step["observed"])


def test_frame_numbers_are_wiresharks():
    section = Pcapng().interface().packets(A[:20])
    section.block(0xbad, pack("<I", 32473) + b"note").block(0x7777, b"")
    save("a", section.packets(A[20:]).data)
    numbers = [int(number) for number, kind in
               tshark("a", "frame.number", "eth.type") if kind]
    same(diff("a", B).frames()["A"],
         [numbers[frame - 1] for frame in PAIR.lost["A"]])


def test_two_interfaces_in_one_file():
    save("a", Pcapng().interface(name=b"eth0:1").packets(A).data)
    save("b", Pcapng().interface(101, b"tun0").packets(PAIR.b).data)
    for how in ([], ["-a"]):
        tool("mergecap", *how, "-I", "none", "-w", "both", "a", "b")
        data = Path("both").read_bytes()
        for operands in (["both"], ["both:eth0:1", "both:tun0"],
                         ["both:0", "both:1"]):
            same(diff(*operands).missing, PAIR.missing, operands)
        same(diff("-", input=data).missing, PAIR.missing)
        same(diff("--", "-:0", "-:tun0", input=data).missing, PAIR.missing)
    same(diff("both").counter("name"), ["both:eth0:1", "both:tun0"])
    refused(["both:0", "both:eth9"], "both", "eth9", "1 (tun0, ")


def test_an_interface_goes_on_in_the_next_section():
    first = Pcapng().interface(name=b"in").interface(name=b"out")
    second = Pcapng().interface(name=b"out").interface(name=b"in")
    first.packets(A[:99], 0).packets(B[:99], 1)
    second.packets(A[99:], 1).packets(B[99:], 0)
    same(diff(first.data + second.data).missing, PAIR.missing)


def test_cooked_ifindexes():
    both = sorted(framed(PAIR.a, lambda p: cooked2(p, 7)) +
                  framed(PAIR.b, lambda p: cooked2(p, 3)))
    save("any", pcap(both, 276))
    tool("editcap", "-F", "pcapng", "any", "anyng")
    for name in "any", "anyng":
        same(diff(f"{name}:7", f"{name}:3").missing, PAIR.missing)
        same(diff(name).missing, PAIR.missing)
    refused(["any:7", "any:4"], "any", '"4"', "3 (")
    assert "PATH:INTERFACE" in diff("any", B).notes


def test_a_lone_file_needs_two_interfaces():
    section = Pcapng().interface(name=b"x").interface(name=b"y").packets(A)
    refused([save("three", section.interface(name=b"z").data)],
            "three", "0 (x, ", "2 (z, 0 packets)", "PATH:INTERFACE")
    refused([save("one", A)], "one", "second file")


def test_a_path_with_a_colon_is_literal():
    save("a", B)
    diff(save("a:0", A), B).shows(PAIR)


def test_unequal_snap_lengths():
    save("b", framed(PAIR.b, lambda p: ether(p, vlans=[5])))
    for form, snaplen in ("pcap", 96), ("pcapng", 96), ("pcap", 68):
        tool("editcap", "-F", form, "-s", str(snaplen), "b", "short")
        report = diff(pcap(A, snaplen=128), "short")
        report.shows(PAIR, snaplen)
        assert f"{snaplen} bytes" in report.notes
    same(diff(A, B).notes, "")


def test_a_longer_header_later_in_a_short_capture():
    pair = lossy(3000)
    b = framed(pair.b[:2000]) + framed(pair.b[2000:],
                                       lambda p: ether(p, vlans=[5, 6]))
    diff(framed(pair.a), pcap(b, snaplen=96)).shows(pair)


main(globals())
