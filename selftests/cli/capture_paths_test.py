#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""What real paths do to packets, seen in files."""

import itertools
import random
from struct import pack

from captures.formats import MS, START, US, pcap
from captures.harness import diff, pktdiff, same, save, tool, tshark
from captures.packets import (ICMP, SYN, TAGS, TCP, TUNNELS, UDP, UNDERLAY4,
                              UNDERLAY6, V4, V6, echo, ether, fragments, ip,
                              mpls, pppoe, tcp, tunnel, udp)
from captures.traffic import framed, lossy, shifted
from ktap import main

PAIR = lossy()
A, B = framed(PAIR.a), framed(PAIR.b)
NONE = {"A>B": 0, "B>A": 0}
NAT = ("203.0.113.1", V4[1])


def timed(packets, delay=0, gap=MS):
    return [(START + i * gap + delay, ether(packet))
            for i, packet in enumerate(packets) if packet]


def compare(a, b, *flags):
    """None in place of a packet is a loss."""
    return diff(timed(a), timed(b, 20 * US), "--whole", *flags)


def test_link_headers_need_no_flag():
    for wrap in (*TAGS.values(), mpls, pppoe,
                 lambda p: ether(p, vlans=[10, 20]),
                 lambda p: mpls(bytes(4) + ether(p)),
                 lambda p: ether(p) + b"trailer"):
        diff(A, framed(PAIR.b, wrap)).shows(PAIR)


def test_each_tunnel():
    for kind, hosts in itertools.product(TUNNELS, (UNDERLAY4, UNDERLAY6)):
        b = framed(PAIR.b, lambda p: ether(tunnel(kind, p, hosts)))
        flags = ["--match", "packet", "--decap"] * (hosts == UNDERLAY6)
        diff(A, b, *flags).shows(PAIR, (kind, hosts))
    assert "--decap" in diff(A, b, "--match", "packet").notes
    nested = framed(PAIR.b, lambda p: ether(tunnel("gre", tunnel("vxlan", p))))
    diff(A, nested, "--decap").shows(PAIR)


def test_wireshark_finds_the_same_packet_inside():
    inner = ip(UDP, udp(b"data", (4000, 5001)), ident=0x1234)
    frames = [*(wrap(inner) for wrap in TAGS.values()),
              *(ether(tunnel(kind, inner, UNDERLAY6)) for kind in TUNNELS)]
    found = tshark(save("all", [(START, frame) for frame in frames]), "ip.id")
    same(dict(zip([*TAGS, *TUNNELS], found)),
         dict.fromkeys([*TAGS, *TUNNELS], ["0x1234"]))


def translated(hosts, port):
    quoted = ip(UDP, udp(b"probe", (port, 53)), hosts, 500)
    packets = [ip(ICMP, pack("!BB6x", 3, 3) + quoted, hosts[::-1], 501)]
    for i in range(20):
        packets += [ip(UDP, udp(bytes([i]) * 20, (port, 53)), hosts, i),
                    ip(TCP, tcp(b"x", i, (port, 80)), hosts, i),
                    ip(ICMP, echo(i, port), hosts, i)]
    return packets


def test_nat():
    a, b = translated(V4, 4000), translated(NAT, 61000)
    assert "--match nat" in compare(a, b, "--match", "packet").notes
    b[10] = b[20] = b[30] = None
    report = compare(a, b, "--match", "nat")
    same(report.frames(), {"A": [11, 21, 31], "B": []})
    same(report.rewrites["addr"], len(a) - 3)
    text = pktdiff("diff", "source0", "source1", "--match", "nat").stdout
    assert b"192.0.2.2 => 203.0.113.1" in text, text


def test_ignored_fields():
    a = [ip(TCP, tcp(b"x", i, stamp=i), ident=i) for i in range(30)]
    b = [ip(TCP, tcp(b"x", i + 999, stamp=i), ident=i * 77 + 1)
         for i in range(30)]
    same(compare(a, b, "--match", "packet").counter("matched"), [0, 0])
    b[5] = None
    report = compare(a, b, "--ignore", "ipid,seq")
    same(report.frames(), {"A": [6], "B": []})
    same(report.rewrites, {"seq": 29, "ipid": 29})


