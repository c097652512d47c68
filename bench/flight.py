"""The flight recorder: its cost per call against a normal recording's, and its memory and disk over a long run."""

import contextlib
import functools
import threading
from pathlib import Path

from measuring import Bench
from reading import peak_megabytes
from report import Row, at_most

WINDOW = "16M"
WINDOW_BYTES = 16 << 20
POLL_S = 0.002


def measure_cost(bench: Bench, program: Path) -> list[Row]:
    calls = bench.sizes.long_runs[0]  # enough to fill each window several times

    def loop_ns(*options: str) -> float:
        command = bench.recording("--all", *options)
        return float(bench.output([*command, program, str(calls), "1"])) / calls

    variants = [["--last", WINDOW], ["--last", "1M"], ["--last", "200ms"],
                ["--last", WINDOW, "--snapshot-if", "main>1h"]]
    ns = bench.medians({
        "untraced": lambda: float(bench.output([program, str(calls), "1"])) / calls,
        "normal": loop_ns,
        **{" ".join(options): functools.partial(loop_ns, *options) for options in variants},
    })
    untraced = ns.pop("untraced")
    normal = ns.pop("normal") - untraced
    # The target is "no higher", and medians of the same command differ by a few percent.
    return [at_most(f"Time added per timed call with `{options}`, against a normal recording",
                    (value - untraced) / normal, 1.05, "times", f"{value - untraced:.1f} ns and {normal:.1f} ns")
            for options, value in ns.items()]


def peaks(bench: Bench, program: Path, calls: int) -> tuple[float, int]:
    """The recorder's peak memory in MB, and the most bytes seen in the trace's folder."""
    command = [*bench.recording("--all", "--last", WINDOW), program, str(calls), "1"]
    sizes = [0]
    done = threading.Event()

    def watch() -> None:
        while not done.wait(POLL_S):
            with contextlib.suppress(FileNotFoundError):  # a copy has just taken the file's name
                sizes[0] = max(sizes[0], bench.bytes_in("trace"))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        memory = peak_megabytes(bench, command)
    finally:
        done.set()
        watcher.join()
    return memory, sizes[0]


def measure(bench: Bench) -> list[Row]:
    program = bench.tiny_calls("plain")
    rows = measure_cost(bench, program)
    fewer, more = bench.sizes.long_runs
    short_memory, short_disk = peaks(bench, program, fewer)
    memory, disk = peaks(bench, program, more)
    return [
        *rows,
        at_most(f"Peak memory with `--last {WINDOW}`, {more:,} against {fewer:,} calls", memory / short_memory, 1.1,
                "times", f"{memory:.1f} MB and {short_memory:.1f} MB"),
        at_most(f"Peak disk use against the window, {fewer:,} calls", short_disk / WINDOW_BYTES, 3, "times"),
        at_most(f"The same, {more:,} calls", disk / WINDOW_BYTES, 3, "times"),
        at_most("The finished trace against the window", bench.bytes_in("trace") / WINDOW_BYTES, 1, "times"),
    ]
