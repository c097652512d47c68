"""The slowdown under `--overhead` on runs of some seconds, and how well Luge knows it."""

import re
import statistics

import everyday
from measuring import FULL, Bench, Word
from report import Row, at_most
from whole_commands import measure_slowdown

PERCENT = 2


def measure(bench: Bench) -> list[Row]:
    def recording() -> list[Word]:
        return [word for word in bench.recording("--overhead", str(PERCENT)) if word != "-q"]

    rows = []
    for name, command in everyday.commands(bench, 4 if bench.sizes == FULL else 1).items():
        bench.output([*recording(), *command])  # fills the plan cache
        slowdown = measure_slowdown(bench, command, recording)
        estimate = statistics.median(float(re.findall(r"estimated overhead ([\d.]+)%", error)[0])
                                     for error in slowdown.errors)
        rows += [
            at_most(f"Whole command with `--overhead {PERCENT}`, against untraced, {name}", slowdown.median, 1.04,
                    "times", slowdown.details()),
            at_most("Error of the overhead that it reports", abs(100 * (slowdown.median - 1) - estimate), 5, "points",
                    f"it reports {estimate:.1f}%"),
        ]
    return rows
