"""The speed and memory of `luge view`, its page and narrow queries, on sqlite3 with every call timed."""

import json
import statistics
import subprocess
import time

from measuring import ROOT, Bench, install
from reading import first_reading_seconds, long_run
from report import Row, at_most

WINDOWS = 40
INDEX = "trace/view.luge-index"


def index_seconds(bench: Bench) -> float:
    """From the start of the command until the index is saved."""
    bench.remove(INDEX)
    start = time.perf_counter()
    with subprocess.Popen([bench.luge, "view", "--no-open", "trace"], cwd=bench.folder,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not (bench.folder / INDEX).exists():
                if server.poll() is not None or time.perf_counter() - start > 600:
                    raise TimeoutError("luge view saved no index")
                time.sleep(0.01)
            return time.perf_counter() - start
        finally:
            server.terminate()


def window_queries(bench: Bench, seconds: float) -> list[Row]:
    """Whole commands, without an index, each on another millisecond of a run of that length."""
    starts = [round(seconds * 1000 * place / (WINDOWS + 1)) for place in range(1, WINDOWS + 1)]
    rows = []
    for query in ("stats", "tree", "calls"):
        times = []
        for start in starts:
            taken, result = bench.timed([bench.luge, query, "trace", f"--from={start}ms", f"--to={start + 1}ms"])
            if "sqlite3" not in result.stdout:
                raise RuntimeError(f"`{query}` found no call at {start} ms")
            times.append(taken * 1000)
        rows.append(at_most(f"`{query}` on a time range of 1 ms, 95th percentile of {WINDOWS}",
                            statistics.quantiles(times, n=20)[-1], 100, "ms",
                            f"median {statistics.median(times):.0f} ms"))
    return rows


def measure(bench: Bench) -> list[Row]:
    install("nodejs", "chromium")
    bench.output([ROOT / "scripts/install-viewer-tools"])
    length = bench.seconds([*bench.recording("--all"), *long_run(bench)])
    calls = sum(row["timed_calls"] for row in bench.functions())
    trace_bytes = bench.bytes_in("trace")
    windows = window_queries(bench, length)

    page = json.loads(bench.output(["node", ROOT / "viewer/tests/measure.js", "trace"], {"LUGE": str(bench.luge)}))
    seconds = bench.with_rounds(3).medians({
        "stats": lambda: first_reading_seconds(bench, "stats"),
        "index": lambda: index_seconds(bench),
    })
    index_bytes = bench.bytes_in(INDEX)
    viewports, tab = page["viewports_ms"], page["tab"]
    return [
        at_most(f"First picture of `view` without an index, {calls:,} calls", page["first_picture_s"], 2, "s"),
        at_most("Time to build the index, against `stats`", seconds["index"] / seconds["stats"], 2, "times",
                f"{seconds['index']:.1f} s and {seconds['stats']:.1f} s"),
        at_most("Size of the index, against the trace", index_bytes / trace_bytes, 0.5, "times",
                f"{index_bytes / 1e6:.0f} MB and {trace_bytes / 1e6:.0f} MB"),
        at_most(f"A viewport asked for and painted, 95th percentile of {len(viewports)}",
                statistics.quantiles(viewports, n=20)[-1], 100, "ms",
                f"median {statistics.median(viewports):.0f} ms"),
        at_most("Peak memory of the server", page["server"]["peak_mb"], 1000, "MB"),
        at_most("Peak memory of the browser's tab", tab["peak_mb"] - tab["files_mb"], 300, "MB",
                f"{tab['peak_mb']:.0f} MB with Chromium's own code, which all tabs share"),
        *windows,
    ]
