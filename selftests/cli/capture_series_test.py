#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""A rotated series is one source."""

import gzip
import os
import shlex
from glob import glob
from pathlib import Path

from captures.formats import Pcapng, pcap
from captures.harness import diff, pktdiff, refused, same, save, tool
from captures.traffic import framed, lossy
from ktap import main

PAIR = lossy(600)
A, B = framed(PAIR.a), framed(PAIR.b)


def rotate(capture=A, name="a-{}.pcap", size=50, form=pcap):
    return [save(name.format(i // size), form(capture[i:i + size]))
            for i in range(0, len(capture), size)]


def test_what_editcap_has_split():
    tool("editcap", "-c", "37", save("whole", A), "a.pcapng")
    diff("a_*.pcapng", B).shows(PAIR)
    rotate(B, "b{}")
    diff("a_*.pcapng", "b[0-9]*").shows(PAIR)


def test_times_give_the_order_and_forms_may_be_mixed():
    names = rotate()
    os.rename(names[0], "a-last.pcap")
    save(names[3], gzip.compress(pcap(A[150:200], nano=True, order=">")))
    save(names[5], Pcapng().interface().packets(A[250:300]).data)
    save("a-new.pcap", b"")
    save("a-quiet.pcap", [])
    diff("a-*.pcap", B).shows(PAIR)


def test_a_long_series_can_be_read_again():
    """The clocks are apart, and B starts after more than can be held."""
    pair = lossy(9000, size=1400, every=397)
    rotate(framed(pair.a), size=1000)
    late = [(time + 10**11, frame) for time, frame in framed(pair.b)[7000:]]
    same(diff("a-*.pcap", late).json["packets"],
         diff(framed(pair.a), late).json["packets"])


def test_a_gap_is_blindness():
    names = rotate()
    os.remove(names[5])
    save(names[7], Path(names[7]).read_bytes()[:-900])
    report = diff("a-*.pcap", B)
    hidden = [frame for frame in PAIR.lost["B"]
              if A[249][0] < B[frame - 1][0] < A[300][0]]
    assert hidden and report.counter("unverified")[1] > 45
    same(report.frames()["B"], sorted(set(PAIR.lost["B"]) - set(hidden)))
    assert "2 gaps between files" in report.notes, report.notes


def test_an_interface_of_a_series():
    def both(capture):
        return (Pcapng().interface(name=b"lo").interface(name=b"eth0")
                .packets(capture, 1).data)

    rotate(form=both)
    diff("a-*.pcap:eth0", B).shows(PAIR)


def test_a_literal_name_comes_first():
    rotate(B)
    diff(save("a-*.pcap", A), B).shows(PAIR)


def test_what_is_no_series():
    save("x1", A)
    save("x2", B)
    refused(["x?", "x1"], "x2", "begins before x1 ends")
    save("x3", b"a note about these captures")
    refused(["x[13]", "x1"], "x3", "text")
    os.mkdir("x4")
    refused(["x[14]", "x1"], "x4", "not a regular file")
    refused(["y*", "x1"], "y*", "No such file")
    names = rotate()
    refused(["a-*", "x2", "--write", names[2]], "overwrite")


def test_a_pattern_that_the_shell_has_expanded():
    for name in "a-{}.pcap", "it's_2026-12-24_04:0{}:00":
        rotate(name=name, size=150)
        words = [*sorted(glob(name.format("*"))), save("b.pcap", B)]
        refused(words, "A,B,C,D follow one another")
        message = pktdiff("diff", *words).stderr.decode()
        diff(*shlex.split(message.split("one source: ")[1])).shows(PAIR)
    assert "'a-*.pcap'" in diff("a-0.pcap", "a-1.pcap").notes
    refused([*rotate(), "b.pcap"], "too many", "'a-*.pcap'")


main(globals())
