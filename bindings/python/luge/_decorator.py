"""Phases as decorators.

A generator or a coroutine is suspended while others run on its thread, so it becomes a range: from its first step
to its end.
"""

import contextlib
import functools
import inspect
import warnings
from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast

from . import _luge
from ._errors import LimitError
from ._events import Range

Function = TypeVar("Function", bound=Callable[..., Any])


def traced(function: Function) -> Function:
    """Makes each call a phase, with the function's qualified name."""
    name = getattr(function, "__qualname__", None)
    if name is None:
        raise TypeError(f"{function!r} has no name; use luge.phase(name) as the decorator")
    return decorate(_luge.phase(name), function)


def decorate(phase: _luge.Phase, function: Function) -> Function:
    if isinstance(function, (classmethod, staticmethod)):
        return cast(Function, type(function)(decorate(phase, function.__func__)))
    if not callable(function) or isinstance(function, type):
        raise TypeError(f"a phase decorates a function, not {function!r}")
    if inspect.isasyncgenfunction(function):
        raise TypeError("a phase cannot decorate an asynchronous generator; use `with luge.Range(name):` inside it")

    def call(*arguments: Any, **named: Any) -> Any:
        with phase:
            return function(*arguments, **named)

    def generate(*arguments: Any, **named: Any) -> Generator[Any, Any, Any]:
        with _range_if_possible(phase):
            return (yield from function(*arguments, **named))

    async def wait(*arguments: Any, **named: Any) -> Any:
        with _range_if_possible(phase):
            return await function(*arguments, **named)

    wrapper: Callable[..., Any] = call
    if inspect.iscoroutinefunction(function):
        wrapper = wait
    elif inspect.isgeneratorfunction(function):
        wrapper = generate
    return cast(Function, functools.wraps(function)(wrapper))


def _range_if_possible(phase: _luge.Phase) -> contextlib.AbstractContextManager[object]:
    """A program with very many tasks must not fail for being traced."""
    try:
        return Range(phase)
    except LimitError:
        warnings.warn(f"too many ranges are open, so runs of {phase.name!r} are not recorded", RuntimeWarning)
        return contextlib.nullcontext()
