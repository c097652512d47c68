"""Prints the nanoseconds of one empty Python call of some sort. Usage: python_calls.py SORT COUNT [cprofile]"""

import cProfile
import sys
import time
from collections import deque
from collections.abc import Iterator


def empty(_: int) -> None:
    pass


def from_python(count: int) -> None:
    for index in range(count):
        empty(index)


def from_c(count: int) -> None:
    deque(map(empty, range(count)), maxlen=0)


def numbers(count: int) -> Iterator[int]:
    for index in range(count):
        yield index


def resumed(count: int) -> None:
    for _ in numbers(count):
        pass


def main() -> None:
    loop, count = {"from_python": from_python, "from_c": from_c, "resumed": resumed}[sys.argv[1]], int(sys.argv[2])
    if sys.argv[3:] == ["cprofile"]:
        cProfile.Profile().enable()
    start = time.perf_counter_ns()
    loop(count)
    print((time.perf_counter_ns() - start) / count)


main()
