"""Ranges, flows, annotations and typed events."""

import enum
import numbers
from collections.abc import Mapping

from . import _luge

Value = int | float | str | bytes | bytearray | memoryview


class UInt(int):
    """A value, or a field, that is an unsigned 64-bit number."""


class Pointer(int):
    """A value, or a field, that shows as an address."""


_TYPES: dict[type, int] = {int: 1, UInt: 2, float: 3, str: 4, bytes: 5, Pointer: 6}


class Range:
    """A stretch of time that starts at once, may overlap anything, and stops on any thread or task."""

    def __init__(self, name: str | _luge.Phase) -> None:
        phase = name if isinstance(name, _luge.Phase) else _luge.phase(name)
        self._id = phase._start_range()
        self._is_open = True

    def stop(self) -> None:
        """Raises NotStartedError if the range has stopped already."""
        self._is_open = False
        _luge.stop_range(self._id)

    def __enter__(self) -> "Range":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._is_open:
            self.stop()


class FlowStep(enum.Enum):
    START = 1
    STEP = 2
    END = 3


def flow(name: str, id: int, step: FlowStep) -> None:
    """Records a point of a flow, which links those of the same name and id across threads and processes."""
    _luge.flow(name, id, FlowStep(step).value)


def annotate(key: str, value: Value) -> None:
    """Gives a value to this thread's innermost open phase."""
    _luge.annotate(key, _TYPES[_type_of(value)], value)


def _type_of(value: object) -> type:
    if isinstance(value, (UInt, Pointer)):
        return UInt if isinstance(value, UInt) else Pointer
    if isinstance(value, numbers.Integral):
        return UInt if int(value) >= 2**63 else int
    if isinstance(value, numbers.Real):
        return float
    if isinstance(value, (str, bytes, bytearray, memoryview)):
        return str if isinstance(value, str) else bytes
    raise TypeError(f"a value is a number, a str or bytes, not {type(value).__name__}")


class EventType:
    """A kind of event with named fields, each an int, UInt, float, str, bytes or Pointer.

        request = EventType("request", {"id": int, "path": str})
        request.record(7, path="/index.html")
    """

    def __init__(self, name: str, fields: Mapping[str, type]) -> None:
        fields = dict(fields)
        for field, field_type in fields.items():
            if field_type not in _TYPES:
                raise TypeError(f"the field {field!r} cannot be a {field_type!r}")
        self._names = tuple(fields)
        self._types = bytes(_TYPES[field_type] for field_type in fields.values())
        self._handle = _luge.event_type(name, self._types, self._names)

    def record(self, /, *values: Value, **named: Value) -> None:
        """Takes one value for each field, by position or by name."""
        if named:
            rest = self._names[len(values):]
            if named.keys() != set(rest):
                raise TypeError(f"expected values for {list(rest)}, and got them for {list(named)}")
            values += tuple(named[name] for name in rest)
        _luge.typed_event(self._handle, self._types, values)
