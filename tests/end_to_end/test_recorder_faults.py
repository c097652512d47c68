"""The program runs on unharmed when the recorder is stopped, killed or finished, or its buffers are overwritten."""

import os
import shutil
import signal
import stat
import time

import pytest

from attaching import status_of
from behaviour_case import CASES, Case
from builds import BUILDS
from c_api import ROOT, link_flags
from faults import MODES, channel_files, eventually
from running import PATIENCE_S, run, started, tool

FINISHED = "steps=5000000 child=7\n"


def release_with_recorder_stopped(recorder):
    assert recorder.stdout.readline() == "ready\n"
    recorder.send_signal(signal.SIGSTOP)
    print(file=recorder.stdin, flush=True)
    # As a rule the ring fills in this time. The tests must pass whether or not it does.
    time.sleep(1)


@MODES
def test_stopped_recorder_loses_nothing(luge, folder, build, mode):
    with started([luge.path, "record", "-q", *mode, build("waits.c")], folder) as recorder:
        release_with_recorder_stopped(recorder)
        recorder.send_signal(signal.SIGCONT)
        assert recorder.communicate(timeout=PATIENCE_S)[0] == FINISHED
    assert recorder.returncode == 0
    assert luge.calls()["step"] == 5_000_000
    assert luge.is_whole()


@pytest.mark.parametrize("sort, name, calls", [
    ("calls", "step", 1_000_000), ("paths", "open", 100_000), ("values", "payload", 20_000)])
def test_a_wait_for_room_is_luges_own_time_whatever_fills_the_ring(luge, folder, build, sort, name, calls):
    program = build("fills_ring.c", *link_flags(luge.path))
    with started([luge.path, "record", "-q", "--all", program, sort], folder) as recorder:
        pid = int(recorder.stdout.readline())
        recorder.send_signal(signal.SIGSTOP)
        eventually(lambda: status_of(recorder.pid, "State").startswith("T"))
        print(file=recorder.stdin, flush=True)
        assert recorder.stdout.readline() == "filling\n"
        eventually(lambda: status_of(pid, "State").startswith("S"))
        time.sleep(0.3)
        recorder.send_signal(signal.SIGCONT)
        assert recorder.wait(PATIENCE_S) == 0
    longest = {row["name"]: row["max_ns"] for row in luge.ask("stats")["rows"]}
    assert longest["luge: waiting for the recorder"] > 0.29e9
    assert luge.calls()[name] == calls and luge.is_whole()


def test_a_label_may_be_used_just_before_its_definition(luge, folder, build):
    program = build("early_use.cpp", "-std=c++20", f"-I{ROOT / 'src'}", *link_flags(luge.path))
    # The thread's calls before the pause give it a ring. It makes none between that and its mark.
    with started([luge.path, "record", "-q", "--kinds", "phase,function", "--only", "start_*", program],
                 folder) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        recorder.send_signal(signal.SIGSTOP)
        print(file=recorder.stdin, flush=True)
        assert recorder.stdout.readline() == "1 2\n"
        recorder.send_signal(signal.SIGCONT)
    assert luge.calls()["shared"] == 2 and luge.is_whole()


def test_waiting_for_the_recorder_keeps_every_register(luge, folder):
    case = Case(CASES / "registers.cpp")
    program = case.compile(BUILDS["gcc"], folder)
    with started([luge.path, "record", "-q", "--all", *case["record"], program], folder) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        print(file=recorder.stdin, flush=True)
        deadline = time.monotonic() + PATIENCE_S
        # Each new thread needs the recorder, so it runs in short turns between the stops.
        while recorder.poll() is None and time.monotonic() < deadline:
            recorder.send_signal(signal.SIGSTOP)
            time.sleep(0.1)
            recorder.send_signal(signal.SIGCONT)
            time.sleep(0.02)
        output = recorder.communicate(timeout=PATIENCE_S)[0]
    assert recorder.returncode == 0, output


