"""What --heap adds to whole commands, and how fast its report is, beside heaptrack."""

import json
import os
import re
import statistics
from functools import partial

from measuring import FULL, WORKLOADS, Bench, Word, install
from report import Row, at_least, at_most
from whole_commands import interval

SAMPLED = ("--heap-sample", "512K")
SAMPLED_PAIRS = 11


def measure_exact(bench: Bench, name: str, command: list[Word]) -> list[Row]:
    def heaptrack() -> float:
        bench.remove("peer*")
        return bench.seconds(["heaptrack", "-o", "peer", *command])

    def luge() -> float:
        return bench.seconds([*bench.recording("--heap"), *command])

    luge()  # fills the plan cache
    seconds = bench.medians({"plain": partial(bench.seconds, command), "heaptrack": heaptrack, "luge": luge})
    added, peers = seconds["luge"] - seconds["plain"], seconds["heaptrack"] - seconds["plain"]

    printing: list[Word] = ["heaptrack_print", next(bench.folder.glob("peer*"))]
    reading = bench.medians({"heaptrack": partial(bench.seconds, printing),
                             "luge": partial(bench.seconds, [bench.luge, "heap", "trace"])})
    memory = int(bench.timed(["/usr/bin/time", "-f", "%M", bench.luge, "heap", "trace"])[1].stderr.split()[-1])
    found = json.loads(bench.output([bench.luge, "heap", "--format", "json", "--pool", "malloc", "trace"]))
    allocations = found["allocated"]["blocks"]
    counted = int(re.findall(r"^calls to allocation functions: (\d+)", bench.output(printing), re.MULTILINE)[-1])
    if abs(allocations - counted) > counted / 1000:
        raise RuntimeError(f"the trace has {allocations} allocations, and heaptrack's has {counted}")
    return [
        at_most(f"{name}: the time that `--heap` adds, against heaptrack's", added / peers, 0.33, "times",
                f"{added:.2f} s and {peers:.2f} s, to {seconds['plain']:.2f} s; {allocations:,} allocations, "
                f"and {counted:,} by heaptrack"),
        at_least(f"{name}: the speed of `luge heap`, against `heaptrack_print`", reading["heaptrack"] / reading["luge"],
                 5, "times", f"{reading['luge']:.2f} s and {reading['heaptrack']:.2f} s; {memory / 1024:.0f} MB"),
    ]


def measure_sampled(bench: Bench, name: str, command: list[Word]) -> Row:
    def recorded(*options: str) -> float:
        return bench.seconds([*bench.recording(*options), *command])

    recorded(*SAMPLED)  # fills the plan cache
    recorded()
    usual = [recorded()]
    ratios = []
    for _ in range(min(SAMPLED_PAIRS, bench.sizes.pairs)):
        sampled = recorded(*SAMPLED)
        usual.append(recorded())
        ratios.append(sampled / statistics.mean(usual[-2:]))
    low, high = interval(ratios)
    return at_most(f"{name}: `{' '.join(SAMPLED)}`, against a default recording", statistics.median(ratios), 1.03,
                   "times", f"{low:.2f} to {high:.2f}; {statistics.median(usual):.2f} s")


def measure(bench: Bench) -> list[Row]:
    install("heaptrack")
    bench.output(["g++", "-O2", "-g", WORKLOADS / "documents.cpp", "-o", "documents"])
    scale = 10 if bench.sizes == FULL else 1

    def commands(times: int) -> dict[str, list[Word]]:
        return {"C++": ["./documents", str(300 * scale * times)],
                "python3": ["/usr/bin/python3", WORKLOADS / "records.py", str(20 * scale * times)]}

    rows = []
    os.environ["PYTHONMALLOC"] = "malloc"
    try:
        for name, command in commands(1).items():
            rows += measure_exact(bench.with_rounds(3), name, command)
        return rows + [measure_sampled(bench, name, command) for name, command in commands(2).items()]
    finally:
        del os.environ["PYTHONMALLOC"]
