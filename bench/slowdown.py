"""Slowdown and trace size on real programs: long runs, and those that start many short commands."""

import statistics

import everyday
import real_workloads
from measuring import FULL, WORKLOADS, Bench, Word
from report import Row, at_most
from whole_commands import measure_slowdown


def measure(bench: Bench) -> list[Row]:
    rows, ratios = [], []
    for name, command in everyday.commands(bench).items():
        # This run also fills the plan cache.
        if bench.output([*bench.recording(), *command]) != bench.output(command):
            raise RuntimeError(f"{name} gives other output when it is traced")
        counted = sum(row["calls"] for row in bench.functions())
        slowdown = measure_slowdown(bench, command, bench.recording)
        ratios.append(slowdown.median)
        every = bench.seconds([*bench.recording("--all"), *command])
        size, timed = bench.bytes_in("trace"), sum(row["calls"] for row in bench.functions())
        rows += [
            at_most(f"Whole command by default, against untraced, {name}", slowdown.median, 1.3, "times",
                    slowdown.details()),
            Row("Its calls, and those of a run with `--all`", f"{counted:,} and {timed:,}"),
            at_most("Trace size with `--all`", size / timed, 1, "bytes a call",
                    f"that run takes {every / slowdown.untraced_s:.1f} times as long"),
        ]
    return [*rows, at_most("The geometric mean of the four slowdowns", statistics.geometric_mean(ratios), 1.2, "times")]


def measure_short_commands(bench: Bench) -> list[Row]:
    rounds = 250 if bench.sizes == FULL else 10
    script = f"for n in $(seq {rounds}); do /bin/true; cat /etc/passwd; ls /usr; grep -c root /etc/passwd; done"
    commands: list[tuple[str, list[Word], float]] = [
        ("`make -j2` of 40 small C files", [*real_workloads.make(bench).command, "--always-make"], 1.6),
        (f"A shell script of {4 * rounds:,} short commands", ["sh", "-c", script], 1.5),
        ("A program that ends within 0.1 s, python3", ["/usr/bin/python3", WORKLOADS / "words.py", "1"], 1.5),
        ("A program that ends within 0.1 s, gzip", ["gzip", "-c", "/usr/bin/bash"], 1.5),
    ]
    rows = []
    for what, command, target in commands:
        bench.output([*bench.recording(), "sh", "-c", '"$@" >/dev/null', "sh", *command])  # fills the plan cache
        slowdown = measure_slowdown(bench, command, bench.recording)
        rows.append(at_most(what, slowdown.median, target, "times", slowdown.details()))
    return rows
