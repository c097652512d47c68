"""Running programs to attach to, and what can be seen of them from outside."""

import contextlib
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from unittest import SkipTest

from luge_command import Luge
from running import PATIENCE_S, Word, started, tool

Process = subprocess.Popen[str]


def require_ptrace() -> None:
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    capabilities = int(status_of("self", "CapEff"), 16)
    if scope.exists() and int(scope.read_text()) > (2 if capabilities >> 19 & 1 else 0):
        raise SkipTest("kernel.yama.ptrace_scope forbids attaching")


def status_of(pid: int | str, field: str) -> str:
    return dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())[field].strip()


def wait_until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@contextlib.contextmanager
def target(command: Sequence[Word], folder: Path, user: int | None = None) -> Iterator[Process]:
    """A program that has printed its first line."""
    require_ptrace()
    with started(command, folder, user=user) as process:
        assert process.stdout and process.stdout.readline()
        yield process


def ask(process: Process, order: str = "") -> str:
    assert process.stdin and process.stdout
    process.stdin.write(order + "\n")
    process.stdin.flush()
    return process.stdout.readline().strip()


@contextlib.contextmanager
def attached(luge: Luge, pid: int, *options: Word) -> Iterator[Process]:
    """Afterwards, Luge must detach without a complaint, unless it has been ended."""
    with started([luge.path, "record", "--pid", str(pid), *options], luge.folder, err=subprocess.PIPE) as recorder:
        assert recorder.stderr
        first = next(line for line in recorder.stderr if "planning probes" not in line)
        assert "attached to process" in first, first
        yield recorder
        if recorder.returncode is None:
            recorder.send_signal(signal.SIGINT)
            rest = recorder.stderr.read()
            assert recorder.wait() == 0 and "warning" not in rest, rest


def mappings(pid: int) -> list[list[str]]:
    return [line.split(maxsplit=5) for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]


def changed_files(pid: int) -> set[str]:
    """The names of the files whose code in memory is not the file's."""
    changed = set()
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for extent, access, offset, *rest in mappings(pid):
            if "x" not in access or not rest[-1].startswith("/"):
                continue
            start, end = (int(address, 16) for address in extent.split("-"))
            with open(rest[-1], "rb") as file:
                file.seek(int(offset, 16))
                original = file.read(end - start)
            memory.seek(start)
            if memory.read(len(original)) != original:
                changed.add(Path(rest[-1]).name)
    return changed


def luges_mappings(pid: int) -> list[list[str]]:
    """Stubs and channels."""
    return [words for words in mappings(pid) if "luge-channel" in words[-1] or ("x" in words[1] and len(words) == 5)]


@contextlib.contextmanager
def redis(folder: Path) -> Iterator[tuple[Process, list[str]]]:
    """A server on loopback, and the options by which its tools find it."""
    require_ptrace()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    command = [tool("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", "", "--logfile", "redis.log"]
    with started(command, folder) as server:
        log = folder / "redis.log"
        wait_until(lambda: log.exists() and "Ready to accept" in log.read_text())
        yield server, ["-h", "127.0.0.1", "-p", port]
        server.terminate()
        assert server.wait() == 0
