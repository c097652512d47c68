"""The slowdown under `--overhead 5` on runs of about five seconds, and how well Luge knows it."""

import re
import statistics

from measuring import WORKLOADS, Bench, Word
from report import Row, at_most

PYTHON = """
import collections, json, re
for round in range({}):
    words = collections.Counter(re.findall(r"\\w+", json.dumps([{{"n": n, "text": str(n * n)}} for n in range(20000)])))
    total = sum(len(word.upper()) * count for word, count in sorted(words.items()))
"""


def commands(bench: Bench, scale: float) -> dict[str, list[Word]]:
    def times(count: int) -> int:
        return max(1, round(count * scale))

    bench.output(["g++", "-std=c++20", "-E", WORKLOADS / "templates.cpp", "-o", "templates.ii"])
    cc1plus = bench.output(["g++", "-print-prog-name=cc1plus"]).strip()
    return {
        "sqlite3": ["sqlite3", ":memory:", *[f".read '{WORKLOADS / 'queries.sql'}'", "drop table t"] * times(4)],
        "lua5.4": ["lua5.4", "-e", f"for _ = 1, {times(5)} do dofile('{WORKLOADS / 'strings.lua'}') end"],
        "cc1plus": [cc1plus, "-quiet", "-std=c++20", "-O2", "-fpreprocessed", "templates.ii", "-o", "/dev/null"],
        "python3": ["/usr/bin/python3", "-c", PYTHON.format(times(70))],
    }


def measure(bench: Bench) -> list[Row]:
    rows = []
    for name, command in commands(bench, bench.sizes.calls / 20_000_000).items():
        estimates = []

        def traced() -> float:
            words = [word for word in bench.recording("--overhead", "5") if word != "-q"]
            seconds, result = bench.timed([*words, *command])
            estimates.append(float(re.findall(r"estimated overhead ([\d.]+)%", result.stderr)[0]))
            return seconds

        traced()  # fills the plan cache
        # A shared machine's speed drifts by more than the budget, so each run is compared with its neighbours.
        plain, ratios = [bench.seconds(command)], []
        for _ in range(bench.sizes.rounds):
            seconds = traced()
            plain.append(bench.seconds(command))
            ratios.append(seconds / statistics.mean(plain[-2:]))
        ratio, estimate = statistics.median(ratios), statistics.median(estimates[1:])
        rows += [
            at_most(f"Whole command with `--overhead 5`, against untraced, {name}", ratio, 1.1, "times",
                    f"{min(ratios):.2f} to {max(ratios):.2f}; {statistics.median(plain):.1f} s untraced"),
            at_most(f"Error of the overhead that it reports, {name}", abs(100 * (ratio - 1) - estimate), 5, "points",
                    f"it reports {estimate:.1f}%"),
        ]
    return rows
