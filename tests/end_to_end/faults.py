"""What the tests of endings and faults share: small file systems, killing, and the recorder's shared memory."""

import os
import select
import shlex
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar
from unittest import SkipTest

import pytest

from running import PATIENCE_S, Outcome, Word, run, tool

T = TypeVar("T")

MODES = pytest.mark.parametrize("mode", [[], ["--all"]], ids=["default", "all"])


def channel_files(recorder_pid: int) -> list[Path]:
    return list(Path("/dev/shm").glob(f"luge-channel-{recorder_pid}-*"))


def eventually(attempt: Callable[[], T]) -> T:
    """Tries until the result is true."""
    deadline = time.monotonic() + PATIENCE_S
    while not (result := attempt()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def kill_group_and_wait(group: int, program: int) -> None:
    """Returns when the program has ended, which is nobody's child by then."""
    try:
        os.close(os.pidfd_open(os.getpid()))
    except OSError as error:
        raise SkipTest(f"cannot wait for an orphan: {error}")
    ended = os.pidfd_open(program)
    try:
        os.killpg(group, signal.SIGKILL)
        assert select.select([ended], [], [], PATIENCE_S)[0]
    finally:
        os.close(ended)


def shell_words(command: Sequence[Word]) -> str:
    return shlex.join(map(str, command))


def run_with_mounts(script: str, folder: Path, options: Mapping[Word, str]) -> Outcome:
    """Runs a shell script that alone sees a tmpfs with these options at each of these folders."""
    mounts = " && ".join(
        shell_words([tool("mount"), "-t", "tmpfs", "-o", option, "tmpfs", place])
        for place, option in options.items()) or "true"
    for flags in ("-m", "-rm"):
        shell = [tool("unshare"), flags, "sh", "-c"]
        if (trial := run([*shell, mounts], folder)).status == 0:
            return run([*shell, f"{mounts} && {script}"], folder)
    raise SkipTest(f"cannot mount in a private namespace: {trial.err.strip()}")
