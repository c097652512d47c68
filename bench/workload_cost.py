"""Trace size and slowdown on Debian's own sqlite3 and lua5.4."""

from measuring import WORKLOADS, Bench
from report import Row, at_most

COMMANDS = {
    "sqlite3": ["sqlite3", ":memory:", f".read '{WORKLOADS / 'queries.sql'}'"],
    "lua5.4": ["lua5.4", str(WORKLOADS / "strings.lua")],
}


def measure_size(bench: Bench) -> list[Row]:
    rows = []
    for name, command in COMMANDS.items():
        bench.output([*bench.recording("--all"), *command])
        size = bench.bytes_in("trace")
        calls = sum(row["calls"] for row in bench.functions())
        rows.append(at_most(f"Trace size with `--all`, {name}", size / calls, 2, "bytes a call", f"{calls:,} calls"))
    return rows


def measure_slowdown(bench: Bench) -> list[Row]:
    rows = []
    for name, command in COMMANDS.items():
        # This run also fills the plan cache.
        if bench.output([*bench.recording(), *command]) != bench.output(command):
            raise RuntimeError(f"{name} gives other output when it is traced")
        seconds = bench.medians({
            "untraced": lambda: bench.seconds(command),
            "default": lambda: bench.seconds([*bench.recording(), *command]),
            "sampled": lambda: bench.seconds([*bench.recording("--sample", "1000"), *command]),
            "all": lambda: bench.seconds([*bench.recording("--all"), *command]),
        })
        plain = seconds["untraced"]
        rows += [
            at_most(f"Whole command by default, against untraced, {name}", seconds["default"] / plain, 1.6, "times",
                    f"{seconds['default']:.2f} s and {plain:.2f} s"),
            Row(f"The same with `--sample 1000`, {name}", f"{seconds['sampled'] / plain:.2f} times"),
            Row(f"The same with `--all`, {name}", f"{seconds['all'] / plain:.2f} times"),
        ]
    return rows
