"""`luge last` says who waits for whom: in a trace, and with --pid in a process that already hangs."""

import os
import signal
import time
from pathlib import Path

import pytest

from attaching import luges_mappings, require_ptrace, wait_until
from running import started

CYCLES = {"mutex": "mutex journal", "rwlock": "rwlock catalog", "sleeper": None}


def hang(process):
    """Returns the program's id once all its threads sleep."""
    pid = int(process.stdout.readline())
    tasks = Path(f"/proc/{pid}/task")
    wait_until(lambda: [path.read_text().rsplit(")")[-1].split()[0] for path in tasks.glob("*/stat")]
               == ["S"] * 3)
    time.sleep(0.3)  # a thread may sleep briefly on its way, too
    return pid


def check(last, shape):
    names = {thread["tid"]: thread["name"] for thread in last["threads"]}
    waits = {names[wait["tid"]]: (wait["object"], names[wait["holder"]]) for wait in last["waits"]}
    assert waits == {"hangs": (None, "transfer"), "transfer": (CYCLES[shape] or "mutex journal", "audit"),
                     **({"audit": ("mutex accounts", "transfer")} if CYCLES[shape] else {})}
    assert [sorted(map(names.get, cycle)) for cycle in last["deadlocks"]] == (
        [["audit", "transfer"]] if CYCLES[shape] else [])
    assert {thread["stack"][0]["name"] for thread in last["threads"]} == {"main", "transfer", "audit"}


@pytest.mark.parametrize("shape", CYCLES)
def test_in_a_trace(luge, folder, build, shape):
    with started([luge.path, "record", "-q", build("hangs.c"), shape], folder) as recorder:
        os.kill(hang(recorder), signal.SIGKILL)
    check(luge.ask("last"), shape)


@pytest.mark.parametrize("shape", CYCLES)
def test_in_a_running_process(luge, folder, build, shape):
    require_ptrace()
    with started([build("hangs.c"), shape], folder) as process:
        pid = hang(process)
        check(luge.ask("last", "--pid", str(pid), env={"TMPDIR": str(folder)}), shape)
        outcome = luge.run("last", "--pid", str(pid))
        assert ("Deadlock 2 threads wait for each other" in outcome.out) == bool(CYCLES[shape]) and outcome.err == ""
        assert process.poll() is None and not [each for each in luges_mappings(pid) if "/dev/shm" in each[-1]]
        assert [path.name for path in folder.iterdir()] == ["hangs"]
        process.kill()
