"""What the tests of signals and job control share."""

import os
import pty
import re
import select
from pathlib import Path

from running import PATIENCE_S

# Whatever started the tests may have left signals ignored.
DEFAULT_SIGNALS = ["env", "--default-signal"]
CTRL_C, CTRL_D, CTRL_Z = "\x03", "\x04", "\x1a"


class Terminal:
    """An interactive shell with job control, on a terminal of its own."""

    def __init__(self, folder: Path) -> None:
        self.unread = ""
        self.shell, self.keyboard = pty.fork()
        if self.shell == 0:
            os.chdir(folder)
            environment = {**os.environ, "PS1": "prompt> ", "HISTFILE": "", "LC_ALL": "C"}
            os.execvpe("env", [*DEFAULT_SIGNALS, "bash", "--norc", "--noediting", "-i"], environment)

    def close(self) -> None:
        os.close(self.keyboard)  # the hangup ends the shell and its jobs
        os.waitpid(self.shell, 0)

    def type(self, keys: str) -> None:
        os.write(self.keyboard, keys.encode())

    def expect(self, pattern: str) -> str:
        """Gives the pattern's last group."""
        while not (match := re.search(pattern, self.unread)):
            assert select.select([self.keyboard], [], [], PATIENCE_S)[0], f"no {pattern} in {self.unread!r}"
            self.unread += os.read(self.keyboard, 4096).decode()
        self.unread = self.unread[match.end():]
        return match[match.lastindex or 0]

    def last_status(self) -> int:
        self.expect("prompt> ")
        self.type("echo status=$?.\n")
        status = int(self.expect(r"status=(\d+)\."))
        self.expect("prompt> ")
        return status


def is_stopped(pid: int) -> bool:
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] == "T"
