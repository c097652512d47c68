"""Luge beside other tools on one real program: what each costs, and how near its profile is to the truth."""

import re
from collections import Counter
from collections.abc import Callable

import everyday
from accuracy import name_at, overlap, plain, self_times, true_stacks, true_times
from measuring import FULL, Bench, Word, install
from report import Row
from whole_commands import measure_slowdown

TRUTH_RUNS = 6


def perf_times(bench: Bench) -> Counter[str]:
    text = bench.output(["perf", "script", "-i", "peer", "--no-inline", "--max-stack", "1", "-F", "ip,dso"])
    return Counter(name_at(bench, path, int(offset, 16)) for offset, path in re.findall(r"(\w+) \((.*)\)", text)
                   if "kernel" not in path)


def uftrace_times(bench: Bench) -> Counter[str]:
    units = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "m": 60e9}
    text = bench.output(["uftrace", "report", "--no-pager", "-d", "peer", "-f", "self"])
    return Counter({name: int(float(number) * units[unit])
                    for number, unit, name in re.findall(r"^ *([\d.]+) +(\w+) +(.+)$", text, re.MULTILINE)})


def callgrind_instructions(bench: Bench) -> Counter[str]:
    """By the address of each instruction, since callgrind knows no function that lacks a symbol."""
    counts: Counter[str] = Counter()
    path, is_call = "", False
    for line in (bench.folder / "peer").read_text().splitlines():
        if line.startswith("ob="):
            path = line.removeprefix("ob=")
        elif line.startswith("0x") and not is_call:
            address, count = line.split()
            counts[name_at(bench, path, int(address, 16))] += int(count)
        is_call = line.startswith("calls=")
    return counts


def measure(bench: Bench) -> list[Row]:
    install("linux-perf", "valgrind")
    command = everyday.commands(bench, 2 if bench.sizes == FULL else 1)["lua5.4"]
    bench.output([*bench.recording(), *command])  # fills the plan cache
    runs = [true_stacks(bench, command) for _ in range(TRUTH_RUNS)]
    # A sample belongs to the innermost frame that lies in any function of a file.
    truth = true_times(runs, {frame: 1 for stacks in runs for frames in stacks for frame in frames if frame})

    def peer(*words: str) -> Callable[[], list[Word]]:
        def start() -> list[Word]:
            bench.remove("peer*")
            return [*words]
        return start

    callgrind = peer("valgrind", "-q", "--tool=callgrind", "--dump-instr=yes", "--dump-line=no", "--compress-pos=no",
                     "--compress-strings=no", "--callgrind-out-file=peer")
    tools: list[tuple[str, Callable[[], list[Word]], int, Callable[[Bench], Counter[str]]]] = [
        ("`luge record`", bench.recording, 15, lambda _: self_times(bench, "stats")),
        ("`luge record --overhead 2`", lambda: bench.recording("--overhead", "2"), 15,
         lambda _: self_times(bench, "stats")),
        ("`perf record -g`", peer("perf", "record", "-q", "-N", "-g", "-o", "peer", "--"), 15, perf_times),
        ("`uftrace record -P .`", peer("uftrace", "record", "-P", ".", "-d", "peer"), 3, uftrace_times),
        ("callgrind", callgrind, 1, callgrind_instructions),
    ]
    rows = []
    for name, tool, pairs, read_times in tools:
        turns = bench if pairs >= bench.sizes.pairs else bench.with_rounds(pairs)
        slowdown = measure_slowdown(turns, command, tool, is_in_tool=tool is callgrind)
        times = Counter({plain(text): time for text, time in read_times(bench).items()})
        rows.append(Row(f"lua5.4 under {name}: slowdown, and overlap with the truth",
                        f"{slowdown.median:.2f} times ({slowdown.details()}), {overlap(truth, times):.0f}%"))
    return rows
