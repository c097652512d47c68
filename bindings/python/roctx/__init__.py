"""ROCTx's Python interface, served by Luge.

    roctx.rangePush("load")
    ...
    roctx.rangePop()
"""

import contextlib
import itertools
import threading
from collections.abc import Callable

import luge
from luge._groups import group_phase

from . import context_decorators

__all__ = [
    "context_decorators", "getThreadId", "mark", "nameHipDevice", "nameOsThread", "profilerPause", "profilerResume",
    "rangePop", "rangePush", "rangeStart", "rangeStop",
]

_GROUP = "roctx"
_REFUSED = -1


class _Thread(threading.local):
    def __init__(self) -> None:
        self.pushed: list[luge.Phase] = []


_thread = _Thread()
_range_ids = itertools.count(1)
_ranges: dict[int, luge.Range] = {}


def mark(msg: str | None) -> None:
    if msg is not None:
        group_phase(_GROUP, msg)._mark()


def rangePush(msg: str) -> int:
    """Opens a range on this thread, and returns its level, from 0."""
    phase = group_phase(_GROUP, msg)
    phase.start()
    _thread.pushed.append(phase)
    return len(_thread.pushed) - 1


def rangePop() -> int:
    """Closes this thread's innermost range. Returns its level, or -1 if there is none."""
    if not _thread.pushed:
        return _REFUSED
    _thread.pushed.pop().stop()
    return len(_thread.pushed)


def rangeStart(msg: str | None) -> int | None:
    """Opens a range that any thread may stop, and returns its id."""
    if msg is None:
        return None
    id = next(_range_ids)
    with contextlib.suppress(luge.LimitError):  # ROCTx has no limit, and no way to fail
        _ranges[id] = luge.Range(group_phase(_GROUP, msg))
    return id


def rangeStop(id: int | None = 0) -> None:
    if (started := _ranges.pop(id or 0, None)) is not None:
        started.stop()


def getThreadId() -> int:
    return threading.get_native_id()


def _control(action: Callable[[luge.Scope], None], tid: int) -> int:
    if tid not in (0, getThreadId()):
        return _REFUSED
    action(luge.Scope.PROCESS if tid == 0 else luge.Scope.THIS_THREAD)
    return 0


def profilerPause(tid: int = 0) -> int:
    """Pauses the process, or with its own id the calling thread. Returns 0, or -1 for another thread."""
    return _control(luge.pause, tid)


def profilerResume(tid: int = 0) -> int:
    return _control(luge.resume, tid)


def nameOsThread(name: str) -> int:
    luge.name_thread(name)
    return 0


def nameHipDevice(name: str, device_id: int = 0) -> int:
    """Only threads have names in a trace, so this becomes a mark."""
    mark(f"device {device_id} is {name}")
    return 0
