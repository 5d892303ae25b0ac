# SPDX-License-Identifier: GPL-2.0
"""Runs pktdiff diff, and checks its reports."""

import json
import subprocess
from pathlib import Path

from ktap import PKTDIFF

from .formats import pcap

TIMEOUT = 120
VERDICTS = ("matched", "unmatched", "unverified", "local", "pending",
            "ignored", "skipped", "overflow")


def same(got, wanted, what=""):
    assert got == wanted, f"{what}: got {got!r:.600}, wanted {wanted!r:.600}"


def save(name, data):
    """A list is a capture of Ethernet frames, saved as pcap."""
    Path(name).write_bytes(pcap(data) if isinstance(data, list) else data)
    return name


def tool(*command):
    return subprocess.run(command, check=True, capture_output=True,
                          timeout=TIMEOUT).stdout


def tshark(path, *fields):
    options = [word for name in fields for word in ("-e", name)]
    lines = tool("tshark", "-n", "-r", path, "-T", "fields", *options)
    return [line.split("\t") for line in lines.decode().splitlines()]


def pktdiff(*args, **how):
    return subprocess.run([PKTDIFF, *args], capture_output=True,
                          timeout=TIMEOUT, **how)


class Report:
    """A JSON report, checked for figures that contradict one another."""

    def __init__(self, status, stdout, stderr):
        assert status in (0, 1, 3), f"status {status}: {stderr.decode()}"
        self.status, self.stderr = status, stderr.decode()
        self.json = json.loads(stdout)
        self.pairs = {f"{p['from']}>{p['to']}": p for p in self.json["pairs"]}
        self.missing = {key: p["missing"] for key, p in self.pairs.items()}
        self.notes = " ".join(self.json["notes"])
        self.rewrites = self.json["rewrites"]
        self.lost = {key: p["lost"] for key, p in self.pairs.items()}
        self.recognised = set(self.json["recognised"])
        self.check()

    def counter(self, name):
        return [source.get(name) for source in self.json["sources"]]

    def frames(self, labels="AB"):
        return {label: sorted({p["frame"] for p in self.json["packets"]
                               if p["seen_on"] == label}) for label in labels}

    def check(self):
        for source in self.json["sources"]:
            label = source["label"]
            same(sum(source[name] for name in VERDICTS), source["seen"],
                 "verdicts")
            same(source["pending"], 0, "pending")
            same(sum(flow["unmatched"] for flow in self.json["flows"]
                     if flow["seen_on"] == label), source["unmatched"],
                 "flows")
        if "packets" in self.json:
            for key, missing in self.missing.items():
                same(sum(p["seen_on"] == key[0] and key[2] in p["missing_on"]
                         for p in self.json["packets"]), missing, "list")
        same(self.status == 1,
             any(self.missing.values()) or "payload" in self.rewrites,
             "exit status")

    def shows(self, pair, what=""):
        same(self.missing, pair.missing, what)
        same(self.counter("unverified"), [0, 0], what)
        same(self.frames(), pair.lost, what)


def diff(*args, listed=True, **how):
    """Operands that are not strings are saved to files first."""
    words = [arg if isinstance(arg, str) else save(f"source{i}", arg)
             for i, arg in enumerate(args)]
    done = pktdiff("diff", "--json", *["--list"] * listed, *words, **how)
    return Report(done.returncode, done.stdout, done.stderr)


def refused(args, *words, **how):
    """One line on standard error holds all the words, and a remedy."""
    done = pktdiff("diff", *args, **how)
    line = done.stderr.decode()
    same((done.returncode, done.stdout, line.count("\n")), (2, b"", 1), line)
    for word in (*words, "; "):
        assert word in line, f"no {word!r} in {line!r}"
