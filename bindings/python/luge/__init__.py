"""Phases and events for the tracer Luge, and `open` to read a trace.

    with luge.Tracer("run.trace"), luge.phase("load"):
        ...

Events go to `luge record` if the program runs under it, and to every open Tracer. Everything is thread-safe.
"""

import os
from typing import TYPE_CHECKING

from ._control import Kinds, Scope, Tracer, is_recording, kinds, pause, paused, resume, set_kinds
from ._decorator import traced
from ._errors import ClosedError, LimitError, LugeError, NotStartedError, OutputError, RecorderError, TraceError
from ._events import EventType, FlowStep, Pointer, Range, UInt, annotate, flow
from ._luge import Phase, counter, custom_event, mark, name_thread, phase, snapshot

if TYPE_CHECKING:
    from ._reading import Choice, Trace


def open(path: "str | os.PathLike[str]" = "luge.trace", **filters: "Choice") -> "Trace":
    """Opens a trace for reading. Raises a TraceError if there is none.

    Keywords are filters for all questions about it, as in `where="uri=/api/*"`.
    """
    from ._reading import Trace  # a program that only marks its phases need not load it
    return Trace(path, **filters)


# `open` is left out, so that `from luge import *` does not hide the builtin.
__all__ = [
    "ClosedError", "EventType", "FlowStep", "Kinds", "LimitError", "LugeError", "NotStartedError", "OutputError",
    "Phase", "Pointer", "Range", "RecorderError", "Scope", "TraceError", "Tracer", "UInt",
    "annotate", "counter", "custom_event", "flow", "is_recording", "kinds", "mark", "name_thread", "pause", "paused",
    "phase", "resume", "set_kinds", "snapshot", "traced",
]
