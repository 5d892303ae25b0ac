# SPDX-License-Identifier: GPL-2.0
"""Link types that logs, switches and radios put around an IP packet."""

from struct import pack

from .formats import padded
from .packets import by_version, ether, ethertype, snap, with_fcs

RETRY, PROTECTED = 0x08, 0x40


def nflog(packet, order="<"):
    attributes = (1, pack("!HBx", ethertype(packet), 2)), (10, b"log\0\0"), \
        (9, packet)
    return pack("!BBH", by_version(packet, 2, 10), 0, 5) + b"".join(
        pack(order + "HH", len(value) + 4, kind) + padded(value)
        for kind, value in attributes)


def pktap(inner, link, sent=False):
    return pack("<III24xI68x", 108, 1, link, 1 + sent) + inner


def dsa(packet, prefix=b""):
    frame = ether(packet)
    return frame[:12] + prefix + pack("!HH", 0xe008, 7) + frame[12:]


def wlan(body, number=0, flags=0, qos=0, kind=0x88):
    """A QoS data frame on its way to the access point."""
    return pack("<BBH6s6s6sHH", kind, 1 | flags, 44, b"\2apap1", b"\2stat1",
                b"\2dest1", number << 4 & 0xffff, qos) + body


def amsdu(packets):
    *rest, last = (ether(snap(p), len(p) + 8) for p in packets)
    return b"".join(map(padded, rest)) + last


def radiotap(frame, flags=0x10):
    """With two words of presence, so that the timestamp is padded."""
    return (pack("<BxHII4xQB", 0, 25, 1 << 31 | 3, 0, 99, flags) +
            (with_fcs(frame) if flags & 0x10 else frame))


def ppi(frame):
    return pack("<BBHIHHQH10x", 0, 0, 32, 105, 2, 20, 99, 1) + with_fcs(frame)


LINKS = [
    (239, nflog),
    (239, lambda p: nflog(p, ">")),
    (117, lambda p: pack("BB58xB3x", 61, by_version(p, 2, 24), 1) + p),
    (258, lambda p: pktap(ether(p), 1)),
    (258, lambda p: pktap(pack("<I", by_version(p, 2, 30)) + p, 0)),
    (178, lambda p: b"MGC\x81\0\3\3\1\1" + ether(p)),
    (178, lambda p: b"MGC\0" + ether(p)),
    (284, dsa),
    (285, lambda p: dsa(p, b"\xda\xda\0\0")),
    (105, lambda p: wlan(snap(p))),
    (127, lambda p: radiotap(wlan(snap(p)))),
    (127, lambda p: radiotap(wlan(bytes(2) + snap(p)), 0x20)),
    (192, lambda p: ppi(wlan(snap(p)))),
    (192, lambda p: pack("<BBHI", 0, 0, 8, 1) + ether(p)),
]
