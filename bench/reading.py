"""The speed of `luge stats`, and its memory and the recorder's on long traces."""

import math
from collections.abc import Sequence

import everyday
from measuring import Bench, Word
from report import Row, at_least, at_most

CALLS_OF_A_ROUND = 130_000_000  # of sqlite3's workload


def measure_speed(bench: Bench) -> list[Row]:
    calls = bench.sizes.calls
    bench.output([*bench.recording("--all"), bench.tiny_calls("plain"), str(calls), "1"])
    profiled = bench.tiny_calls("profiled", "gcc", "-pg")
    bench.output(["uftrace", "record", "--no-libcall", "--no-event", "-d", "peer", profiled, str(calls), "1"])
    seconds = bench.medians({
        "luge": lambda: bench.seconds([bench.luge, "stats", "trace"]),
        "uftrace": lambda: bench.seconds(["uftrace", "report", "--no-pager", "-d", "peer"]),
    })
    return [at_least(f"Speed of `stats` against `uftrace report`, {calls:,} calls",
                     seconds["uftrace"] / seconds["luge"], 30, "times",
                     f"{seconds['luge']:.3f} s and {seconds['uftrace']:.2f} s")]


def long_run(bench: Bench) -> list[Word]:
    return everyday.commands(bench, math.ceil(bench.sizes.long_runs[1] / CALLS_OF_A_ROUND))["sqlite3"]


def first_reading_seconds(bench: Bench, *command: str) -> float:
    bench.remove("trace/profile.luge-index")
    bench.remove("trace/names.luge-index")
    return bench.seconds([bench.luge, *command, "trace"])


def measure_second_reading(bench: Bench) -> list[Row]:
    bench.output([*bench.recording("--all"), *long_run(bench)])
    first = first_reading_seconds(bench, "stats")
    calls = sum(row["timed_calls"] for row in bench.functions())
    seconds = bench.medians({"stats": lambda: bench.seconds([bench.luge, "stats", "trace"]),
                             "tree": lambda: bench.seconds([bench.luge, "tree", "trace"])})
    return [at_most(f"A second `{command}` of a whole trace, {calls:,} calls", time, 0.3, "s",
                    f"the first `stats` takes {first:.1f} s") for command, time in seconds.items()]


def measure_profile_only(bench: Bench) -> list[Row]:
    sizes = []
    for repeats in 4, 32:
        bench.output([*bench.recording("--profile-only"), *everyday.commands(bench, repeats)["lua5.4"]])
        sizes.append(bench.bytes_in("trace"))
    return [Row("Size of a `--profile-only` recording of lua5.4, and of one 8 times as long",
                "{:.0f} KB and {:.0f} KB".format(*(size / 1e3 for size in sizes)))]


def peak_megabytes(bench: Bench, command: Sequence[Word]) -> float:
    # GNU time gives the peak resident size of the largest process, not a sum. Under `record` that is the
    # recorder, since the program has next to no memory besides the rings that both map.
    bench.output(["/usr/bin/time", "--format=%M", "--output=peak", *command])
    return int((bench.folder / "peak").read_text()) * 1024 / 1e6


def measure_memory(bench: Bench) -> list[Row]:
    program = bench.tiny_calls("plain")
    bench.output([*bench.recording(), program, "1", "1"])  # planning's memory is not to favour the second run
    peaks: dict[str, list[float]] = {"the recorder": [], "`stats`": []}
    for calls in bench.sizes.long_runs:
        peaks["the recorder"].append(peak_megabytes(bench, [*bench.recording("--all"), program, str(calls), "1"]))
        peaks["`stats`"].append(peak_megabytes(bench, [bench.luge, "stats", "trace"]))

    fewer, more = bench.sizes.long_runs
    rows = []
    for name, (short, long) in peaks.items():
        rows += [
            at_most(f"Peak memory of {name}, {more:,} calls", long, 256, "MB"),
            at_most(f"The same against {fewer:,} calls", long / short, 1.1, "times", f"{short:.1f} MB there"),
        ]
    return rows
