"""ROCTx's ranges and pauses, each for a `with` block or as a decorator."""

import contextlib

import roctx


class RoctxRange(contextlib.ContextDecorator):
    """A pushed range. Without a message it does nothing."""

    def __init__(self, msg: str | None = None) -> None:
        self.msg = msg

    def __enter__(self) -> "int | RoctxRange":
        return self if self.msg is None else roctx.rangePush(self.msg)

    def __exit__(self, *exception: object) -> None:
        if self.msg is not None:
            roctx.rangePop()


class RoctxProfiler(contextlib.ContextDecorator):
    """Resumes the recording, and pauses it at the end."""

    def __init__(self, tid: int = 0) -> None:
        self.tid = tid

    def __enter__(self) -> int:
        return roctx.profilerResume(self.tid)

    def __exit__(self, *exception: object) -> None:
        roctx.profilerPause(self.tid)
