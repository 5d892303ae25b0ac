#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Pipes in, Ctrl-C, and the packets that --write gives back."""

import array
import fcntl
import json
import os
import pty
import resource
import signal
import subprocess
import termios
import time
from pathlib import Path

from captures.formats import MS, START, Pcapng, pcap, pcap_record
from captures.harness import (TIMEOUT, Report, diff, pktdiff,
                              refused, same, save, tool, tshark)
from captures.packets import UDP, cooked2, ether, fragments, ip, udp
from captures.traffic import framed, lossy
from ktap import PKTDIFF, main

PAIR = lossy()
A, B = framed(PAIR.a), framed(PAIR.b)
BIG = lossy(12000, size=1400, every=397)


def until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def unread(fd):
    count = array.array("i", [0])
    fcntl.ioctl(fd, termios.FIONREAD, count)
    return count[0]


class Piped:
    """pktdiff diff on two FIFOs, which are opened in the other order."""

    def __init__(self, stderr=subprocess.PIPE):
        os.mkfifo("a")
        os.mkfifo("b")
        self.process = subprocess.Popen(
            [PKTDIFF, "diff", "a", "b", "--json", "--list"],
            stdout=subprocess.PIPE, stderr=stderr)

    def __enter__(self):
        self.b, self.a = open("b", "wb", 0), open("a", "wb", 0)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.a.close()
        self.b.close()

    def report(self):
        stdout, stderr = self.process.communicate(timeout=TIMEOUT)
        return Report(self.process.returncode, stdout, stderr or b"")

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.report()


def test_process_substitution():
    save("a", framed(BIG.a))
    save("b", framed(BIG.b))
    done = subprocess.run(
        ["bash", "-c", '"$0" diff <(cat a) <(gzip -1 <b) --json --list',
         PKTDIFF], capture_output=True, timeout=TIMEOUT)
    Report(done.returncode, done.stdout, done.stderr).shows(BIG)


def test_ctrl_c_reports_on_open_pipes():
    with Piped() as run:
        run.a.write(pcap(A))
        run.b.write(pcap(B) + pcap_record(*B[0])[:30])
        until(lambda: not unread(run.a) and not unread(run.b))
        report = run.interrupt()
    report.shows(PAIR)
    assert "Interrupted" in report.notes


def test_a_silent_pipe_bounds_memory_and_proves_nothing():
    block = b"".join(pcap_record(START, ether(ip(UDP, udp(bytes(1400)),
                                                 ident=i))) for i in range(99))
    with Piped() as run:
        run.a.write(pcap([]))
        os.set_blocking(run.a.fileno(), False)
        sent, refusals = 0, 0
        while refusals < 25:
            wrote = run.a.write(block[sent % len(block):]) or 0
            sent, refusals = sent + wrote, 0 if wrote else refusals + 1
            assert sent < 64 << 20, "the pipe is read without bound"
            time.sleep(0 if wrote else 0.02)
        until(lambda: unread(run.a) < sent)
        report = run.interrupt()
    same((report.status, report.missing["A>B"]), (3, 0))
    assert report.counter("unverified")[0] > 0


def test_an_error_does_not_wait_for_a_silent_pipe():
    os.mkfifo("silent")
    refused(["silent", save("text", b"no capture at all")], "text")


def test_progress_on_a_terminal():
    leader, follower = pty.openpty()
    with Piped(follower) as run:
        run.a.write(pcap([]))
        run.b.write(pcap([]))
        packets = iter(framed(BIG.a))

        def shown():
            for _ in range(20):
                record = pcap_record(*next(packets))
                run.a.write(record)
                run.b.write(record)
            return unread(leader)

        until(shown)
        same(run.interrupt().status, 0)
    drawn = os.read(leader, 65536)
    assert b"packets" in drawn and drawn.endswith(b" \r"), drawn


def written(path):
    tool("editcap", "-F", "nsecpcap", path, "written")
    return Path("written").read_bytes()[24:]


