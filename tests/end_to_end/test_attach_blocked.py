"""System calls that block while Luge attaches and detaches end as they do without it."""

import os
import time
from pathlib import Path

import pytest

from attaching import ask, attached, target
from confined import CONFINED
from running import PATIENCE_S, output_of


@pytest.fixture
def long_calls(build):
    return build("attach/long_calls.c")


def endings(process):
    """The result, errno and a checksum of each call; and its milliseconds."""
    rows = [line.split() for line in process.communicate("\n", timeout=PATIENCE_S)[0].splitlines()]
    assert process.returncode == 0 and rows
    return {row[0]: row[1:4] for row in rows}, {row[0]: int(row[4]) for row in rows}


def untraced(command, folder):
    with target(command, folder) as process:
        return endings(process)[0]


# In a process of its own, the blocked thread is also the one that loads the runtime.
@pytest.mark.parametrize("form", ["threads", "processes"])
def test_calls_finish_after_detaching(luge, folder, long_calls, form):
    command = [long_calls, form, "input"]
    with target(command, folder) as process:
        for _ in range(2):
            with attached(luge, process.pid):
                pass
        assert endings(process)[0] == untraced(command, folder)


def test_calls_finish_while_attached_and_show_their_callers(luge, folder, long_calls):
    command = [long_calls, "threads", "input"]
    with target(command, folder) as process, attached(luge, process.pid) as recorder:
        assert endings(process)[0] == untraced(command, folder)
        assert recorder.wait() == 0
    assert {"timed_accept", "timed_epoll", "large_writev", "run"} <= {row["name"] for row in luge.rows()}


def test_a_handler_still_ends_them(luge, folder, long_calls):
    command = [long_calls, "threads", "handler"]
    with target(command, folder) as process:
        luge.record("--pid", str(process.pid), "--duration", "1ms")
        assert endings(process)[0] == untraced(command, folder)


def attach_as_in_docker(luge, pid):
    record = [luge.path, "record", "-q", "--pid", str(pid), "--duration", "1ms"]
    output_of([*CONFINED, "--refuse", "pidfd_getfd", *record], luge.folder)


@pytest.mark.parametrize("ending", ["input", "handler"])
def test_calls_finish_where_descriptors_cannot_be_borrowed(luge, folder, long_calls, ending):
    command = [long_calls, "threads", ending]
    with target(command, folder) as process:
        attach_as_in_docker(luge, process.pid)
        assert endings(process)[0] == untraced(command, folder)


@pytest.mark.parametrize("situation, result", [("terminal", "3"), ("timed_terminal", "1"), ("timed_socket", "1")])
def test_the_thread_asks_for_what_luge_cannot_read(luge, folder, build, situation, result):
    with target([build("attach/unreadable.c"), situation], folder) as process:
        attach_as_in_docker(luge, process.pid)
        assert ask(process) == result


def test_waits_for_locks_that_began_earlier_have_their_names(luge, folder, build):
    with target([build("attach/lock_waits.c")], folder) as process, attached(luge, process.pid) as recorder:
        assert ask(process) == "done"
        assert recorder.wait() == 0
    paths = set(luge.by_path("time"))
    assert {"mutex;pthread_mutex_lock", "robust_mutex;pthread_mutex_lock", "reader;pthread_rwlock_rdlock",
            "writer;pthread_rwlock_wrlock", "semaphore;sem_wait", "timed_semaphore;sem_timedwait", "futex;futex wait",
            "joiner;pthread_join"} <= paths
    # Each has ended before the next call, which is therefore not taken for a part of it.
    assert {path.count(";") for path in paths if path.endswith(";afterwards")} == {1}


def test_a_thread_that_is_cancelled_in_one_runs_its_destructors(luge, folder, build):
    with target([build("attach/cancelled.cpp")], folder) as process:
        luge.record("--pid", str(process.pid), "--duration", "1ms")
        assert ask(process) == "destroyed"


def test_time_limits_do_not_start_afresh(luge, folder, long_calls):
    if not Path("/proc/self/sched").exists():
        pytest.skip("the kernel does not tell when a thread last ran")
    command = [long_calls, "threads", "timeouts"]
    with target(command, folder) as process, target(command, folder) as left_alone:
        time.sleep(2.2)
        # On a slow machine it may have ended by now.
        outcome = luge.run("record", "--pid", str(process.pid), "--duration", "100ms")
        assert outcome.status == 0 or os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        results, milliseconds = endings(process)
        assert results == endings(left_alone)[0]
    # A call that the kernel lacks has failed at once.
    waits = {name: took for name, took in milliseconds.items() if results[name][1] in ("0", "11")}
    assert len(waits) >= 6 and {name: took for name, took in waits.items() if not 2950 <= took < 5200} == {}
