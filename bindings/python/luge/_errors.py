"""The exceptions that Luge's statuses become."""

from typing import NoReturn


class LugeError(Exception):
    """Any failure but a wrong argument, which is a TypeError, a ValueError or an OverflowError."""


class NotStartedError(LugeError):
    """A stop without a start."""


class ClosedError(LugeError):
    """The tracer is not open; or, for a snapshot, nothing records."""


class LimitError(LugeError):
    """Too many tracers or open ranges."""


class RecorderError(LugeError):
    """The luge program cannot be run, or has died."""


class OutputError(LugeError):
    """The trace cannot be written."""


class TraceError(LugeError):
    """A trace cannot be read, or a question about it is wrong."""


_BY_STATUS: dict[int, type[Exception]] = {
    -1: ValueError, -2: NotStartedError, -3: ClosedError, -4: LimitError, -5: RecorderError, -6: OutputError,
}


def raise_status(status: int, text: str) -> NoReturn:
    raise _BY_STATUS.get(status, LugeError)(text)
