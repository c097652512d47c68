"""Makes a region of each Python call, for as long as a profile is open."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterable
from types import CodeType, FrameType
from typing import Any

import luge
from luge._groups import group_phase

from . import _config, _session
from ._config import Choice

__all__ = ["Config", "FakeProfiler", "Profiler", "config", "noprofile", "profile"]

config = Config = _config.Config()


class _Thread(threading.local):
    def __init__(self) -> None:
        self.calls: list[tuple[FrameType, bool, luge.Phase]] = []  # True for a builtin that the frame calls
        self.hidden_below: FrameType | None = None
        self.pauses = 0
        self.profiles = 0
        self.is_profiled = False
        self.other_function: Any = None


_thread = _Thread()
_lock = threading.RLock()
_profiled_threads = 0  # those in which a profile is open; the threads that they start are profiled too
_other_thread_function: Any = None
_choices: dict[tuple[str, str], Choice] = {}  # the configuration is read anew for each outermost profile


def _enter(frame: FrameType, builtin: Any) -> None:
    key = frame.f_code.co_name if builtin is None else builtin.__name__, frame.f_code.co_filename
    if (choice := _choices.get(key)) is None:
        choice = _choices[key] = config.choose(*key)
    if choice is Choice.SKIP_WITH_CALLEES and builtin is None:
        _thread.hidden_below = frame
    elif choice is Choice.RECORD:
        phase = group_phase(_session.GROUP, config.label(frame) if builtin is None else key[0])
        phase.start()
        _thread.calls.append((frame, builtin is not None, phase))
        if config.annotate_trace:
            luge.annotate("file", key[1])
            luge.annotate("line", frame.f_lineno)


def _leave_all() -> None:
    _thread.hidden_below = None
    while _thread.calls:
        _thread.calls.pop()[2].stop()


def _on_event(frame: FrameType, event: str, argument: Any) -> None:
    thread = _thread
    if _profiled_threads == 0:
        _leave_all()
        sys.setprofile(_other_thread_function)
    elif event in ("call", "c_call"):
        if thread.pauses == 0 and thread.hidden_below is None and (event == "call" or config.trace_c):
            _enter(frame, argument if event == "c_call" else None)
    elif event == "return" and frame is thread.hidden_below:
        thread.hidden_below = None
    elif thread.calls and thread.calls[-1][:2] == (frame, event != "return"):
        thread.calls.pop()[2].stop()


def _start() -> None:
    global _profiled_threads, _other_thread_function
    with _lock:
        _profiled_threads += 1
        if _profiled_threads == 1:
            _choices.clear()
            _other_thread_function = threading.getprofile()
            threading.setprofile(_on_event)
    _thread.other_function = sys.getprofile()
    sys.setprofile(_on_event)


def _stop() -> None:
    global _profiled_threads
    sys.setprofile(_thread.other_function)
    if _thread.other_function is not _on_event:
        _leave_all()
    with _lock:
        _profiled_threads -= 1
        if _profiled_threads == 0:
            threading.setprofile(_other_thread_function)


class Profiler(contextlib.ContextDecorator):
    """For a `with` block, as a decorator, or from `start` to `stop`. Profiles nest."""

    _condition: Callable[[], object] = staticmethod(lambda: True)

    def __init__(self, **options: object) -> None:
        pass

    @staticmethod
    def condition(functor: Callable[[], object]) -> None:
        """Profiles start only while this returns True."""
        Profiler._condition = staticmethod(functor)

    @staticmethod
    def is_enabled() -> bool:
        try:
            return Profiler._condition() is True
        except Exception:
            return False

    def start(self) -> int:
        """Returns how many profiles are open on this thread."""
        _thread.profiles += 1
        if _thread.profiles == 1 and self.is_enabled() and not _session.is_finalized():
            _session.begin()
            _thread.is_profiled = not _has_all_calls()
            if _thread.is_profiled:
                _start()
        return _thread.profiles

    def stop(self) -> int:
        _thread.profiles = max(_thread.profiles - 1, 0)
        if _thread.profiles == 0 and _thread.is_profiled:
            _thread.is_profiled = False
            _stop()
        return _thread.profiles

    def __enter__(self) -> None:
        self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def run(self, cmd: str | Iterable[str]) -> "Profiler":
        names = vars(sys.modules["__main__"])
        return self.runctx(cmd if isinstance(cmd, str) else " ".join(cmd), names, names)

    def runctx(self, cmd: str | CodeType, globals: dict[str, Any], locals: dict[str, Any] | None) -> "Profiler":
        with self:
            exec(cmd, globals, locals)
        return self

    def runcall(self, func: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
        with self:
            return func(*arguments, **named)


def _has_all_calls() -> bool:
    """Whether `luge record --kinds python` records them already."""
    return _session.is_recorded() and luge.Kinds.PYTHON in luge.kinds()


class FakeProfiler(contextlib.ContextDecorator):
    """Leaves the calls in a `with` block or a function out of a profile."""

    def __init__(self, *arguments: object, **options: object) -> None:
        pass

    @staticmethod
    def condition(functor: Callable[[], object]) -> None:
        pass

    @staticmethod
    def is_enabled() -> bool:
        return False

    def __enter__(self) -> None:
        _thread.pauses += 1

    def __exit__(self, *exception: object) -> None:
        _thread.pauses -= 1


profile = Profiler
noprofile = FakeProfiler
