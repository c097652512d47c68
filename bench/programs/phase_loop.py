"""Usage: phase_loop.py PHASES. Runs that many phases under a tracer, and prints the nanoseconds that they took."""

import sys
import time

import luge


def loop(count: int) -> int:
    start = time.perf_counter_ns()
    for _ in range(count):
        with luge.phase("step"):
            pass
    return time.perf_counter_ns() - start


with luge.Tracer("trace"):
    print(loop(int(sys.argv[1])))