def test_rewrites_and_verify():
    a = [ip(TCP, tcp(b"", 1, flags=SYN, mss=1460)),
         ip(UDP, udp(b"a"), tos=46 << 2), ip(UDP, udp(b"b"), tos=1),
         ip(UDP, udp(bytes(99) + b"c")), ip(TCP, tcp(b"old", 2))]
    b = [ip(TCP, tcp(b"", 1, flags=SYN, mss=1200)),
         ip(UDP, udp(b"a"), ttl=63), ip(UDP, udp(b"b"), tos=3),
         ip(UDP, udp(bytes(99) + b"d")), ip(TCP, tcp(b"new", 2))]
    headers = {"mss": 1, "dscp": 1, "ttl": 1, "ecn": 1}
    report = compare(a, b)
    same((report.missing, report.rewrites), (NONE, {**headers, "payload": 2}))
    report = compare(a, b, "--no-verify")
    same((report.status, report.rewrites), (0, headers))
    tagged = framed(PAIR.a, lambda p: ether(p, vlans=[7], mac=9))
    same(diff(A, tagged).rewrites, {"mac": len(A), "vlan": len(A)})
    same(diff(A, tagged, "--match", "frame").counter("matched"), [0, 0])


def test_dedup():
    doubled = sorted(B + shifted(B, 3 * US))
    assert diff(A, doubled, "--match", "packet").missing["B>A"] > len(B) * 0.9
    report = diff(A, doubled, "--dedup", "100us")
    same((report.missing, report.counter("ignored")),
         (PAIR.missing, [0, len(B)]))


def test_a_duplicate_downstream_is_named():
    report = diff(A, sorted(shifted(A, 20 * US) + shifted(A[99:100], 90 * US)))
    same(report.json["causes"], {"duplicate": 1})


def test_identical_copies_blame_the_one_that_was_lost():
    """The delay is longer than the time between repeats."""
    repeats = timed([ip(UDP, udp(b"alive"), V6)] * 20, 100 * MS + US, 5 * MS)
    a = sorted(A + repeats)
    b = shifted([p for p in a if p != repeats[7]], 12 * MS)
    report = diff(a, b)
    same(report.frames(), {"A": [a.index(repeats[7]) + 1], "B": []})
    delay = report.pairs["A>B"]["delay_ns"]
    same((delay["min"], delay["max"]), (12 * MS, 12 * MS))


def datagrams(hosts, size, ports=(4000, 5001)):
    """Ten datagrams, each as a list of fragments, or whole if size is 0."""
    bodies = [udp(random.Random(i).randbytes(2900), ports) for i in range(10)]
    return [fragments(UDP, body, size, hosts, i + 1) if size else
            [ip(UDP, body, hosts, i + 1)] for i, body in enumerate(bodies)]


def spread(groups, delay=0):
    return [(START + i * MS + j * US + delay, ether(piece))
            for i, group in enumerate(groups) for j, piece in enumerate(group)]


def test_fragments():
    for hosts, step in itertools.product((V4, V6), (1, -1)):
        whole = spread(datagrams(hosts, 0), 500 * US)
        pieces = [group[::step] for group in datagrams(hosts, 1000)]
        intact = spread(pieces)
        for a, b in (whole, intact), (intact, whole), (intact, intact):
            same(diff(a, b, "--whole").status, 0)
        del pieces[4][1]
        for a, frame in (whole, 5), (intact, 14):
            report = diff(a, spread(pieces, 600 * US), "--whole")
            same(report.frames(), {"A": [frame], "B": []})
            same(report.counter("matched")[1], 29)


def test_fragments_made_smaller():
    a, b = spread(datagrams(V4, 1480)), spread(datagrams(V4, 552), 20 * US)
    same(diff(a, b, "--whole").status, 0)


def test_a_filter_creates_no_difference():
    expression = "udp port 4000"
    selected = len(tool("tcpdump", "-nr", save("a", A),
                        expression).splitlines())
    for wrap, flags in ((lambda p: ether(p, vlans=[7]), []), (pppoe, []),
                        (lambda p: ether(tunnel("vxlan", p)), ["--decap"])):
        report = diff(A, framed(PAIR.a, wrap), "--filter", expression, *flags)
        same((report.status, report.counter("matched")), (0, [selected] * 2))

    report = compare(translated(V4, 4000), translated(NAT, 61000),
                     "--match", "nat", "--filter", expression)
    same((report.status, report.counter("matched")), (0, [20, 20]))

    whole = datagrams(V4, 0) + datagrams(V4[::-1], 0, (7, 7))
    pieces = datagrams(V4, 1000) + datagrams(V4[::-1], 1000, (7, 7))
    report = diff(spread(whole), spread([group[::-1] for group in pieces]),
                  "--whole", "--filter", expression)
    same((report.status, report.counter("matched")), (0, [10, 30]))


