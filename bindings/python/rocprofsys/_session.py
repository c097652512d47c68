"""Where events go. As with rocprofiler-systems, a script that nothing records writes a trace by itself."""

import atexit
import os
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

import luge
from luge import _luge

GROUP = "rocprofsys"

_lock = threading.RLock()
_is_initialized = False
_is_finalized = False
_tracer: tuple[luge.Tracer, Path, int] | None = None  # with its path, and the process that opened it


def is_initialized() -> bool:
    return _is_initialized


def is_finalized() -> bool:
    return _is_finalized


def is_recorded() -> bool:
    """Whether something other than this package records the script."""
    return _tracer is None and _luge.is_attached()


def initialize(command: str | Sequence[str] = ()) -> None:
    """The first region or profile calls this, unless the script has."""
    global _is_initialized, _tracer
    with _lock:
        if _is_initialized:
            raise RuntimeError("rocprofsys is initialized already")
        _is_initialized = True
        if _luge.is_attached():
            return
        script = command if isinstance(command, str) else [*command, *sys.argv, ""][0]
        folder = os.environ.get("ROCPROFSYS_OUTPUT_PATH") or f"rocprofsys-{Path(script).stem.lstrip('-')}-output"
        path = Path(folder, f"{os.getpid()}.trace")
        _tracer = luge.Tracer(path), path, os.getpid()
        atexit.register(_close)


def begin() -> None:
    if _is_initialized:
        return
    with _lock:
        try:
            if not _is_initialized:
                initialize()
        except luge.LugeError as error:  # the script has not asked for this, and must not fail for it
            print(f"luge: nothing is recorded: {error}", file=sys.stderr)


def _close() -> None:
    global _tracer
    if _tracer is not None and _tracer[2] == os.getpid():
        (tracer, path, _), _tracer = _tracer, None
        tracer.close()
        print(f"luge: see the trace with `luge tree {path}`", file=sys.stderr)


def finalize() -> None:
    """Completes the script's own trace. No profile starts after this."""
    global _is_finalized
    with _lock:
        if _is_finalized:
            raise RuntimeError("rocprofsys is finalized already")
        _is_finalized = True
        _close()
