"""What the measurements share: sizes, a scratch folder, timed commands, and taking turns."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
WORKLOADS = ROOT / "bench/workloads"

Word = str | Path


@dataclass(frozen=True)
class Sizes:
    rounds: int
    pairs: int  # of a traced and an untraced run of a whole command
    calls: int
    long_runs: tuple[int, int]  # calls, for comparing memory


FULL = Sizes(rounds=7, pairs=15, calls=20_000_000, long_runs=(100_000_000, 1_000_000_000))
QUICK = Sizes(rounds=1, pairs=1, calls=500_000, long_runs=(1_000_000, 10_000_000))


def install(*packages: str) -> None:
    subprocess.run([ROOT / "scripts/install-packages", *packages], check=True)


def add_luge_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--luge", type=Path, help="use this program, and do not build one")


def find_luge(chosen: Path | None) -> Path:
    if chosen is None:
        subprocess.run([ROOT / "scripts/build"], stdout=sys.stderr, check=True)
    return (chosen or ROOT / "build/bin/luge").resolve()


@dataclass(frozen=True)
class Bench:
    luge: Path
    folder: Path
    sizes: Sizes = FULL

    @property
    def environment(self) -> dict[str, str]:
        """Has a plan cache that starts empty."""
        return {**os.environ, "XDG_CACHE_HOME": str(self.folder / "cache")}

    def timed(self, command: Sequence[Word],
              env: Mapping[str, str] = {}) -> tuple[float, subprocess.CompletedProcess[str]]:
        start = time.perf_counter()
        result = subprocess.run(command, cwd=self.folder, env={**self.environment, **env}, check=True,
                                stdin=subprocess.DEVNULL, capture_output=True, text=True)
        return time.perf_counter() - start, result

    def output(self, command: Sequence[Word], env: Mapping[str, str] = {}) -> str:
        return self.timed(command, env)[1].stdout

    def seconds(self, command: Sequence[Word]) -> float:
        return self.timed(command)[0]

    def recording(self, *options: str) -> list[Word]:
        """The start of a command that records into `trace`. Removes the last trace, so that is not timed."""
        self.remove("trace")
        return [self.luge, "record", "-q", "-o", "trace", *options, "--"]

    def functions(self) -> list[dict[str, Any]]:
        """The rows of `luge stats` for the last recording."""
        rows = json.loads(self.output([self.luge, "stats", "--format", "json", "trace"]))["rows"]
        return [row for row in rows if row["kind"] == "function"]

    def bytes_in(self, pattern: str) -> int:
        """The size of the files that match, and of those in the folders that match."""
        paths = [*self.folder.glob(pattern), *self.folder.glob(f"{pattern}/*")]
        return sum(path.stat().st_size for path in paths if path.is_file())

    def remove(self, pattern: str) -> None:
        for path in self.folder.glob(pattern):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def tiny_calls(self, name: str, compiler: str = "gcc", *flags: str) -> Path:
        """Builds the program that calls a tiny function."""
        self.output([compiler, "-O2", "-pthread", *flags, ROOT / "bench/programs/tiny_calls.c", "-o", name])
        return self.folder / name

    def with_rounds(self, most: int) -> "Bench":
        """For turns that take long."""
        return replace(self, sizes=replace(self.sizes, rounds=min(self.sizes.rounds, most),
                                           pairs=min(self.sizes.pairs, most)))

    def ratios(self, base: Callable[[], float], other: Callable[[], float]) -> tuple[float, list[float]]:
        """The median of `base`, and each turn of `other` against the turns of `base` before and after it.

        That cancels the drift of a shared machine's speed.
        """
        bases, ratios = [base()], []
        for _ in range(self.sizes.rounds):
            value = other()
            bases.append(base())
            ratios.append(value / statistics.mean(bases[-2:]))
        return statistics.median(bases), ratios

    def medians(self, contestants: Mapping[str, Callable[[], float]]) -> dict[str, float]:
        """Lets the contestants take turns, so that a change in the machine's speed hits them all."""
        results: dict[str, list[float]] = {name: [] for name in contestants}
        for _ in range(self.sizes.rounds):
            for name, measure in contestants.items():
                results[name].append(measure())
        return {name: statistics.median(values) for name, values in results.items()}
