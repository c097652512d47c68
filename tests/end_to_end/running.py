"""Runs commands for the tests: in a process group of their own, with a time limit and captured output."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from unittest import SkipTest

Word = str | Path
Environment = Mapping[str, str]

# Only a hang takes this long, even on a loaded machine.
PATIENCE_S = 120
# Tests that choose moments at random make the same choices in every run, unless this variable changes.
SEED = int(os.environ.get("LUGE_TEST_SEED", "1"))


@dataclass(frozen=True)
class Outcome:
    status: int  # the exit code, or minus the signal
    out: str
    err: str


@contextlib.contextmanager
def started(
    command: Sequence[Word], folder: Path, env: Environment = {}, out: int = subprocess.PIPE,
    err: int | None = None, user: int | None = None,
) -> Iterator["subprocess.Popen[str]"]:
    """Starts a command with a pipe as its input. If the block fails, the command and its children end."""
    child = subprocess.Popen(
        command, cwd=folder, env={**os.environ, **env}, stdin=subprocess.PIPE, stdout=out, stderr=err,
        text=True, start_new_session=True, user=user, group=user, extra_groups=None if user is None else [],
    )
    with child:
        try:
            yield child
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            raise


def run(command: Sequence[Word], folder: Path, env: Environment = {}, user: int | None = None) -> Outcome:
    # Files and not pipes, which a daemon would hold open.
    with tempfile.TemporaryFile("w+", errors="replace") as out, \
            tempfile.TemporaryFile("w+", errors="replace") as err:
        with started(command, folder, env, out.fileno(), err.fileno(), user) as child:
            child.communicate(timeout=PATIENCE_S)
        out.seek(0)
        err.seek(0)
        return Outcome(child.returncode, out.read(), err.read())


def output_of(command: Sequence[Word], folder: Path, env: Environment = {}) -> str:
    """Runs a command that must succeed."""
    outcome = run(command, folder, env)
    assert outcome.status == 0, f"{' '.join(map(str, command))} ended with {outcome.status}:\n{outcome.err}"
    return outcome.out


def tool(name: str) -> str:
    """The path of a program that a test needs. Without it the test is skipped."""
    path = shutil.which(name, path=f"/usr/bin:{os.environ['PATH']}")
    if path is None:
        raise SkipTest(f"{name} is not installed")
    return path
