"""The slowdown under `--overhead 5` on runs of about five seconds, and how well Luge knows it."""

import re
import statistics

import everyday
from measuring import FULL, Bench
from report import Row, at_most, spread


def measure(bench: Bench) -> list[Row]:
    rows = []
    for name, command in everyday.commands(bench, 4 if bench.sizes == FULL else 1).items():
        estimates = []

        def traced() -> float:
            words = [word for word in bench.recording("--overhead", "5") if word != "-q"]
            seconds, result = bench.timed([*words, *command])
            estimates.append(float(re.findall(r"estimated overhead ([\d.]+)%", result.stderr)[0]))
            return seconds

        traced()  # fills the plan cache
        plain, ratios = bench.ratios(lambda: bench.seconds(command), traced)
        ratio, estimate = statistics.median(ratios), statistics.median(estimates[1:])
        rows += [
            at_most(f"Whole command with `--overhead 5`, against untraced, {name}", ratio, 1.1, "times",
                    f"{spread(ratios)}; {plain:.1f} s untraced"),
            at_most("Error of the overhead that it reports", abs(100 * (ratio - 1) - estimate), 5, "points",
                    f"it reports {estimate:.1f}%"),
        ]
    return rows
