#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Random paths and losses, with no flags: the count must be exact.

PKTDIFF_SEEDS="FIRST LAST" runs another range of seeds.
"""

import os
import random
from struct import pack

from captures.formats import MS, SECOND, START, US
from captures.harness import diff, same
from captures.network import Packet, Path, conversations, count_lost, host
from captures.packets import TUNNELS, UDP, ether, ip, udp
from ktap import main

FIRST, LAST = map(int, os.environ.get("PKTDIFF_SEEDS", "1 60").split())


def heartbeats(rng, v6):
    """One payload to many hosts, round after round, and the same back."""
    client, data = (host(rng, 5, v6), 7000), rng.randbytes(32)
    servers = [(host(rng, 6, v6), 7000) for _ in range(rng.randrange(3, 20))]
    ident = rng.choice((lambda turn: 0, lambda turn: 1, lambda turn: turn + 2,
                        lambda turn: rng.randrange(2, 65536)))
    return [Packet(START + turn * 150 * MS + i * 40 * US + back * 3 * MS, UDP,
                   client, server, back, data, ident(turn))
            for turn in range(rng.randrange(1, 4)) for back in (False, True)
            for i, server in enumerate(servers)]


def crowd(rng, v6):
    """Many clients send one server the same payload."""
    server, data = (host(rng, 8, v6), 123), rng.randbytes(48)
    clients = [(host(rng, 7, v6), 123) for _ in range(rng.randrange(3, 12))]
    return [Packet(START + turn * 200 * MS + i * 100 * US, UDP, client, server,
                   data=data)
            for turn in range(3) for i, client in enumerate(clients)]


def not_vxlan(rng, v6):
    """Payloads that start as VXLAN does, some with an IP packet inside."""
    ends = (host(rng, 9, v6), 5555), (host(rng, 10, v6), 6000)
    inner = ether(ip(UDP, udp(rng.randbytes(30))))
    return [Packet(START + i * 20 * MS, UDP, *ends, bool(i % 2),
                   pack("!II", 8 << 24, i << 8) +
                   rng.choice((inner, inner[:20] + rng.randbytes(50))), i + 2)
            for i in range(12)]


def random_path(rng, seed, v6):
    def maybe(chance=0.4):
        return rng.random() < chance

    return Path(
        seed, snat=maybe(), dnat=maybe(0.2), seq=maybe(),
        ipid=maybe() and not v6,
        tunnel=rng.choice(sorted(TUNNELS)) if maybe() else None,
        port=rng.randrange(10000, 30000) if maybe() else None,
        copies=rng.choice(((1,), (1,), (1,), (2,), (2, 3, 4))),
        delay=rng.choice((50 * US, MS, 8 * MS)),
        clock=rng.choice((0, 0, 0, 200 * MS, 5 * SECOND, -90 * SECOND)))


def try_seed(seed):
    rng = random.Random(seed)
    v6 = rng.random() < 0.25
    packets = conversations(rng, rng.randrange(4, 12), v6,
                            stamps=rng.random() < 0.7)
    for decoy in heartbeats, crowd, not_vxlan:
        if rng.random() < 0.4:
            packets += decoy(rng, v6)
    path = random_path(rng, seed, v6)
    share = rng.choice((0, 0.02, 0.1, 0.2))
    lost = {i for i in range(len(packets)) if rng.random() < share}
    report = diff(*path.carry(packets, lost), "--whole")
    path.ports.clear()
    what = f"seed {seed}, {path}"
    same(report.missing, count_lost(packets, lost), what)
    same(report.counter("unverified"), [0, 0], what)
    same(report.recognised, path.features, what)
    same(report.json["lost"], len(lost), what)


def test_the_count_is_exact():
    faults = []
    for seed in range(FIRST, LAST + 1):
        try:
            try_seed(seed)
        except AssertionError as fault:
            faults.append(str(fault))
    assert not faults, "\n".join(faults)


def test_a_crowd_that_repeats_at_the_clocks_offset():
    try_seed(1879)


def test_heartbeats_each_way_are_no_copies_of_each_other():
    try_seed(250)
    try_seed(766)


main(globals())
