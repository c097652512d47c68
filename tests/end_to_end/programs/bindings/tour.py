"""Usage: tour.py unrecorded|tracer|recorded. test_bindings.py has what it must record."""

import contextlib
import sys
import threading
from pathlib import Path
from typing import Any

import luge
from luge import Kinds
from raising import raises

SLED = "größe 🛷"


@luge.phase("descend")
def descend(levels: int) -> None:
    if levels == 1:
        raise ArithmeticError
    descend(levels - 1)


def phases() -> None:
    with luge.phase("outer"):
        luge.annotate("count", -3)
        luge.annotate("ratio", 0.5)
        luge.annotate("label", SLED)
        luge.annotate("empty", "")
        luge.annotate("raw", bytearray([0, 255]))
        inner = luge.phase("inner")
        for _ in range(3):
            inner.start()
            inner.stop()
        with raises(ArithmeticError):
            descend(3)


def assist(handover: luge.Range) -> None:
    luge.name_thread("helper")
    luge.flow("job", 7, luge.FlowStep.STEP)
    luge.flow("job", 7, luge.FlowStep.END)
    handover.stop()


def events() -> None:
    with luge.Range("handover") as handover:
        luge.flow("job", 7, luge.FlowStep.START)
        helper = threading.Thread(target=assist, args=[handover])
        helper.start()
        helper.join()
        with raises(luge.NotStartedError):
            handover.stop()
    luge.mark(SLED)
    luge.counter("depth", 2.5)
    luge.custom_event("packet", memoryview(b"\xde\xad\0"))
    request = luge.EventType(
        "request", {"id": int, "size": luge.UInt, "share": float, "path": str, "digest": bytes, "at": luge.Pointer})
    request.record(-7, 2**64 - 1, 0.25, SLED, at=0xbeef, digest=b"\1\2")


def control(records: bool) -> None:
    for scope in luge.Scope.PROCESS, luge.Scope.THIS_THREAD:
        with luge.paused(scope):
            with luge.paused(scope):
                pass
            assert not luge.is_recording()
            luge.mark("hidden")
    luge.pause()
    luge.mark("hidden")
    luge.resume()
    luge.mark("resumed")

    before = luge.kinds()
    assert all(Kinds.parse(name.lower()) == kind for name, kind in Kinds.__members__.items())
    luge.set_kinds(~Kinds.COUNTER)
    assert Kinds.PHASE in luge.kinds() and Kinds.COUNTER not in luge.kinds()
    assert luge.is_recording(Kinds.PHASE) == records and not luge.is_recording(Kinds.COUNTER)
    luge.counter("unchosen", 1)
    luge.mark("chosen")
    luge.set_kinds(before)

    with contextlib.nullcontext() if records else raises(luge.ClosedError):
        luge.snapshot(Path("early.trace"))
    luge.mark("late")


def misuse() -> None:
    one = luge.EventType("one", {"id": int})
    mistakes: list[tuple[type[Exception], Any, list[object]]] = [
        (luge.NotStartedError, luge.phase("never started").stop, []),
        (TypeError, luge.phase, [None]),
        (TypeError, luge.phase, [[]]),
        (TypeError, luge.Phase, []),
        (TypeError, luge.mark, [b"bytes"]),
        (ValueError, luge.mark, ["cut\0short"]),
        (TypeError, luge.counter, ["depth", "deep"]),
        (TypeError, luge.annotate, ["key", None]),
        (OverflowError, luge.annotate, ["key", 2**64]),
        (OverflowError, luge.flow, ["job", -1, luge.FlowStep.END]),
        (TypeError, luge.custom_event, ["packet", 3]),
        (TypeError, luge.EventType, ["listed", {"id": list}]),
        (ValueError, luge.EventType, ["wide", {f"field {number}": int for number in range(65)}]),
        (TypeError, one.record, []),
        (TypeError, one.record, [1, 2]),
        (TypeError, one.record, [1.5]),
        (ValueError, Kinds.parse, ["phase,nonsense"]),
        (ValueError, luge.pause, ["everything"]),
        (luge.OutputError, luge.Tracer, ["/dev/null/trace"]),
    ]
    for error, function, arguments in mistakes:
        with raises(error):
            function(*arguments)
    with raises(TypeError):
        one.record(other=1)


mode = sys.argv[1]
with contextlib.ExitStack() as stack:
    tracer = stack.enter_context(luge.Tracer("tour.trace")) if mode == "tracer" else None
    luge.name_thread("conductor")
    misuse()
    phases()
    events()
    control(mode != "unrecorded")
if tracer:
    with raises(luge.ClosedError):
        tracer.close()
    with raises(luge.ClosedError), tracer:
        pass
