#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""pktdiff diff beside tools that only copy or only compare the same files.

Each time is the best of several runs, taken in turn, with the files in the
page cache. PKTDIFF_PACKETS and PKTDIFF_RUNS change the size and the runs.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from struct import pack_into

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli"))
from captures import formats, packets  # noqa: E402

PKTDIFF = os.path.abspath(os.environ.get("PKTDIFF", "build/pktdiff"))
PACKETS = int(os.environ.get("PKTDIFF_PACKETS", 2_000_000))
RUNS = int(os.environ.get("PKTDIFF_RUNS", 5))
GAP = 10 * formats.US  # 100,000 packets a second
RECORD, IP, TRANSPORT = 16, 30, 50  # offsets in a pcap record
IMIX = (60,) * 7 + (590,) * 4 + (1514,)


@dataclass
class Case:
    name: str
    count: int = PACKETS
    sizes: tuple = (128,)
    flows: int = 1000
    delay: int = 50 * formats.US
    routed: bool = True
    lose_one_in: int = 1000
    disjoint: bool = False  # the second file has other packets of each flow
    edge: int = 0  # how many packets at its ends may be unverified

    def template(self, flow: int, size: int) -> bytearray:
        """Even flows are TCP and odd ones UDP."""
        data = random.Random(flow).randbytes(size)
        ports = (1024 + flow, 443)
        proto, body = ((packets.UDP, packets.udp(data[42:], ports))
                       if flow % 2 else
                       (packets.TCP, packets.tcp(data[54:], 0, ports)))
        return bytearray(formats.pcap_record(
            0, packets.ether(packets.ip(proto, body))))

    def write(self, first: str, second: str) -> int:
        """Make two files, and return how many packets the second lacks."""
        rng = random.Random(1)
        shapes = [self.template(flow, self.sizes[flow % len(self.sizes)])
                  for flow in range(self.flows)]
        lost, middle = 0, self.lose_one_in // 2
        with open(first, "wb") as a, open(second, "wb") as b:
            a.write(formats.pcap_header())
            b.write(formats.pcap_header())
            for i, shape in enumerate(rng.choices(shapes, k=self.count)):
                micros = (formats.START + i * GAP) // formats.US
                pack_into("<II", shape, 0, *divmod(micros, 10**6))
                pack_into("!HHB", shape, IP + 4, i & 0xffff, 0, 64)
                pack_into("!I", shape, TRANSPORT + 8, i)
                if self.disjoint:
                    pack_into("!i", shape, TRANSPORT + 24, -1)
                a.write(shape)
                if self.disjoint:
                    pack_into("!I", shape, TRANSPORT + 8, i + self.count)
                    pack_into("!I", shape, TRANSPORT + 24, i)
                elif self.routed and i % self.lose_one_in == middle:
                    lost += 1
                    continue
                micros += self.delay // formats.US
                pack_into("<II", shape, 0, *divmod(micros, 10**6))
                shape[IP + 8] -= self.routed
                b.write(shape)
        return lost


@dataclass
class Cost:
    wall: float
    cpu: float
    mib: float


def measure(commands: list[list[str]]) -> Cost:
    """GNU time reports the memory, as a fork of Python would count ours."""
    before, start = os.times(), time.perf_counter()
    for command in commands:
        done = subprocess.run(["/usr/bin/time", "-f", "%M", *command],
                              stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE)
        assert done.returncode == 0 or (done.returncode == 1 and
                                        command[0] == PKTDIFF), done
    wall, after = time.perf_counter() - start, os.times()
    return Cost(wall, sum(after[2:4]) - sum(before[2:4]),
                int(done.stderr.split()[-1]) / 1024)


def prepare(case: Case) -> tuple[str, str]:
    """Write the case's two files, and check pktdiff's answer for them."""
    files = (f"{case.name}.a", f"{case.name}.b")
    lost = case.write(*files)
    os.sync()
    report = json.loads(subprocess.run(
        [PKTDIFF, "diff", *files, "--json"], capture_output=True).stdout)
    missing = [pair["missing"] for pair in report["pairs"]]
    wanted = [case.count] * 2 if case.disjoint else [lost, 0]
    assert all(want - case.edge <= got <= want
               for got, want in zip(missing, wanted)), (case.name, missing)
    return files


def race(rivals: dict[str, list[list[str]]]) -> list[Cost]:
    """In turns, so that a noisy machine slows all alike."""
    runs = [[measure(commands) for commands in rivals.values()]
            for _ in range(RUNS)]
    best = [min(costs, key=lambda c: c.wall) for costs in zip(*runs)]
    for name, cost in zip(rivals, best):
        print(f"{name:<32} {cost.wall:7.3f} s {cost.cpu:6.2f} s CPU "
              f"{cost.mib:6.1f} MiB", flush=True)
    for path in Path().iterdir():
        path.unlink()
    return best


def beside_tools(case: Case) -> list[Cost]:
    files = prepare(case)
    rivals = {
        case.name: [[PKTDIFF, "diff", *files]],
        "  tcpdump": [["tcpdump", "-r", name, "-w", "/dev/null"]
                      for name in files],
    }
    if not case.routed:
        rivals["  tracediff"] = [
            ["tracediff", *(f"pcapfile:{name}" for name in files)]]
    return race(rivals)


def beside_itself(*cases: Case) -> list[Cost]:
    return race({case.name: [[PKTDIFF, "diff", *prepare(case)]]
                 for case in cases})


def beside_no_recognition(case: Case) -> list[Cost]:
    files = prepare(case)
    return race({case.name: [[PKTDIFF, "diff", *files]],
                 "  --match packet": [[PKTDIFF, "diff", *files, "--match",
                                       "packet"]]})


def main() -> None:
    small, small_copy = beside_tools(Case("128 bytes"))
    mixed, mixed_copy = beside_tools(Case("IMIX", sizes=IMIX))
    same, _, lockstep = beside_tools(Case("identical frames", routed=False))
    auto, packet = beside_no_recognition(Case("recognition"))
    base, tenth, flows, half, disjoint = beside_itself(
        Case("1,000 flows"), Case("a tenth of the packets", PACKETS // 10),
        Case("10,000 flows", flows=10000),
        Case("half lost", lose_one_in=2, edge=1000),
        Case("disjoint", disjoint=True, edge=PACKETS // 5))
    slow, slower = beside_itself(Case("1,000 pending", delay=1000 * GAP),
                                 Case("10,000 pending", delay=10000 * GAP))

    print(f"\n{PACKETS} packets a file")
    for what, figure, target in (
        ("time / tcpdump's, 128 bytes", small.wall / small_copy.wall,
         "at most 0.7"),
        ("time / tcpdump's, IMIX", mixed.wall / mixed_copy.wall,
         "at most 1.0"),
        ("time / tracediff's", same.wall / lockstep.wall, "at most 1.5"),
        ("time / --match packet's", auto.wall / packet.wall, "at most 1.05"),
        ("time at 10 times the flows", flows.wall / base.wall, "at most 1.3"),
        ("time at 10 times the pending", slower.wall / slow.wall,
         "at most 1.3"),
        ("time at 50% loss", half.wall / base.wall, "at most 1.5"),
        ("time for disjoint files", disjoint.wall / base.wall, "at most 3"),
        ("time at 10 times the packets", base.wall / tenth.wall, "about 10"),
        ("memory at 10 times the packets", base.mib / tenth.mib, "about 1"),
        ("peak MiB", max(cost.mib for cost in (base, mixed, flows, slower)),
         "under 128"),
    ):
        print(f"{what:<32} {figure:7.2f}   target: {target}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        main()
