"""How close Luge's profile is to what a program does when nobody traces it.

The truth is `perf record` on untraced runs. Each of its samples belongs to the innermost frame that has a row in
`luge stats`. The overlap is the sum, over functions, of the smaller of the two shares of self time.
"""

import bisect
import csv
import functools
import json
import re
import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import everyday
from measuring import FULL, ROOT, Bench, Word, install
from report import Row, at_least, at_most

Stacks = Counter[tuple[str, ...]]  # innermost frame first

TRUTH_RUNS = 4
WITHOUT_PERF: list[Word] = [sys.executable, ROOT / "tests/end_to_end/confined.py"]
# How it is recorded, and the least overlap for the compiler and for the others.
MODES: dict[str, tuple[list[Word], list[str], int, int]] = {
    "by default": ([], [], 70, 80),
    "with `--all`": ([], ["--all"], 70, 80),
    "with `--overhead 5`": ([], ["--overhead", "5"], 70, 80),
    "with `--overhead 2`": ([], ["--overhead", "2"], 70, 80),
    "without `perf_event_open`": (WITHOUT_PERF, [], 55, 65),
}


def plain(name: str) -> str:
    """A function without a symbol carries its file's name, whose version depends on the link that led to it."""
    return re.sub(r"\.so[.\d]*\+0x", ".so+0x", name)


@functools.cache
def functions_of(bench: Bench, path: str) -> list[tuple[int, int, str]]:
    """The start, end and name of each, by offset in the file."""
    try:
        found = json.loads(bench.output([bench.luge, "inspect", "--all", "--format", "json", path]))
    except subprocess.CalledProcessError:
        return []
    offset, address = re.findall(r"LOAD +(0x\w+) (0x\w+) .* R E", bench.output(["readelf", "-lW", path]))[0]
    starts = ((int(each["address"], 16) - int(address, 16) + int(offset, 16), each)
              for each in found["traced"] + found["skipped"])
    return sorted((start, start + each["size"], plain(each["name"])) for start, each in starts)


def name_at(bench: Bench, path: str, offset: int) -> str:
    functions = functions_of(bench, path) if Path(path).is_file() else []
    index = bisect.bisect(functions, offset, key=lambda function: function[0]) - 1
    return functions[index][2] if index >= 0 and offset < functions[index][1] else ""


def true_stacks(bench: Bench, command: Sequence[Word]) -> Stacks:
    bench.output(["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "2999", "--call-graph", "dwarf,2048",
                  "-o", "perf.data", "--", *command])
    text = bench.output(["perf", "script", "-i", "perf.data", "--no-inline", "--max-stack", "24", "-F", "ip,dso"])
    return Counter(tuple(name_at(bench, path, int(offset, 16)) for offset, path in re.findall(r"(\w+) \((.*)\)", stack))
                   for stack in text.split("\n\n"))


def true_times(runs: Iterable[Stacks], known: Mapping[str, int]) -> Counter[str]:
    times: Counter[str] = Counter()
    for stacks in runs:
        for frames, samples in stacks.items():
            if name := next((frame for frame in frames if frame in known), None):
                times[name] += samples
    return times


def self_times(bench: Bench, view: str) -> Counter[str]:
    """A compiler's tree has millions of rows, so they pass through a file."""
    bench.output([bench.luge, view, "trace", "--format", "csv", "-o", "rows.csv"])
    by_name: Counter[str] = Counter()
    with open(bench.folder / "rows.csv", newline="") as file:
        rows = csv.reader(file)
        heads = next(rows)
        name, time = heads.index("Name"), heads.index("SelfNs")
        for row in rows:
            by_name[row[name]] += int(row[time] or 0)
    times: Counter[str] = Counter()
    for text, time_ns in by_name.items():
        times[plain(text)] += time_ns
    return times


def overlap(one: Counter[str], other: Counter[str]) -> float:
    wholes = one.total(), other.total()
    return 100 * sum(min(time / wholes[0], other[name] / wholes[1]) for name, time in one.items())


def measure(bench: Bench) -> list[Row]:
    install("linux-perf")
    rows = []
    for name, command in everyday.commands(bench, 4 if bench.sizes == FULL else 1).items():
        bench.output([*bench.recording(), *command])  # fills the plan cache
        runs = [true_stacks(bench, command) for _ in range(TRUTH_RUNS)]
        sums = []
        for mode, (wrapper, options, for_compiler, for_others) in MODES.items():
            bench.output([*wrapper, *bench.recording(*options), *command])
            stats, tree = self_times(bench, "stats"), self_times(bench, "tree")
            whole_ns = json.loads(bench.output([bench.luge, "stats", "trace", "--format", "json"]))["traced_ns"]
            sums.append(100 * stats.total() / whole_ns)
            truth = true_times(runs, stats)
            overlaps = overlap(truth, stats), overlap(truth, tree)
            noise = overlap(true_times(runs[::2], stats), true_times(runs[1::2], stats))
            details = "`stats` {:.0f}%, `tree` {:.0f}%, `perf` with itself {:.0f}%".format(*overlaps, noise)
            rows.append(at_least(f"Overlap with the truth {mode}, {name}", min(overlaps),
                                 for_compiler if name == "cc1plus" else for_others, "%", details))
        rows.append(at_most("How far its Self % adds up from 100, in any of those",
                            max(abs(each - 100) for each in sums), 2, "points"))
    return rows


def measure_totals(bench: Bench) -> list[Row]:
    """The total time of each stage of a program, against what that program measures of itself untraced."""
    bench.output(["gcc", "-O2", ROOT / "bench/programs/self_timed.c", "-o", "self_timed"])

    def untraced() -> dict[str, int]:
        return {name: int(time) for name, time in map(str.split, bench.output(["./self_timed"]).splitlines())}

    rows = []
    for mode, (wrapper, options, _, _) in MODES.items():
        ratios: dict[str, list[float]] = {}
        for _ in range(bench.with_rounds(3).sizes.rounds):
            before = untraced()
            bench.output([*wrapper, *bench.recording(*options), "./self_timed"])
            totals = {row["name"]: row["total_ns"] for row in bench.functions()}
            for name, time in untraced().items():
                ratios.setdefault(name, []).append(2 * totals[name] / (before[name] + time))
        errors = {name: 100 * (statistics.median(values) - 1) for name, values in ratios.items()}
        largest = max(abs(error) for error in errors.values())
        rows.append(at_most(f"Largest error of a stage's total {mode}", largest, 10, "%",
                            ", ".join(f"{name} {error:+.0f}" for name, error in errors.items())))
    return rows
