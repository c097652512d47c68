"""However a program or its child ends, every call is kept, `info` says how, and the status is as untraced."""

import json
import signal
from pathlib import Path

import pytest

from faults import MODES, channel_files, run_with_mounts, shell_words
from running import PATIENCE_S, output_of, run, started, tool

ENDINGS = {
    "return": {"how": "return", "code": 3},
    "exit": {"how": "exit", "code": 3},
    "_exit": {"how": "_exit", "code": 3},
    "_Exit": {"how": "_exit", "code": 3},
    "quick_exit": {"how": "quick_exit", "code": 3},
    "abort": {"how": "abort", "signal": "SIGABRT"},
    "assert": {"how": "abort", "signal": "SIGABRT"},
    "exception": {"how": "abort", "signal": "SIGABRT"},
    "fault": {"how": "signal", "signal": "SIGSEGV"},
    "overflow": {"how": "signal", "signal": "SIGSEGV"},
    "terminate": {"how": "signal", "signal": "SIGTERM"},
    "kill": {"how": "signal", "signal": "SIGKILL"},
    "exec": {"how": "exec"},
}


def check_calls(luge, how):
    calls = luge.calls()
    assert (calls["step"], calls["finish"]) == (1_000_003, 1)
    assert calls["exit_handler"] == (1 if how in ("return", "exit", "quick_exit") else 0)
    rows = luge.ask("calls", "--skip", "step", "--skip", "overflow")["rows"]
    still_open = {row["name"] for row in rows if row["ending"] == "unfinished"}
    assert still_open >= {"bystander", "park"}
    assert ({"main", "work", "finish"} <= still_open) == (how != "return")


@MODES
@pytest.mark.parametrize("who", ["program", "thread", "child"])
@pytest.mark.parametrize("how", ENDINGS)
def test_ending(luge, folder, program, mode, how, who):
    command = [program, how, who]
    assert luge.run("record", "-q", *mode, "--", *command) == run(command, folder)
    check_calls(luge, how)
    assert luge.is_whole()

    ended, *later = luge.ask("info")["processes"][who == "child":]
    assert ended["end"] == ENDINGS[how]
    if ENDINGS[how]["how"] != "signal":
        (worker,) = (thread["tid"] for thread in ended["threads"] if thread["name"] == "worker")
        assert ended["ending_tid"] == (ended["pid"] if how == "return" else worker)
    elif ended["ending_tid"] is not None:
        assert ended["ending_tid"] == ended["pid"] and who != "thread"
    successors = [(process["pid"], process["command"], process["end"]["code"]) for process in later]
    assert successors == ([(ended["pid"], ["false"], 1)] if how == "exec" else [])


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("endings")
    source = Path(__file__).resolve().parent / "programs/endings.cpp"
    output_of([tool("g++"), "-O2", "-pthread", source, "-o", "endings"], folder)
    return folder / "endings"


def kill_with_recorder(luge, folder, program, mode):
    with started([luge.path, "record", "-q", *mode, program, "kill_group"], folder) as recorder:
        # The pipe closes once the program's last thread has ended.
        recorder.communicate(timeout=PATIENCE_S)
    assert recorder.returncode == -signal.SIGKILL
    return recorder.pid


@MODES
def test_killed_together_with_the_recorder(luge, folder, program, mode):
    recorder = kill_with_recorder(luge, folder, program, mode)
    info = luge.ask("info")
    assert channel_files(recorder) == []
    assert (info["complete"], info["lost_events"]) == (False, 0)
    assert info["processes"][0]["end"] == ENDINGS["kill"]
    assert "presumed" in info["defects"][0]
    check_calls(luge, "kill")


def test_read_only_trace_is_salvaged_in_a_copy(luge, folder, program):
    recorder = kill_with_recorder(luge, folder, program, [])
    try:
        # File modes would not stop root.
        stats = shell_words([luge.path, "stats", "--only", "step", "--format", "json"])
        script = f"mount --bind luge.trace luge.trace && mount -o remount,bind,ro luge.trace && {stats}"
        outcome = run_with_mounts(script, folder, {})
        assert outcome.status == 0, outcome.err
        assert json.loads(outcome.out)["rows"][0]["calls"] == 1_000_003
    finally:
        # The buffers are kept until they are in the trace itself.
        assert luge.calls()["step"] == 1_000_003
    assert channel_files(recorder) == []
