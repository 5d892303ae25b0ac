# SPDX-License-Identifier: GPL-2.0
"""Traffic through an imaginary router that loses known packets."""

import random
from dataclasses import dataclass, field

from .formats import MS, START, US
from .packets import (ICMP, TCP, UDP, V4, V6, echo, ether, ip, tcp, udp)


@dataclass
class Pair:
    """The IP packets on each side, and the frame numbers of those lost."""

    a: list = field(default_factory=list)
    b: list = field(default_factory=list)
    lost: dict = field(default_factory=lambda: {"A": [], "B": []})

    @property
    def missing(self):
        return {"A>B": len(self.lost["A"]), "B>A": len(self.lost["B"])}


def framed(capture, wrap=ether):
    return [(time, wrap(packet)) for time, packet in capture]


def shifted(capture, shift):
    return [(time + shift, frame) for time, frame in capture]


def plain(number, back, data, families, **header):
    """TCP, UDP and ICMP in turn, each packet different."""
    hosts = families[number // 3 % len(families)][::-1 if back else 1]
    if number % 3 == 0:
        proto, body = TCP, tcp(data, number * 2000, stamp=number)
    elif number % 3 == 1 or ":" in hosts[0]:
        proto, body = UDP, udp(data)
    else:
        proto, body = ICMP, echo(number & 0xffff)
    return ip(proto, body, hosts, number, **header)


def lossy(count=300, gap=MS, delay=20 * US, families=(V4, V6), size=200,
          every=23):
    """Both directions lose packets, but not the first or last few."""
    rng = random.Random(count)
    pair = Pair()
    for number in range(count):
        time, back = START + number * gap, number % 4 == 3
        near, far = (pair.b, pair.a) if back else (pair.a, pair.b)
        data = rng.randbytes(rng.randint(size // 2, size))
        near.append((time, plain(number, back, data, families)))
        if number % every == 10 and 10 < number < count - 15:
            pair.lost["AB"[back]].append(len(near))
        else:
            far.append((time + delay,
                        plain(number, back, data, families, ttl=63)))
    return pair
