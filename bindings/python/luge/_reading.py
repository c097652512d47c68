"""Reads a trace: its profile as rows, and its calls as an Arrow stream.

The luge program does the reading, in a process of its own. So its libraries never meet those of the interpreter.
"""

import json
import os
import shutil
import socket
import subprocess
import threading
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ._arrow import stream_from
from ._errors import RecorderError, TraceError

Row = dict[str, Any]
Choice = str | int | Iterable[str | int]


def _program() -> str:
    """That of the wheel, or of the installation or build that this package is part of; or else the one on PATH."""
    package = Path(__file__).resolve().parent
    for folder in package, *package.parents[2:3]:
        if os.access(folder / "bin/luge", os.X_OK):
            return str(folder / "bin/luge")
    if found := shutil.which("luge"):
        return found
    raise RecorderError("the luge program is neither beside this package nor on PATH")


def _options(choices: dict[str, Choice]) -> list[str]:
    """`min_duration="1ms"` is `--min-duration=1ms`, and `from_` is `--from`."""
    words = []
    for name, choice in choices.items():
        option = "--" + name.rstrip("_").replace("_", "-")
        for value in [choice] if isinstance(choice, (str, int)) else choice:
            if value is not False:
                words.append(option if value is True else f"{option}={value}")
    return words


def _message(errors: bytes) -> str:
    return "\n".join(line.removeprefix("luge: ") for line in errors.decode(errors="replace").splitlines())


class Calls:
    """The timed calls of a trace, for any library that takes an Arrow C stream. Each use reads them anew."""

    def __init__(self, command: list[str]) -> None:
        self._command = command

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        # Not a pipe, whose two ends take turns at copying.
        reading, writing = socket.socketpair()
        with reading, writing:
            for end in reading, writing:
                end.setblocking(True)  # whatever the default timeout is
            process = subprocess.Popen(self._command, stdin=subprocess.DEVNULL, stdout=writing.fileno(),
                                       stderr=subprocess.PIPE)
            descriptor = reading.detach()
        stream = stream_from(descriptor)
        if stream is None:
            raise TraceError(_message(process.communicate()[1]))
        threading.Thread(target=self._pass_warnings_on, args=[process], daemon=True).start()
        return stream

    @staticmethod
    def _pass_warnings_on(process: "subprocess.Popen[bytes]") -> None:
        if errors := process.communicate()[1]:
            warnings.warn(_message(errors))


class Trace:
    """A recorded trace. Keywords are the options of the command of the same name, as in `only="parse*"`."""

    def __init__(self, path: "str | os.PathLike[str]", **filters: Choice) -> None:
        self.path = Path(path).absolute()
        self._filters: list[str] = []
        self.info = self._ask("info", {})
        self._filters = _options(filters)

    def stats(self, **choices: Choice) -> list[Row]:
        """The profile by name, or by a value with `by`."""
        return list(self._ask("stats", choices)["rows"])

    def tree(self, **choices: Choice) -> list[Row]:
        """The profile by call path."""
        return list(self._ask("tree", choices)["rows"])

    def sql(self, query: str, **choices: Choice) -> list[Row]:
        return list(self._ask("sql", choices, query)["rows"])

    def calls(self, **choices: Choice) -> Calls:
        return Calls([_program(), "--columns", *self._filters, *_options(choices), str(self.path)])

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.calls().__arrow_c_stream__(requested_schema)

    def _ask(self, command: str, choices: dict[str, Choice], *operands: str) -> Row:
        # Without `--`, a query that starts with a comment would look like an option.
        words = [command, "--format=json", *self._filters, *_options(choices), "--", *operands, str(self.path)]
        done = subprocess.run([_program(), *words], stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode != 0:
            raise TraceError(_message(done.stderr))
        answer: Row = json.loads(done.stdout)
        if not answer["complete"]:
            warnings.warn(_message(done.stderr) or f"{self.path} is not complete", stacklevel=3)
        return answer