def test_control_traffic():
    arp = [(START + 99 * MS + US, ether(bytes(28), 0x0806))]
    a = sorted(A + arp)
    same(diff(a, A).counter("ignored"), [1, 0])
    same(diff(a, A, "--control").missing["A>B"], 1)


def test_malformed_headers_are_compared_by_their_bytes():
    good = ip(TCP, tcp(b"data", 1))
    nested = good
    for _ in range(40):
        nested = tunnel("ipip", nested)
    frames = [b"\2\0\0", ether(good[:11]), ether(b"\x41" + good[1:], 0x0800),
              ether(ip(TCP, b"short")), ether(ip(UDP, udp(b"x"), length=999)),
              ether(ip(0, bytes([0, 0, 1, 4, 0, 0, 0, 0]) * 90, V6)),
              ether(good, vlans=range(1, 200)), mpls(good[:7], 200),
              ether(nested)]
    a = [(START + i * MS, frame) for i, frame in enumerate(frames)]
    same(diff(a, a, "--decap").counter("matched"), [len(a)] * 2)
    for i in range(len(a)):
        same(diff(a, a[:i] + a[i + 1:], "--decap", "--whole").frames(),
             {"A": [i + 1], "B": []})


def test_three_to_eight_sources():
    for count in range(3, 9):
        rng = random.Random(count)
        kept = [{i for i in range(len(A)) if rng.random() < 0.95}
                for _ in range(count)]
        report = diff(*(shifted([A[i] for i in sorted(some)], n * 10 * US)
                        for n, some in enumerate(kept)), "--whole")
        same(report.missing,
             {f"{chr(65 + x)}>{chr(65 + y)}": len(kept[x] - kept[y])
              for x, y in itertools.permutations(range(count), 2)})
        same(report.counter("matched"), [len(set.intersection(*kept))] * count)


def test_sampling_is_alike_on_every_source_and_run():
    pair = lossy(4000, size=40)
    args = framed(pair.a), framed(pair.b), "--sample", "4"
    report = diff(*args)
    same(diff(*args).json, report.json)
    assert 0.2 < report.counter("matched")[0] / len(pair.a) < 0.3
    for label, frames in report.frames().items():
        assert frames and set(frames) < set(pair.lost[label])


def test_the_set_grows_unless_it_is_limited():
    many = [(START + i * US, ether(pack("!I", i), 0x88b5))
            for i in range(280000)]
    report = diff(many, [], listed=False)
    same(report.counter("unmatched"), [len(many), 0])
    report = diff(A, shifted(A, 500 * MS), "--table", "64")
    same((report.status, report.missing), (3, NONE))


def test_fragments_under_a_snap_length():
    for hosts, snaplen in itertools.product((V4, V6), (54, 64, 96, 128, 134)):
        whole, pieces = [], []
        for i in range(30):
            body = udp(random.Random(i).randbytes(3000))
            time = START + i * MS
            whole.append((time, ether(ip(UDP, body, hosts, i))))
            pieces += [(time + US, ether(piece)) for piece in
                       fragments(UDP, body, 1232, hosts, i) if i != 7]
        report = diff(pcap(whole, snaplen=snaplen),
                      pcap(pieces, snaplen=snaplen), "--whole")
        if (hosts, snaplen) == (V6, 54):
            same((report.status, report.missing), (3, NONE))
            continue
        same(report.missing, {"A>B": 1, "B>A": 0}, (hosts, snaplen))
        same(report.counter("matched"), [29, 87], (hosts, snaplen))


def test_decap_under_a_snap_length():
    """Without the inner IP header, a capture proves nothing."""
    for kind, hosts, underlay in itertools.product(
            ("vxlan", "gre"), (V4, V6), (UNDERLAY4, UNDERLAY6)):
        inner = [(START + i * MS, ip(TCP, tcp(bytes(500), i * 500), hosts, i))
                 for i in range(20)]
        b = [(time + US, ether(tunnel(kind, packet, underlay)))
             for time, packet in inner[:7] + inner[8:]]
        payload = len(b[0][1]) - 500
        for snaplen in payload, payload - 21, payload - 45, 44:
            report = diff(framed(inner), pcap(b, snaplen=snaplen), "--decap",
                          "--whole")
            what = kind, hosts, underlay, snaplen
            same(report.missing, {"A>B": snaplen == payload, "B>A": 0}, what)
            same(report.counter("matched"), [19 * (snaplen == payload)] * 2,
                 what)


def test_verify_reads_frames_that_are_not_ip():
    a, b = ([(START, ether(bytes(200) + byte, 0x88b5))]
            for byte in (b"a", b"b"))
    same(diff(a, b).rewrites, {"payload": 1})


main(globals())
