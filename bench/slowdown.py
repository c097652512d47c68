"""Slowdown and trace size on real programs, by default and with every call timed."""

import statistics

import everyday
from measuring import Bench
from report import Row, at_most, spread


def measure(bench: Bench) -> list[Row]:
    rows = []
    for name, command in everyday.commands(bench).items():
        # This run also fills the plan cache.
        if bench.output([*bench.recording(), *command]) != bench.output(command):
            raise RuntimeError(f"{name} gives other output when it is traced")
        counted = sum(row["calls"] for row in bench.functions())
        plain, ratios = bench.ratios(lambda: bench.seconds(command),
                                     lambda: bench.seconds([*bench.recording(), *command]))
        unsampled = bench.seconds([*bench.recording("--sample", "off"), *command])
        every = bench.seconds([*bench.recording("--all"), *command])
        size, timed = bench.bytes_in("trace"), sum(row["calls"] for row in bench.functions())
        rows += [
            at_most(f"Whole command by default, against untraced, {name}", statistics.median(ratios), 1.35, "times",
                    f"{spread(ratios)}; {plain:.1f} s untraced"),
            Row("Its calls, and those of a run with `--all`", f"{counted:,} and {timed:,}"),
            Row("One run with `--sample off`, and one with `--all`",
                f"{unsampled / plain:.1f} and {every / plain:.1f} times"),
            at_most("Trace size with `--all`", size / timed, 1, "bytes a call"),
        ]
    return rows
