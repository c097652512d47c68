"""The speed of `luge sql` and of the Arrow stream, on a trace of over 100 million calls."""

import math
import subprocess

import everyday
from measuring import ROOT, Bench
from reading import CALLS_OF_A_ROUND, first_reading_seconds
from report import Row, at_least, at_most

LIBRARIES = ["pyarrow", "pandas", "polars", "python-duckdb"]

# Each prints how many calls it has read, in how many seconds, and its peak memory in KB.
READERS = {
    "pyarrow, batch by batch": "sum(batch.num_rows for batch in pyarrow.RecordBatchReader.from_stream(calls))",
    "DuckDB, grouping by name": "sum(n for n, _ in duckdb.sql('SELECT count(*), max(duration_ns) FROM calls"
                                " GROUP BY name').fetchall())",
}
SCRIPT = """import duckdb, luge, pyarrow, resource, time
duckdb.sql("SET enable_progress_bar = false")
calls = luge.open("trace").calls()
start = time.perf_counter()
print({}, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"""


def measure(bench: Bench) -> list[Row]:
    rounds = math.ceil(bench.sizes.long_runs[0] / CALLS_OF_A_ROUND)
    bench.output([*bench.recording("--all"), *everyday.commands(bench, rounds)["sqlite3"]])
    functions = sorted(bench.functions(), key=lambda row: int(row["timed_calls"]))
    calls = sum(row["timed_calls"] for row in functions)
    rare = next(row for row in functions if row["timed_calls"] >= 1000)
    rows = []
    for function in rare, functions[-1]:
        query = f"SELECT count(*), max(duration_ns) FROM calls WHERE name = '{function['name']}'"
        seconds = bench.medians({"sql": lambda: first_reading_seconds(bench, "sql", query),
                                 "stats": lambda: first_reading_seconds(bench, "stats")})
        rows.append(at_most(f"`sql` on a function with {function['timed_calls']:,} of {calls:,} calls, against `stats`",
                            seconds["sql"] / seconds["stats"], 2, "times",
                            f"{seconds['sql']:.2f} s and {seconds['stats']:.2f} s"))

    python = subprocess.run([ROOT / "scripts/install-test-python", "3.13", *LIBRARIES], check=True, text=True,
                            stdout=subprocess.PIPE).stdout.strip()
    env = {"PYTHONPATH": str(bench.luge.parents[1] / "lib/python")}
    for reader, code in READERS.items():
        runs = [[float(word) for word in bench.output([python, "-B", "-c", SCRIPT.format(code)], env).split()]
                for _ in range(min(bench.sizes.rounds, 3))]
        count, time, kilobytes = sorted(runs, key=lambda run: run[1])[len(runs) // 2]
        rows.append(at_least(f"Calls read by {reader}", count / time / 1e6, 20, "million a second",
                             f"Python's peak memory is {kilobytes / 1e3:.0f} MB"))
    return rows
