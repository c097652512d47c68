"""Regions and pauses. As in C, each function returns 0 or the number of an error."""

import contextlib
from collections.abc import Callable
from typing import Any

import luge
from luge._groups import group_phase

from . import _session

__all__ = [
    "Region", "pop_region", "push_region", "region", "start_thread_trace", "start_trace", "stop_thread_trace",
    "stop_trace",
]

_ERROR_INTERNAL = 4


def push_region(name: str) -> int:
    _session.begin()
    group_phase(_session.GROUP, name).start()
    return 0


def pop_region(name: str) -> int:
    try:
        group_phase(_session.GROUP, name).stop()
    except luge.NotStartedError:
        return _ERROR_INTERNAL
    return 0


def start_thread_trace() -> int:
    luge.resume(luge.Scope.THIS_THREAD)
    return 0


def stop_thread_trace() -> int:
    luge.pause(luge.Scope.THIS_THREAD)
    return 0


def start_trace() -> int:
    """For this thread, and for those that have recorded nothing yet."""
    luge.resume(luge.Scope.NEW_THREADS)
    return start_thread_trace()


def stop_trace() -> int:
    stop_thread_trace()
    luge.pause(luge.Scope.NEW_THREADS)
    return 0


class Region(contextlib.ContextDecorator):
    """For a `with` block, as a decorator, or from `start` to `stop`. The first two may recurse."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._is_started = False

    def start(self) -> None:
        if not self._is_started:
            self._is_started = True
            push_region(self._label)

    def stop(self) -> None:
        if self._is_started:
            self._is_started = False
            pop_region(self._label)

    def __enter__(self) -> None:
        push_region(self._label)

    def __exit__(self, *exception: object) -> None:
        pop_region(self._label)

    def runcall(self, func: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
        with self:
            return func(*arguments, **named)


region = Region