@MODES
@pytest.mark.parametrize("waiting", [False, True], ids=["idle", "waiting"])
def test_program_outlives_a_killed_recorder(luge, folder, build, mode, waiting):
    with started([luge.path, "record", "-q", *mode, build("waits.c")], folder) as recorder:
        if waiting:
            release_with_recorder_stopped(recorder)
        else:
            assert recorder.stdout.readline() == "ready\n"
        recorder.kill()
        recorder.wait()
        assert recorder.communicate("\n", PATIENCE_S)[0] == FINISHED
    info = luge.ask("info")
    assert info["complete"] is False
    assert info["defects"] == ["the recorder was killed, and the program ran on untraced"]
    assert channel_files(recorder.pid) == []


def test_descendant_outlives_the_recording(luge, folder, build):
    with started([luge.path, "record", "-q", "--descendants", "cut", build("waits.c"), "linger"],
                 folder) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        assert recorder.wait(PATIENCE_S) == 0
        assert [process["end"]["how"] for process in luge.ask("info")["processes"]] == ["return", "running"]
        assert recorder.communicate("\n", PATIENCE_S)[0] == FINISHED


@MODES
@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("pattern", ["zeros", "ones", "random", "words"])
def test_program_overwrites_the_channel(request, luge, folder, build, mode, threads, pattern):
    program = build("scribbles.c")
    for seed in range(10 if request.config.getoption("long") else 1):
        command = [program, pattern, str(seed), str(threads)]
        traced, untraced = luge.run("record", *mode, *command), run(command, folder)
        assert (traced.status, traced.out) == (untraced.status, untraced.out)
        assert "overwrote" in traced.err
        info = luge.ask("info")
        assert info["complete"] is False
        assert any("overwrote" in defect for defect in info["defects"])
        # A plausible number may land where threads count what they have lost, or make a record a report.
        causes = ["overwrote", "no memory for their events", "was not traced"]
        assert all(any(cause in defect for cause in causes) for defect in info["defects"]), info["defects"]
        assert luge.calls()["step"] > 0


def test_channel_is_private_and_is_removed(luge, folder, build):
    command = ["sh", "-c", 'umask 0 && exec "$@"', "sh", luge.path, "record", "-q", build("waits.c")]
    with started(command, folder) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        files = channel_files(recorder.pid) + list(folder.glob("luge.trace/luge-channel-*"))
        assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
        assert recorder.communicate("\n", PATIENCE_S)[0] == FINISHED
    assert not any(file.exists() for file in files)


def test_a_child_without_address_space_costs_the_others_nothing(luge):
    count_to = "i=0; while [ $i -lt 2000 ]; do i=$((i+1)); done"
    script = f"(ulimit -v 30000; ({count_to}); :); du -k /dev/shm/luge-channel-$PPID-?????? | cut -f1"
    assert int(luge.record("--all", "sh", "-c", script)) < 8 << 10


def test_a_limit_on_address_space_counts_only_a_process_s_own_buffers(luge, build):
    others = "for i in $(seq 40); do sleep 1 & done; sleep 0.3"
    luge.record("--all", "sh", "-c", f"{others}; ulimit -v 100000; {build('hot.c')} 1; wait")
    assert luge.is_whole()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as a user who has no other process")
@pytest.mark.parametrize("options", [[], ["--last", "1M", "--snapshot-if", "spin>1ns"]], ids=["plain", "flight"])
def test_a_recorder_that_is_short_of_threads_records_or_says_so(luge, folder, build, options):
    for part in "bin", "lib":
        shutil.copytree(luge.path.parents[1] / part, folder / part, symlinks=True)
    folder.chmod(0o777)
    program, recorded = build("spin.c"), 0
    for limit in range(1, 9):
        command = [tool("prlimit"), f"--nproc={limit}", folder / "bin/luge", "record", *options, program]
        outcome = run(command, folder, {"XDG_CACHE_HOME": str(folder / f"cache{limit}")}, 50_000 + os.getpid() % 10_000)
        if outcome.status == 125:
            assert "raise the limit on processes and threads" in outcome.err
        else:
            assert outcome.status == 0 and luge.calls()["spin"] == 10, outcome.err
            recorded += 1
    assert recorded >= 3
