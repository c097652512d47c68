"""Builds and records programs/sandboxes.c, which prints how often it has called `leaf`."""

from collections.abc import Sequence
from pathlib import Path

import pytest

from luge_command import Luge
from running import Environment, Outcome, Word, output_of, run, tool

PROGRAMS = Path(__file__).resolve().parent / "programs"
UNSUPPORTED = 77


def build_sandboxes(folder: Path, *flags: Word) -> Path:
    # Lazy binding and the stack protector would use the thread pointer themselves.
    output_of([tool("gcc"), "-O2", "-pthread", "-Wl,-z,now", "-fno-stack-protector", PROGRAMS / "sandboxes.c",
               "-o", "sandboxes", *flags], folder)
    return folder / "sandboxes"


def untraced(command: Sequence[Word], folder: Path) -> Outcome:
    outcome = run(command, folder)
    if outcome.status == UNSUPPORTED:
        pytest.skip("the kernel or the container does not offer this sandbox")
    assert outcome.status == 0
    return outcome


def gaps(luge: Luge) -> str:
    return "\n".join(gap["what"] for gap in luge.ask("info")["gaps"])


def assert_exact(luge: Luge, *command: Word, options: Sequence[Word] = (), env: Environment = {}) -> None:
    untraced(command, luge.folder)
    calls = int(luge.record(*options, *command, env=env))
    assert (luge.calls()["leaf"], luge.is_whole()) == (calls, True), luge.run("info").out
