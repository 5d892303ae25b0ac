# SPDX-License-Identifier: GPL-2.0
"""Conversations between clients at A and servers at B, and paths that alter
them. What each side captures is known by construction."""

import random
from dataclasses import dataclass, field, replace
from struct import pack

from .formats import MS, START, US
from .packets import (ACK, ICMP, PSH, SYN, TCP, UDP, ether, ip, tcp, tunnel,
                      udp)

RST = 4


@dataclass(frozen=True)
class Packet:
    """As it is on the clients' side."""

    time: int
    proto: int
    client: tuple  # an address and a port
    server: tuple
    back: bool = False
    data: bytes = b""
    ident: int = 0
    seq: int = 0
    ack: int = 0
    flags: int = ACK
    stamp: int | None = None
    hops: int = 0

    def build(self):
        ends = self.client, self.server
        hosts, ports = zip(*ends[::-1 if self.back else 1])
        if self.proto == TCP:
            body = tcp(self.data, self.seq, ports, self.ack & 0xffffffff,
                       self.flags, stamp=self.stamp)
        elif self.proto == UDP:
            body = udp(self.data, ports)
        else:
            body = pack("!BxHHH", 8 * (not self.back), 0, self.client[1],
                        self.seq) + self.data
        return ip(self.proto, body, hosts, self.ident, 64 - self.hops)


def host(rng, net, v6=False):
    if v6:
        return f"2001:db8:{net}::{rng.randrange(1, 9999):x}"
    return f"10.{net}.{rng.randrange(256)}.{rng.randrange(1, 255)}"


def conversation(rng, proto, client, server, start=START, turns=8,
                 pace=40 * MS, stamps=True):
    """Each turn is one packet each way."""
    idents = [rng.randrange(2, 60000), rng.randrange(2, 60000)]
    seqs = [rng.getrandbits(32), rng.getrandbits(32)]
    uptimes = [rng.getrandbits(31), rng.getrandbits(31)]
    packets, time = [], start
    for step in range(2 * turns):
        back = step % 2
        time += rng.randrange(pace // 4, pace)
        data = rng.randbytes(rng.choice((100, rng.randrange(20, 200))))
        packet = Packet(time, proto, client, server, bool(back), data,
                        idents[back] + step, step // 2)
        if proto == TCP:
            data *= step > 1 and rng.random() < 0.6
            packet = replace(
                packet, data=data, seq=seqs[back],
                ack=seqs[1 - back] * (step > 0),
                flags=SYN * (step < 2) | ACK * (step > 0) | PSH * bool(data),
                stamp=(time - start) // MS + uptimes[back] if stamps else None)
            seqs[back] += len(data) + (step < 2)
        packets.append(packet)
    return packets


def conversations(rng, count=6, v6=False, net=1, **style):
    clients = [host(rng, net, v6) for _ in range(2)]
    servers = [host(rng, net + 1, v6) for _ in range(2)]
    protocols = (TCP, UDP) if v6 else (TCP, UDP, TCP, ICMP)
    return sorted((packet for i in range(count) for packet in conversation(
        rng, protocols[i % len(protocols)],
        (rng.choice(clients), 32768 + rng.randrange(200) * count + i),
        (rng.choice(servers), rng.choice((53, 443, 8080))), **style)),
        key=lambda packet: packet.time)


@dataclass
class Path:
    """What happens between the clients' side and the servers' capture."""

    seed: int = 0
    snat: bool = False
    dnat: bool = False
    seq: bool = False
    ipid: bool = False
    tunnel: str | None = None
    port: int | None = None
    copies: tuple = (1,)  # how often B shows a packet
    delay: int = 300 * US
    clock: int = 0  # B's is ahead by this much
    ports: dict = field(default_factory=dict)

    @property
    def features(self):
        return {name for name, present in (
            ("nat", self.snat or self.dnat), ("seq", self.seq),
            ("ipid", self.ipid), ("tunnel", self.tunnel),
            ("mirror", self.copies != (1,))) if present}

    def rewrite(self, packet, rng):
        v6 = ":" in packet.client[0]
        ends = packet.client, packet.server
        if self.seq and packet.proto == TCP:
            shifts = random.Random(f"{self.seed} {ends}").sample(
                range(1, 1 << 31), 2)
            packet = replace(
                packet, seq=packet.seq + shifts[packet.back],
                ack=packet.ack and packet.ack + shifts[1 - packet.back])
        if self.snat:
            port = self.ports.setdefault(ends, 2000 + len(self.ports))
            packet = replace(packet, client=(
                "2001:db8:ff::1" if v6 else "203.0.113.77", port))
        if self.dnat:
            address, port = packet.server
            packet = replace(packet, server=(
                address.replace("10.", "172.", 1).replace("db8", "db9"), port))
        if self.ipid:
            packet = replace(packet, ident=rng.randrange(1, 65536))
        return packet

    def at_b(self, packet, rng):
        inner = self.rewrite(packet, rng).build()
        if self.tunnel:
            inner = tunnel(self.tunnel, inner, ident=rng.getrandbits(16),
                           port=self.port)
        return [(packet.time + self.clock + i * 15 * US, ether(inner))
                for i in range(rng.choice(self.copies))]

    def carry(self, packets, lost=()):
        """The two captures, if the packets at these indexes are lost."""
        rng, a, b = random.Random(self.seed), [], []
        for index, packet in enumerate(packets):
            arrived = replace(packet, hops=1, time=packet.time + self.delay +
                              rng.randrange(self.delay // 10))
            for far, seen in (False, packet), (True, arrived):
                if far and index in lost:
                    continue
                if far == packet.back:
                    a.append((seen.time, ether(seen.build())))
                else:
                    b += self.at_b(seen, rng)
        return sorted(a), sorted(b)


def frames(packets):
    return [(packet.time, ether(packet.build())) for packet in packets]


def count_lost(packets, lost):
    back = sum(packets[index].back for index in lost)
    return {"A>B": len(lost) - back, "B>A": back}
