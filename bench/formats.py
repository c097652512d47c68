"""The speed of the Perfetto export, and the memory of every export and import."""

import subprocess
import time
from collections.abc import Sequence

from measuring import Bench, Word
from reading import peak_megabytes
from report import Row, at_least, at_most

EXPORTS = ["perfetto", "chrome", "folded", "flamegraph", "pprof", "sqlite", "rocprof", "otf", "otf2", "xray"]
IMPORTS = ["otf", "otf2", "xray"]


def seconds_to_file(bench: Bench, command: Sequence[Word]) -> float:
    bench.remove("exported")
    with open(bench.folder / "exported", "wb") as file:
        start = time.perf_counter()
        subprocess.run(command, cwd=bench.folder, stdout=file, check=True)
        return time.perf_counter() - start


def measure_speed(bench: Bench) -> list[Row]:
    calls = bench.sizes.calls // 4  # uftrace writes 130 bytes for each
    bench.output([*bench.recording("--all"), bench.tiny_calls("plain"), str(calls), "1"])
    profiled = bench.tiny_calls("profiled", "gcc", "-pg")
    bench.output(["uftrace", "record", "--no-libcall", "--no-event", "-d", "peer", profiled, str(calls), "1"])
    seconds = bench.medians({
        "luge": lambda: seconds_to_file(bench, [bench.luge, "export", "trace", "--format=perfetto", "--limit=0"]),
        "uftrace": lambda: seconds_to_file(bench, ["uftrace", "dump", "--chrome", "--no-pager", "-d", "peer"]),
    })
    return [at_least(f"Speed of the Perfetto export against `uftrace dump --chrome`, {calls:,} calls",
                     seconds["uftrace"] / seconds["luge"], 10, "times",
                     f"{seconds['luge']:.3f} s and {seconds['uftrace']:.2f} s")]


def measure_streaming(bench: Bench) -> list[Row]:
    program = bench.tiny_calls("plain")
    fewer = bench.sizes.calls // 20
    peaks: dict[str, list[float]] = {}
    for calls in fewer, 10 * fewer:
        bench.output([*bench.recording("--all"), program, str(calls), "1"])
        # A reader holds a block for each core. A recording's largest block is a matter of chance, which favours
        # the shorter one, and an import's blocks are all of one size.
        bench.output([bench.luge, "export", "trace", "-o", "exported.xray"])
        bench.output([bench.luge, "import", "exported.xray", "-o", "trace"])
        for name in EXPORTS:
            path = f"exported.{name}"
            peaks.setdefault(f"`export --format {name}`", []).append(
                peak_megabytes(bench, [bench.luge, "export", "trace", "--format", name, "--limit=0", "-o", path]))
            if name in IMPORTS:
                peaks.setdefault(f"`import` of that `{name}`", []).append(
                    peak_megabytes(bench, [bench.luge, "import", path, "-o", "imported"]))
            bench.remove("exported*")
    rows = [at_most(f"Peak memory of {what}, {10 * fewer:,} calls against {fewer:,}", long / short, 1.1, "times",
                    f"{long:.1f} MB and {short:.1f} MB") for what, (short, long) in peaks.items()]

    calls = bench.sizes.long_runs[0]
    bench.output([*bench.recording("--all"), program, str(calls), "1"])
    peak = peak_megabytes(bench, [bench.luge, "export", "trace", "--format=perfetto", "--limit=0", "-o", "/dev/null"])
    return [*rows, at_most(f"Peak memory of the Perfetto export of a recording, {calls:,} calls", peak, 256, "MB")]
