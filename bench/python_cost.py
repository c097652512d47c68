"""What recording adds to a Python call, beside cProfile. LUGE_BENCH_PYTHON names another interpreter.

The script times its own loop, so start-up is left out. Waiting for the recorder is not.
"""

import json
import os
import sys
from functools import partial

from measuring import ROOT, Bench, Word
from report import Row, at_most

SORTS = {"from_python": ("A Python call", "empty"), "from_c": ("A Python call from C", "empty"),
         "resumed": ("Resuming a generator", "numbers")}


def measure(bench: Bench) -> list[Row]:
    python = os.environ.get("LUGE_BENCH_PYTHON", sys.executable)
    version = bench.output([python, "--version"]).strip()
    count = bench.sizes.calls // 10

    def script(sort: str) -> list[Word]:
        return [python, "-B", ROOT / "bench/programs/python_calls.py", sort, str(count)]

    def call_ns(command: list[Word]) -> float:
        return float(bench.output(command))

    def recorded_ns(sort: str) -> float:
        result = call_ns([*bench.recording("--kinds", "python,function,library"), *script(sort)])
        stats = bench.output([bench.luge, "stats", "--format", "json", "--only", SORTS[sort][1], "trace"])
        if sum(row["timed_calls"] for row in json.loads(stats)["rows"]) < count:
            raise RuntimeError(f"the trace lacks calls: {stats}")
        return result

    rows = []
    for sort, (what, _) in SORTS.items():
        ns = bench.medians({"plain": partial(call_ns, script(sort)), "luge": partial(recorded_ns, sort),
                            "cprofile": partial(call_ns, [*script(sort), "cprofile"])})
        luge, cprofile = ns["luge"] - ns["plain"], ns["cprofile"] - ns["plain"]
        rows.append(at_most(f"{what} on {version}: the time added, against cProfile's", luge / cprofile, 1, "times",
                            f"{luge:.0f} ns and {cprofile:.0f} ns, to {ns['plain']:.0f} ns"))
    return rows
