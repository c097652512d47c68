"""The slowdown of a whole command, measured so that the machine's noise cannot decide it."""

import math
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from measuring import Bench, Word


@dataclass(frozen=True)
class Run:
    wall_s: float
    cpu_s: float  # of the program and its children, without the tool that runs them
    error: str


def cpu_clock_of(pid: int) -> int:
    """As clock_getcpuclockid() gives it."""
    return ~pid << 3 | 2


def run(bench: Bench, command: Sequence[Word], tool: Sequence[Word] = (), is_in_tool: bool = False) -> Run:
    """`is_in_tool` is for a tool that runs the program in its own process."""
    with open(bench.folder / "error.log", "w+") as error:
        start = time.perf_counter()
        with subprocess.Popen([*tool, *command], cwd=bench.folder, env=bench.environment, stdin=subprocess.DEVNULL,
                              stdout=subprocess.DEVNULL, stderr=error) as child:
            os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
            wall_s = time.perf_counter() - start
            tools_s = time.clock_gettime(cpu_clock_of(child.pid)) if tool and not is_in_tool else 0
            _, status, usage = os.wait4(child.pid, 0)
        error.seek(0)
        if status != 0:
            raise subprocess.CalledProcessError(status, child.args, stderr=error.read())
        return Run(wall_s, usage.ru_utime + usage.ru_stime - tools_s, error.read())


def interval(values: Sequence[float]) -> tuple[float, float]:
    """The two values between which the true median lies 19 times out of 20; or the range, if there are too few."""
    def chance_below(rank: int) -> float:
        return sum(math.comb(len(values), count) for count in range(rank + 1)) / (1 << len(values))

    rank = max((rank for rank in range(len(values)) if chance_below(rank) <= 0.025), default=0)
    return sorted(values)[rank], sorted(values)[-1 - rank]


@dataclass(frozen=True)
class Slowdown:
    untraced_s: float
    wall_ratios: list[float]
    cpu_ratios: list[float]
    errors: list[str]

    @property
    def median(self) -> float:
        return statistics.median(self.wall_ratios)

    def details(self) -> str:
        low, high = interval(self.wall_ratios)
        return (f"{low:.2f} to {high:.2f}; its own CPU time {statistics.median(self.cpu_ratios):.2f} times; "
                f"{self.untraced_s:.2f} s untraced")


def measure_slowdown(bench: Bench, command: Sequence[Word], tool: Callable[[], Sequence[Word]],
                     is_in_tool: bool = False) -> Slowdown:
    """Each traced run is set against the untraced ones before and after it, which cancels the machine's drift."""
    plain, traced = [run(bench, command)], []
    for _ in range(bench.sizes.pairs):
        traced.append(run(bench, command, tool(), is_in_tool))
        plain.append(run(bench, command))
    triples = list(zip(plain, traced, plain[1:]))
    return Slowdown(statistics.median(each.wall_s for each in plain),
                    [2 * each.wall_s / (before.wall_s + after.wall_s) for before, each, after in triples],
                    [2 * each.cpu_s / (before.cpu_s + after.cpu_s) for before, each, after in triples],
                    [each.error for each in traced])
