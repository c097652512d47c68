"""The speed of `luge stats`, and its memory and the recorder's on long traces."""

from collections.abc import Sequence

from measuring import Bench, Word
from report import Row, at_least, at_most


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
