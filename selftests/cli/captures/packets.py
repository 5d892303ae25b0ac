# SPDX-License-Identifier: GPL-2.0
"""Packets, built from the inside out. Checksums are left zero."""

import ipaddress
import zlib
from functools import lru_cache
from struct import pack

ICMP, IPIP, TCP, UDP, IPV6, FRAGMENT, GRE = 1, 4, 6, 17, 41, 44, 47
SYN, PSH, ACK = 2, 8, 16
V4 = ("192.0.2.2", "198.51.100.2")
V6 = ("2001:db8:1::2", "2001:db8:2::2")
UNDERLAY4 = ("203.0.113.1", "203.0.113.2")
UNDERLAY6 = ("2001:db8:f::1", "2001:db8:f::2")


@lru_cache
def addresses(hosts):
    return b"".join(ipaddress.ip_address(host).packed for host in hosts)


def ip(proto, body, hosts=V4, ident=0, ttl=64, tos=0, frag=0, length=None):
    """IPv4 or IPv6, as the hosts are. A length too big to state is zero."""
    both = addresses(hosts)
    if length is None:
        length = len(body) + (20 if len(both) == 8 else 0)
    length *= length < 65536
    if len(both) == 8:
        head = pack("!BBHHHBBH", 0x45, tos, length, ident & 0xffff, frag,
                    ttl, proto, 0)
    else:
        head = pack("!IHBB", 6 << 28 | tos << 20, length, proto, ttl)
    return head + both + body


def udp(data, ports=(4000, 5001)):
    return pack("!HHHH", *ports, (len(data) + 8) & 0xffff, 0) + data


def tcp(data, seq, ports=(49152, 80), ack=7000, flags=ACK, mss=0, stamp=None):
    options = pack("!BBH", 2, 4, mss) if mss else b""
    if stamp is not None:
        options += pack("!BBBBII", 1, 1, 8, 10, stamp, 1)
    return pack("!HHIIBBHHH", *ports, seq & 0xffffffff, ack,
                (20 + len(options)) << 2, flags, 512, 0, 0) + options + data


def echo(number, ident=77):
    return pack("!BBHHH", 8, 0, 0, ident, number) + bytes(range(32))


def ethertype(packet):
    return 0x86dd if packet[0] >> 4 == 6 else 0x0800


def ether(packet, kind=None, vlans=(), mac=1):
    tags = b"".join(pack("!HH", 0x8100, vlan) for vlan in vlans)
    return (bytes([2, 0, 0, 0, mac, 1, 2, 0, 0, 0, mac, 2]) + tags +
            pack("!H", kind or ethertype(packet)) + packet)


def with_fcs(frame):
    return frame + pack("<I", zlib.crc32(frame))


def mpls(packet, labels=2):
    stack = b"".join(pack("!I", (100 + i) << 12 | (i == labels - 1) << 8 | 64)
                     for i in range(labels))
    return ether(stack + packet, 0x8847)


def pppoe(packet):
    protocol = 0x57 if packet[0] >> 4 == 6 else 0x21
    return ether(pack("!BBHHH", 0x11, 0, 9, len(packet) + 2, protocol) +
                 packet, 0x8864)


def cooked2(packet, ifindex=2):
    return pack("!HHIHBB8x", ethertype(packet), 0, ifindex, 1, 0, 6) + packet


def gre(kind, body, sequence=False):
    return pack("!HH", 0x1000 * sequence, kind) + bytes(4 * sequence) + body


def to_port(port, body):
    return UDP, udp(body, (50000, port))


def by_version(packet, v4, v6):
    return v6 if packet[0] >> 4 == 6 else v4


def ppp(packet):
    return pack("!HH", 0xff03, by_version(packet, 0x21, 0x57)) + packet


def snap(packet):
    return pack("!BBB3xH", 0xaa, 0xaa, 3, ethertype(packet)) + packet


# Each gives the protocol and the body of an outer packet.
TUNNELS = {
    "vxlan": lambda p: (UDP, udp(pack("!II", 8 << 24, 42 << 8) + ether(p),
                                 (50000, 4789))),
    "geneve": lambda p: (UDP, udp(pack("!BBHI4x", 1, 0, 0x6558, 42 << 8) +
                                  ether(p), (50000, 6081))),
    "gre": lambda p: (GRE, gre(ethertype(p), p)),
    "gretap": lambda p: (GRE, gre(0x6558, ether(p))),
    "erspan2": lambda p: (GRE, gre(0x88be, pack("!II", 1 << 28, 0) + ether(p),
                                   True)),
    "erspan3": lambda p: (GRE, gre(0x22eb, pack("!I8x", 2 << 28) + ether(p),
                                   True)),
    "ipip": lambda p: (IPV6 if p[0] >> 4 == 6 else IPIP, p),
    "vxlan-gpe": lambda p: to_port(4790, pack(
        "!B2xBI", 0x0c, by_version(p, 1, 2), 42 << 8) + p),
    "gtp": lambda p: to_port(2152, pack(
        "!BBHI3xBBHB", 0x34, 255, len(p) + 8, 9, 0x85, 1, 0x1009, 0) + p),
    "tzsp": lambda p: to_port(37008, bytes([1, 0, 0, 1, 10, 1, 200, 1]) +
                              ether(p)),
    "gre-udp": lambda p: to_port(4754, gre(ethertype(p), p)),
    "mpls-udp": lambda p: to_port(6635, mpls(p)[14:]),
    "l2tp": lambda p: to_port(1701, pack("!HHH", 2, 7, 8) + ppp(p)),
    "capwap": lambda p: to_port(5247, pack("!I4x", 0x104200) + ether(p)),
    "pptp": lambda p: (GRE, pack("!HHHHI", 0x3001, 0x880b, len(p) + 4, 7, 1) +
                       ppp(p)),
    "srv6": lambda p: (143, ether(p)),
}

# Each gives a frame.
TAGS = {
    "vntag": lambda p: ether(pack("!IH", 0xe5c, ethertype(p)) + p, 0x8926),
    "pbb": lambda p: ether(pack("!I", 77) + ether(p), 0x88e7, [5], 9),
    "nsh": lambda p: ether(pack("!HBBI16x", 0xfc6, 1, 3, 0x1ff) + ether(p),
                           0x894f),
    "snap": lambda p: ether(snap(p), len(p) + 8),
    "arista": lambda p: ether(pack("!HHQH", 1, 0x10, 1 << 32, ethertype(p)) + p,
                              0xd28b),
    "macsec": lambda p: ether(pack("!BxIQH", 0x20, 1, 7, ethertype(p)) + p +
                              bytes(16), 0x88e5),
}


def tunnel(kind, packet, hosts=UNDERLAY4, ident=0, port=None):
    proto, body = TUNNELS[kind](packet)
    if port and proto == UDP:
        body = body[:2] + pack("!H", port) + body[4:]
    return ip(proto, body, hosts, ident)


def fragments(proto, body, size, hosts=V4, ident=0):
    pieces = []
    for at in range(0, len(body), size):
        piece, more = body[at:at + size], at + size < len(body)
        if ":" in hosts[0]:
            head = pack("!BBHI", proto, 0, at | more, ident)
            pieces.append(ip(FRAGMENT, head + piece, hosts))
        else:
            pieces.append(ip(proto, piece, hosts, ident,
                             frag=more << 13 | at // 8))
    return pieces
