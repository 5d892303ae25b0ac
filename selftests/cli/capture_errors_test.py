#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Damaged and foreign files get a message, never a silent empty result."""

import bz2
import gzip
import lzma
import os
from struct import pack

from captures.formats import SECOND, Pcapng, pcap
from captures.harness import diff, pktdiff, refused, same, save, tool
from captures.packets import with_fcs
from captures.traffic import framed, lossy
from ktap import main

PAIR = lossy()
A, B = framed(PAIR.a), framed(PAIR.b)


def refuses(data, *words):
    refused([save("good", A), save("bad.cap", data)], "bad.cap", *words)


def test_a_cut_file_is_compared_up_to_the_cut():
    forms = (pcap(B[:200]), Pcapng().interface().packets(B[:200]).data)
    for whole in forms:
        report = diff(A, save("cut", whole[:-9]))
        same(report.counter("seen")[1], 199)
        same(report.frames()["A"], [frame for frame in PAIR.lost["A"]
                                    if A[frame - 1][0] < B[198][0]])
        assert "cut is cut short at byte" in report.stderr
        assert "cut short" in report.notes


def test_a_cut_compressed_file_too():
    for packer in gzip.compress, lzma.compress:
        packed = packer(pcap(B))
        report = diff(A, packed[:len(packed) // 2])
        assert 100 < report.counter("seen")[1] < 200
        assert set(report.frames()["A"]) < set(PAIR.lost["A"])
        assert "cut short" in report.stderr


def test_what_is_no_capture():
    refuses(b"10:00:00 IP 192.0.2.2 > 198.51.100.2\n", "text", "tcpdump -w")
    refuses(b"", "empty")
    refuses(pcap(B)[:20], "byte 20")
    refuses(bytes(range(200)), "not a pcap")
    refuses(gzip.compress(b"some text, packed"), "gzip", "text")
    refuses(gzip.compress(gzip.compress(pcap(B))), "one layer")


def erf(capture):
    return b"".join(
        pack("<Q", (time << 32) // SECOND) +
        pack("!BBHHH2x", 2, 4, len(frame) + 22, 0, len(frame) + 4) +
        with_fcs(frame) for time, frame in capture)


def test_the_command_that_converts_a_foreign_file_works():
    foreign = "it's $HOME"
    for form, name in (("snoop", "snoop"), ("netmon2", "NetMon"),
                       (None, "ERF")):
        if form:
            tool("editcap", "-F", form, save("b", B), foreign)
        else:
            save(foreign, erf(B))
        refused([save("a", A), foreign], foreign, name)
        message = pktdiff("diff", "a", foreign).stderr
        tool("sh", "-c", message[message.index(b"editcap"):])
        diff("a", "converted.pcapng").shows(PAIR, name)


def test_what_is_no_file():
    os.mkdir("folder")
    refused([save("a", A), "folder"], "folder", "directory")
    refused(["a", "absent.pcap"], "absent.pcap", "No such file")


def test_unsupported_link_types():
    refuses(pcap(B, 187), "187", "BLUETOOTH_HCI_H4")
    mixed = Pcapng().interface().interface(189).packets(B).packets(B[:1], 1)
    refuses(mixed.data, "189", "PATH:INTERFACE")
    diff(A, "bad.cap:0").shows(PAIR)


def test_corrupt_blocks_are_placed():
    def section():
        return Pcapng().interface().packets(B[:100])

    place = f"byte {len(section().data)}"
    refuses(section().packets(B[100:], 5).data, place, "interface 5")
    refuses(section().block(6, b"tiny").data, place, "too short")
    refuses(section().data + pack("<III", 6, 13, 13), place, "13 bytes")
    refuses(section().data + pack("<III", 99, 12, 16), place, "differ")
    refuses(section().block(6, pack("<5I", 0, 0, 0, 64, 64)).data, place)
    refuses(pcap(B[:100]) + bytes(64), f"byte {len(pcap(B[:100]))}")


def test_corrupt_compression():
    for name, packer in {
            "gzip": gzip.compress, "xz": lzma.compress, "bzip2": bz2.compress,
            "lz4": lambda data: tool("lz4", "-c", save("plain", data))}.items():
        packed = bytearray(packer(pcap(B)))
        packed[-6] ^= 0xff
        refuses(packed, name, "byte")


def test_a_huge_length_is_not_allocated():
    os.environ["ASAN_OPTIONS"] = (os.environ.get("ASAN_OPTIONS", "") +
                                  ":max_allocation_size_mb=128")
    huge = 0xf0000000
    refuses(pcap([]) + pack("<4I", 1, 0, huge, huge), "byte 24", str(huge))
    refuses(Pcapng().data + pack("<3I", 6, huge, 0), "byte 28", str(huge))


def test_names_from_a_file_stay_text():
    name = b'\x1b[2J"\xff\n'
    section = Pcapng().interface(name=name).interface().packets(A)
    save("two", section.packets(B, 1).data)
    save("three", section.interface().data)
    assert diff("two").counter("name")[0].startswith('two:\x1b[2J"')
    for args in ["two"], ["two", "--list"], ["three"], ["two", "two:1"]:
        done = pktdiff("diff", *args)
        shown = done.stdout + done.stderr
        assert b"\x1b" not in shown and b"\xff" not in shown, shown
    refused(["three"], "[2J")


main(globals())
