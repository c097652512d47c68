"""What the tests of GPUs share: the CUDA toolkit, and reading and judging the operations in a trace."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from unittest import SkipTest

from linking import PROGRAMS
from luge_command import Json, Luge
from running import output_of

SOURCES = PROGRAMS / "gpu"
TOLERANCE = 0.05
CLOCK_SLACK_NS = 200_000


def nvcc() -> Path:
    places = [f"{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/bin", os.environ["PATH"]]
    found = shutil.which("nvcc", path=":".join(places))
    if found is None:
        raise SkipTest("nvcc is not installed; CUDA_HOME can name its toolkit")
    return Path(found).resolve()


def build_cuda_program(folder: Path, runtime: str) -> Path:
    """The runtime is `static` or `shared`."""
    output_of([nvcc(), "-O2", "-cudart", runtime, SOURCES / "timed.cu", "-o", runtime,
               "-Xlinker", f"-rpath,{nvcc().parents[1]}/lib64"], folder)
    return folder / runtime


def gpu_calls(luge: Luge) -> tuple[list[Json], list[Json]]:
    """The calls of the host, and the operations of the devices."""
    rows = [row for row in luge.ask("calls", "--kinds", "gpu", "--limit", "0")["rows"] if row["role"] == "call"]
    return [row for row in rows if row["tid"] is not None], [row for row in rows if row["tid"] is None]


def launches(calls: list[Json]) -> dict[int, Json]:
    return {call["args"]["correlation"]: call for call in calls if "correlation" in call["args"]}


def end_of(row: Json) -> int:
    return int(row["start_ns"] + row["duration_ns"])


def queues(luge: Luge) -> list[str]:
    return [queue["name"] for process in luge.ask("info")["processes"] for queue in process["queues"]]


def gaps(luge: Luge) -> list[str]:
    return [gap["what"] for gap in luge.ask("info")["gaps"]]


def compare(luge: Luge, claims: str) -> Iterator[tuple[bool, str]]:
    """Judges the trace by the program's lines of a name, a count and perhaps nanoseconds, between tabs."""
    calls, operations = gpu_calls(luge)
    timed_names = set()
    for line in claims.splitlines():
        name, count, ns = line.split("\t")
        durations = [row["duration_ns"] for row in operations if row["name"] == name]
        yield len(durations) == int(count), f"{name}: {len(durations)} in the trace, {count} launched"
        if ns:
            timed_names.add(name)
            difference = sum(durations) / int(ns) - 1
            yield abs(difference) <= TOLERANCE, (
                f"{name}: {sum(durations) / 1e6:.3f} ms in the trace, {int(ns) / 1e6:.3f} ms by events "
                f"({difference:+.2%})")
    by_correlation = launches(calls)
    linked = [row for row in operations if (call := by_correlation.get(row["args"]["correlation"]))
              and call["start_ns"] <= row["start_ns"]]
    yield len(linked) == len(operations) > 0, f"{len(linked)} of {len(operations)} operations follow their launch"

    # The program waits for each timed kernel, so a clock that runs ahead shows here.
    waits = [call for call in calls if call["name"].startswith(("cudaEventSynchronize", "clWaitForEvents"))]
    timed = [row for row in operations if row["name"] in timed_names]
    in_time = sum(end_of(row) <= end_of(wait) + CLOCK_SLACK_NS for row, wait in zip(timed, waits))
    yield in_time == len(timed), f"{in_time} of {len(timed)} timed kernels end before the wait for them does"
    missing = gaps(luge)
    yield not missing, "; ".join(missing) or "nothing is missing"
