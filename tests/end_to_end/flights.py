"""What the tests of the flight recorder and of its snapshots share. They run programs/flight.c."""

import contextlib
import subprocess
from collections.abc import Iterator
from pathlib import Path

from luge_command import Luge
from running import PATIENCE_S, Word, started


@contextlib.contextmanager
def waiting(luge: Luge, *arguments: Word) -> Iterator[tuple["subprocess.Popen[str]", int]]:
    """Records a program up to its step `wait`, and gives the recorder and the program's id. Then lets it end."""
    with started([luge.path, "record", "-q", *arguments], luge.folder) as recorder:
        assert recorder.stdout is not None
        yield recorder, int(recorder.stdout.readline())
        recorder.communicate("\n", PATIENCE_S)
    assert recorder.returncode == 0


def file_of(trace: Path) -> Path:
    [file] = trace.glob("*.luge")
    return file


def timed_calls_ever(luge: Luge, trace: str = "luge.trace") -> int:
    """Those in the window, and those that the trace says were overwritten."""
    info = luge.ask("info", trace)
    return int(info["timed_calls"] + info["window"]["overwritten_timed_calls"])
