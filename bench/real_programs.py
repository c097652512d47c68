"""Runs real programs untraced, traced by default and traced with --all, and compares what they do.

Prints a Markdown table, and fails if an output or a status differs or a trace is incomplete.
"""

import argparse
import contextlib
import hashlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from measuring import ROOT, Bench, Word, add_luge_option, find_luge
from real_workloads import PROGRAMS, Workload, wait_until
from report import machine, markdown_table

TIME_LIMIT_S = 900
MODES: dict[str, list[str]] = {"default": [], "`--all`": ["--all"]}


@dataclass(frozen=True)
class Behaviour:
    status: int
    output: bytes
    files: list[bytes]  # digests
    seconds: float = field(compare=False)


def observe(bench: Bench, workload: Workload, prefix: Sequence[Word]) -> Behaviour:
    bench.remove(workload.products)
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        start = time.perf_counter()
        process = subprocess.Popen([*workload.launcher, *prefix, *workload.command], cwd=bench.folder,
                                   env=bench.environment, stdin=subprocess.DEVNULL, stdout=out, stderr=err,
                                   start_new_session=True)
        try:
            output = workload.client().encode()
            status = process.wait(TIME_LIMIT_S)
            if workload.daemons_client:
                output += workload.daemons_client().encode()
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
        seconds = time.perf_counter() - start
        for stream in out, err:
            stream.seek(0)
            output += stream.read()
    if workload.daemons_client and prefix:
        output = re.sub(rb"luge: still recording .*\n", b"", output)
        info: list[Word] = [bench.luge, "info", "--format", "json", "trace"]
        wait_until(lambda: bool(json.loads(bench.output(info))["complete"]))
    if workload.varying:
        output = re.sub(workload.varying, b"#", output)
    files = [hashlib.sha256(path.read_bytes()).digest() for path in sorted(bench.folder.glob(workload.products))]
    return Behaviour(status, output, files, seconds)


def verdict(bench: Bench, plain: Behaviour, traced: Behaviour) -> str:
    if traced.status != plain.status:
        return f"status {traced.status}, not {plain.status}"
    if traced != plain:
        return "different output"
    info = json.loads(bench.output([bench.luge, "info", "--format", "json", "trace"]))
    return "same" if info["complete"] and not info["lost_events"] else "incomplete trace"


def compare(bench: Bench, name: str) -> list[list[str]]:
    workload = PROGRAMS[name](bench)
    plain = observe(bench, workload, [])
    if plain.status != 0:
        raise RuntimeError(f"it fails untraced, with {plain.status}: {plain.output[-300:]!r}")
    observe(bench, workload, bench.recording())  # fills the plan cache
    rows = []
    for mode, options in MODES.items():
        traced = observe(bench, workload, bench.recording(*options))
        result = verdict(bench, plain, traced)
        if traced != plain:
            print(f"untraced: {plain.output[-1000:]!r}\ntraced: {traced.output[-1000:]!r}", file=sys.stderr)
        functions = bench.functions()
        slowdown = "fixed time" if workload.runs_for_fixed_time else f"{traced.seconds / plain.seconds:.1f}"
        rows.append([name, mode, f"{sum(row['calls'] for row in functions):,}", f"{len(functions):,}",
                     f"{plain.seconds:.1f} s", slowdown, result])
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/real-programs", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PROGRAM", help=f"of {', '.join(PROGRAMS)}")
    add_luge_option(parser)
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - set(PROGRAMS):
        parser.error(f"no workload for {', '.join(unknown)}: choose from {', '.join(PROGRAMS)}")

    luge = find_luge(options.luge)
    (ROOT / "build").mkdir(exist_ok=True)
    rows = []
    for name in options.names or PROGRAMS:
        print(f"Running: {name}", file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix="real-", dir=ROOT / "build") as folder:
            try:
                rows += compare(Bench(luge, Path(folder)), name)
            except (subprocess.SubprocessError, RuntimeError) as error:
                print(error, getattr(error, "stderr", None) or "", file=sys.stderr)
                rows.append([name, "", "", "", "", "", "failed to run"])
    print(markdown_table(["Program", "Mode", "Calls", "Functions", "Untraced", "Slowdown", "Behaviour"], rows))
    print(f"\n{machine()}")
    return 0 if all(row[-1] == "same" for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
