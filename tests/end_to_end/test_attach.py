"""`luge record --pid`: what it records, and that the process is as it was afterwards."""

import signal

import pytest

from attaching import ask, attached, changed_files, luges_mappings, status_of, target, wait_until


@pytest.fixture
def obedient(build, folder):
    with target([build("attach/obedient.cpp")], folder) as process:
        yield process
        process.stdin.close()
        assert process.wait() == 0


def test_counts_cover_the_attachment_and_the_code_comes_back(luge, obedient):
    assert ask(obedient, "calls") == "ok"
    with attached(luge, obedient.pid):
        assert {"obedient", "libc.so.6"} <= changed_files(obedient.pid)
        for order in "calls", "throw", "calls":
            assert ask(obedient, order) == "ok"
    assert changed_files(obedient.pid) == set()
    assert luges_mappings(obedient.pid) == []
    assert ask(obedient, "calls") == "ok"

    calls = luge.calls()
    assert (calls["leaf"], calls["obey"], calls["main"]) == (200_000, 3, 0)
    assert luge.calls_by_path()["main;obey;thrower"] == 1
    info = luge.ask("info")
    assert info["complete"] and info["partial"]
    assert [(process["pid"], process["end"]["how"]) for process in info["processes"]] == [(obedient.pid, "running")]
    assert "only the time for which Luge was attached" in luge.run("stats").err


def test_duration_detaches_by_itself(luge, obedient):
    outcome = luge.run("record", "--pid", str(obedient.pid), "--duration", "50ms")
    assert outcome.status == 0 and "obedient was traced for" in outcome.err
    assert changed_files(obedient.pid) == set()


def test_open_calls_have_names_and_blocking_calls_resume(luge, build, folder):
    with target([build("attach/blocked.c")], folder) as process:
        wait_until(lambda: status_of(process.pid, "Threads") == "5")
        for _ in range(5):
            luge.record("--pid", str(process.pid), "--duration", "20ms")
        with attached(luge, process.pid) as recorder:
            assert ask(process) == "1 1 1 1 1"
            assert process.wait() == 3
            assert recorder.wait() == 0
    paths = set(luge.by_path("time"))
    assert {"main;await_line;read", "waiter;await_poll;poll", "waiter;await_epoll;epoll_wait"} <= paths
    assert any(path.startswith("waiter;await_semaphore") for path in paths)
    assert luge.calls_by_path()["main;afterwards"] == 1
    assert luge.ask("info")["processes"][0]["end"] == {"how": "return", "code": 3}


@pytest.mark.parametrize("flags", [[], ["-no-pie"]])
@pytest.mark.parametrize("detaches_first", [False, True])
def test_threads_inside_replaced_bytes_go_on(luge, build, folder, flags, detaches_first):
    with target([build("attach/in_patch_site.c", *flags)], folder) as process:
        with attached(luge, process.pid) as recorder:
            if detaches_first:
                # The handlers are going to return to the stubs, which must stay.
                recorder.send_signal(signal.SIGINT)
                assert "keeps Luge's idle probes or buffers" in recorder.communicate()[1]
                assert changed_files(process.pid) == set()
            assert [ask(process), process.stdout.readline(), process.stdout.readline()] == ["42", "42\n", "42\n"]
        luge.record("--pid", str(process.pid), "--duration", "1ms")
        assert luges_mappings(process.pid) == []
        process.stdin.close()
        assert process.wait() == 0


def test_signal_handlers_unwind_through_the_stubs(luge, obedient):
    with attached(luge, obedient.pid, "--all"):
        assert ask(obedient, "backtraces") == "ok"
    assert luge.calls()["leaf"] > 0


def test_children_are_traced_and_detached_too(luge, obedient):
    with attached(luge, obedient.pid):
        assert ask(obedient, "fork") == "ok"
        assert ask(obedient, "system") == "ok"
        child = int(ask(obedient, "daemon").split()[0])
        wait_until(lambda: status_of(child, "State").startswith("S"))
    assert changed_files(child) == set() and luges_mappings(child) == []
    assert luge.calls_by_path()["main;obey;in_child"] == 2
    assert [process["end"].get("code") for process in luge.ask("info")["processes"]] == [None, 5, 4, None]


def test_filters_and_the_flight_recorder(luge, obedient, folder):
    with attached(luge, obedient.pid, "--skip", "leaf", "--last", "1M", "--snapshot-if", "slow>10ms"):
        assert ask(obedient, "calls") == ask(obedient, "slow") == "ok"
    assert luge.calls()["obey"] == 2 and "leaf" not in luge.calls()
    [snapshot] = (path for path in (folder / "luge.trace").iterdir() if path.is_dir())
    assert luge.calls(snapshot)["slow"] == 1


def test_a_killed_luge_leaves_a_process_that_runs_and_can_be_attached_again(luge, obedient):
    with attached(luge, obedient.pid, "--all") as recorder:
        assert ask(obedient, "calls") == "ok"
        recorder.kill()
        recorder.wait()
    assert luge.calls()["leaf"] == 100_000
    for _ in range(10):
        assert ask(obedient, "calls") == "ok"
    with attached(luge, obedient.pid):
        assert ask(obedient, "calls") == "ok"
    assert luge.calls()["leaf"] == 100_000
    assert changed_files(obedient.pid) == set() and luges_mappings(obedient.pid) == []


def test_a_program_that_was_launched_with_a_duration_can_be_attached(luge, build, folder):
    with target([luge.path, "record", "-q", "-o", "first", "--duration", "10ms", build("attach/obedient.cpp")],
                folder) as launcher:
        wait_until(lambda: luge.run("info", "first").out.count(", complete") == 1)
        pid = luge.ask("info", "first")["processes"][0]["pid"]
        wait_until(lambda: any("(deleted)" in words[-1] for words in luges_mappings(pid)))
        with attached(luge, pid):
            assert ask(launcher, "calls") == "ok"
        assert luge.calls()["leaf"] == 100_000 and changed_files(pid) == set()
        launcher.stdin.close()
        assert launcher.wait() == 0


@pytest.mark.parametrize("options, is_said", [(["--pid"], True), (["--"], True), (["-q", "--"], False)])
def test_long_planning_is_announced(luge, build, folder, obedient, options, is_said):
    """A disk that is slow to take the first plan makes it long."""
    (folder / "slow_disk.c").write_text("""
        #define _GNU_SOURCE
        #include <stdlib.h>
        #include <string.h>
        #include <unistd.h>
        int mkostemp(char* name, int flags) {
            static int plans;
            if (strstr(name, ".plan") && __atomic_fetch_add(&plans, 1, __ATOMIC_SEQ_CST) == 0) usleep(1500000);
            return mkostemps(name, 0, flags);
        }""")
    env = {"LD_PRELOAD": str(build(str(folder / "slow_disk.c"), "-shared", "-fPIC")),
           "XDG_CACHE_HOME": str(folder / "cache")}
    subject = [str(obedient.pid), "--duration", "1ms"] if "--pid" in options else ["true"]
    outcome = luge.run("record", *options, *subject, env=env)
    assert outcome.status == 0 and outcome.err.count("planning probes") == is_said
