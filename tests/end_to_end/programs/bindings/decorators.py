"""Decorates every sort of function. test_bindings.py has what it must record."""

import asyncio
import inspect
import warnings
from collections.abc import AsyncIterator, Generator

import luge
from raising import raises


@luge.traced
def fails() -> None:
    """Always."""
    raise KeyError


class Shape:
    @luge.traced
    def area(self, scale: int = 1) -> int:
        return 6 * scale

    @luge.phase("made")
    @classmethod
    def make(cls) -> "Shape":
        return cls()


@luge.phase("echo")
def echo() -> Generator[int, int, str]:
    yield (yield 0)
    return "done"


@luge.phase("nap")
async def nap(number: int) -> int:
    await asyncio.sleep(0)
    luge.mark("tick")
    await asyncio.sleep(0)
    return number


async def naps() -> list[int]:
    return list(await asyncio.gather(nap(1), nap(2)))


async def stream() -> AsyncIterator[int]:
    yield 1


assert (fails.__name__, fails.__doc__) == ("fails", "Always.")
assert inspect.isgeneratorfunction(echo) and inspect.iscoroutinefunction(nap)
for refused in stream, Shape:
    with raises(TypeError):
        luge.traced(refused)

with luge.Tracer("decorators.trace"):
    with raises(KeyError):
        fails()
    assert Shape.make().area(scale=2) == 12

    talk = echo()
    assert next(talk) == 0
    luge.mark("between")
    assert talk.send(5) == 5
    try:
        next(talk)
    except StopIteration as stop:
        assert stop.value == "done"
    abandoned = echo()
    next(abandoned)
    abandoned.close()

    assert asyncio.run(naps()) == [1, 2]

with luge.Tracer("crowded.trace"), warnings.catch_warnings(record=True) as warned:
    crowd = [echo() for _ in range(70_000)]
    assert all(next(one) == 0 for one in crowd)
    assert "too many ranges" in str(warned[0].message)
    crowd.clear()