def records(capture):
    return pcap(sorted(capture), nano=True)[24:]


def lost_packets(pair):
    return [side[frame - 1] for label, side in zip("AB", (pair.a, pair.b))
            for frame in pair.lost[label]]


def test_write_gives_the_whole_lost_frames():
    for flags in [], ["--max-delay", "none"]:
        diff(framed(BIG.a), framed(BIG.b), "--write", "out", *flags)
        same(written("out"), records(framed(lost_packets(BIG))))


def test_write_keeps_sources_and_link_types_apart():
    diff(save("a", A), save("b", pcap(framed(PAIR.b, cooked2), 276)),
         "--write", "out")
    rows = tshark("out", "frame.interface_name", "sll.ifindex",
                  "frame.comment")
    same(len(rows), sum(PAIR.missing.values()))
    for label, name, ifindex in ("A", "a", ""), ("B", "b", "2"):
        same([int(comment.split()[-1]) for *where, comment in rows
              if where == [name, ifindex] and f": on {label}" in comment],
             PAIR.lost[label])


def test_write_keeps_fragments_and_repeats_through_sweeps():
    filler = framed(lossy(9000, size=1400).a)
    pieces = [(START + 20 * MS + i, ether(piece)) for i, piece in
              enumerate(fragments(UDP, udp(bytes(3000)), 1000, ident=9))]
    repeats = [(START + i * 300 * MS + 1, ether(ip(UDP, udp(b"alive"))))
               for i in range(25)]
    a = sorted(filler + pieces + repeats)
    b = sorted(filler + repeats[:3] + repeats[4:])
    diff(pcap(a, nano=True), pcap(b, nano=True), "--write", "out")
    tool("reordercap", "out", "sorted")
    same(written("sorted"), records(pieces + repeats[3:4]))


def test_write_leaves_out_what_drops_explain():
    section = Pcapng().interface().packets(B).statistics(B[-1][0], drops=99)
    diff(A, section.data, "--write", "out")
    same(written("out"), records(B[frame - 1] for frame in PAIR.lost["B"]))


def test_write_to_standard_output():
    done = pktdiff("diff", save("a", A), save("b", B), "--write", "-")
    same(written(save("out", done.stdout)),
         records(framed(lost_packets(PAIR))))


def test_write_errors_lose_nothing():
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2001, 2001))

    args = [save("a", A), save("b", B), "--write"]
    refused([*args, "b"], "overwrite")
    same(Path("b").read_bytes(), pcap(B))
    refused([*args, "nowhere/out"], "nowhere/out")
    refused([*args, "out"], "cannot write out", preexec_fn=small_disk)
    assert written("out")
    assert records(framed(lost_packets(PAIR))).startswith(written("out"))

    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([PKTDIFF, "diff", *args, "-"], stdout=writer,
                          stderr=subprocess.PIPE, timeout=TIMEOUT)
    assert done.returncode == 2 and b"Broken pipe" in done.stderr, done


def test_many_losses_wait_on_disk():
    many = framed(BIG.a)
    diff(many, [], "--write", "out", listed=False)
    same(written("out"), records(many))
    refused(["source0", "source1", "--write", "out"], "TMPDIR",
            env={**os.environ, "TMPDIR": "/nowhere"})


def test_top_and_freq_read_the_same_forms():
    flow = "udp 192.0.2.2:4000 > 198.51.100.2:5001"
    count = len(tool("tcpdump", "-nr", save("a", A),
                     "udp and src 192.0.2.2").splitlines())
    save("cooked", pcap(framed(PAIR.a, cooked2), 276))
    for files in ["-r", "cooked"], ["-r", "cooked:2", "-r", save("b", B)]:
        done = pktdiff("freq", *files, "--flow", flow, "--json")
        same(json.loads(done.stdout)["counts"][0]["estimate"], count)
        top = json.loads(pktdiff("top", *files, "--json").stdout)["flows"]
        same([f["estimate"] for f in top if f["flow"] == flow], [count])


main(globals())
