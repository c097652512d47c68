"""What a recording costs before the program does anything: with plans cached, and when they must be made."""

import time
from pathlib import Path

from measuring import Bench
from report import Row, at_most

# Short commands vary more, and cost little to repeat.
REPEATS = 20


def measure_start(bench: Bench) -> list[Row]:
    bench.output([*bench.recording(), "true"])

    def after_a_pause() -> float:
        # The kernel turns its reports of context switches off a second after their last use.
        time.sleep(1.2)
        return bench.seconds([*bench.recording(), "true"])

    seconds = bench.medians({
        "after a pause": after_a_pause,
        "untraced": lambda: sum(bench.seconds(["true"]) for _ in range(REPEATS)) / REPEATS,
        "traced": lambda: sum(bench.seconds([*bench.recording(), "true"]) for _ in range(REPEATS)) / REPEATS,
    })
    added = {name: (value - seconds["untraced"]) * 1000 for name, value in seconds.items()}
    return [at_most("Time added to `true`, plans cached", added["traced"], 30, "ms"),
            at_most("The same after a second without a recording", added["after a pause"], 30, "ms")]


def measure_planning(bench: Bench) -> list[Row]:
    """Times whole recordings of `--version`, so the program's libraries are planned and patched too."""
    def first_time(program: Path) -> float:
        bench.remove("cache")
        return bench.seconds([*bench.recording(), program, "--version"])

    large = Path(bench.output(["g++", "-print-prog-name=cc1plus"]).strip())
    small = Path("/usr/bin/python3")
    seconds = bench.medians({
        "small": lambda: first_time(small),
        "untraced": lambda: bench.seconds([large, "--version"]),
        "first": lambda: first_time(large),
        "cached": lambda: bench.seconds([*bench.recording(), large, "--version"]),
    })
    large_mb, small_mb = large.stat().st_size / 1e6, small.stat().st_size / 1e6
    return [
        at_most(f"Time added to `cc1plus` ({large_mb:.0f} MB), first run", seconds["first"] - seconds["untraced"],
                3, "s"),
        at_most("The same, plans cached", seconds["cached"] - seconds["untraced"], 0.3, "s"),
        Row(f"First run per MB, `cc1plus` and `python3` ({small_mb:.0f} MB)",
            f"{seconds['first'] / large_mb * 1000:.0f} ms and {seconds['small'] / small_mb * 1000:.0f} ms"),
    ]
