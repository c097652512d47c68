"""Phases and events for the tracer Luge.

    with luge.Tracer("run.trace"), luge.phase("load"):
        ...

Events go to `luge record` if the program runs under it, and to every open Tracer. Everything is thread-safe.
"""

from ._control import Kinds, Scope, Tracer, is_recording, kinds, pause, paused, resume, set_kinds
from ._decorator import traced
from ._errors import ClosedError, LimitError, LugeError, NotStartedError, OutputError, RecorderError
from ._events import EventType, FlowStep, Pointer, Range, UInt, annotate, flow
from ._luge import Phase, counter, custom_event, mark, name_thread, phase, snapshot

__all__ = [
    "ClosedError", "EventType", "FlowStep", "Kinds", "LimitError", "LugeError", "NotStartedError", "OutputError",
    "Phase", "Pointer", "Range", "RecorderError", "Scope", "Tracer", "UInt",
    "annotate", "counter", "custom_event", "flow", "is_recording", "kinds", "mark", "name_thread", "pause", "paused",
    "phase", "resume", "set_kinds", "snapshot", "traced",
]
