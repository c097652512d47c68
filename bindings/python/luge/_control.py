"""What is recorded, when, and where to."""

import contextlib
import enum
import os
import threading
from collections import Counter
from collections.abc import Iterator

from . import _luge
from ._errors import ClosedError


class Kinds(enum.Flag):
    """A set of kinds of events."""

    NONE = 0
    FUNCTION = 0x001
    LIBRARY = 0x002
    PHASE = 0x004  # with ranges, marks, flows and annotations
    CUSTOM = 0x008
    TYPED = 0x010
    SCHED = 0x020
    COUNTER = 0x040
    MPI = 0x080
    OPENMP = 0x100
    GPU = 0x200
    PYTHON = 0x400
    ALL = 0x7FF

    @classmethod
    def parse(cls, text: str) -> "Kinds":
        """Reads a list as --kinds takes it: "phase,counter", "all" or "none"."""
        return cls(_luge.parse_kinds(text))


def kinds() -> Kinds:
    """The chosen kinds, paused or not."""
    return Kinds(_luge.kinds())


def set_kinds(chosen: Kinds) -> None:
    _luge.set_kinds(Kinds(chosen).value)


def is_recording(any_of: Kinds = Kinds.ALL) -> bool:
    """Whether an event of any of these kinds would be recorded now on this thread."""
    return _luge.is_recording(Kinds(any_of).value)


class Scope(enum.Enum):
    """What a pause applies to. A thread records unless one of these applies to it."""

    PROCESS = 1
    THIS_THREAD = 2
    NEW_THREADS = 3  # a thread that has recorded nothing yet starts as if it had paused itself


def pause(scope: Scope = Scope.PROCESS) -> None:
    """These pauses do not nest. What is open stays open, and its end is recorded."""
    _luge.pause(Scope(scope).value)


def resume(scope: Scope = Scope.PROCESS) -> None:
    _luge.resume(Scope(scope).value)


_open_pauses: Counter[Scope | int] = Counter()  # by scope, or by thread
_pauses_lock = threading.RLock()


@contextlib.contextmanager
def paused(scope: Scope = Scope.PROCESS) -> Iterator[None]:
    """Pauses for a `with` block. These nest: the last one of a scope to end resumes."""
    key: Scope | int = threading.get_ident() if Scope(scope) is Scope.THIS_THREAD else Scope(scope)
    with _pauses_lock:
        pause(scope)
        _open_pauses[key] += 1
    try:
        yield
    finally:
        with _pauses_lock:
            _open_pauses[key] -= 1
            if _open_pauses[key] == 0:
                del _open_pauses[key]
                resume(scope)


class Tracer:
    """Records the whole process's phases and events into a trace, without `luge record`.

    It opens at once. The path takes the placeholders of `luge record -o`.
    """

    def __init__(self, path: str | bytes | os.PathLike[str]) -> None:
        self._id = _luge.open_tracer(path)
        self._is_open = True

    @property
    def is_open(self) -> bool:
        return self._is_open

    def close(self) -> None:
        """Returns when the trace is complete. The end of the process closes all tracers."""
        self._is_open = False
        _luge.close_tracer(self._id)

    def __enter__(self) -> "Tracer":
        if not self._is_open:
            raise ClosedError("the tracer is closed")
        return self

    def __exit__(self, *exception: object) -> None:
        if self._is_open:
            self.close()
