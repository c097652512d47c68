"""A tracer that a program opens itself is complete however the program ends, and leaves nothing behind."""

import os
import shutil
import signal
import subprocess

import pytest

from c_api import build_api_program, own_calls
from faults import channel_files, eventually
from running import PATIENCE_S, output_of, run, started

ALL_OF_IT = {"open": 1, "open range": 1, "step": 300007, "range": 301, "count": 301}


@pytest.fixture(scope="module")
def api(request, tmp_path_factory):
    return build_api_program(request.config.getoption("luge"), tmp_path_factory.mktemp("api"))


def recorder_of(trace):
    [file] = trace.glob("*.luge")
    return int(file.stem.rsplit("-", 1)[1])


def kill_and_wait(pid):
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: "zombie" in state_of(pid))


def state_of(pid):
    try:
        with open(f"/proc/{pid}/status") as status:
            return status.read()
    except (FileNotFoundError, ProcessLookupError):
        return "zombie"


@pytest.mark.parametrize("launched", [False, True], ids=["alone", "launched"])
@pytest.mark.parametrize("how, status, end, handlers", [
    ("return", 0, {"how": "return", "code": 0}, {"handler": 1}),
    ("exit", 3, {"how": "exit", "code": 3}, {"handler": 1}),
    ("_Exit", 3, {"how": "_exit", "code": 3}, {}),
    ("quick_exit", 3, {"how": "quick_exit", "code": 3}, {"handler": 1}),
    ("abort", -signal.SIGABRT, {"how": "abort", "signal": "SIGABRT"}, {}),
])
def test_output_is_complete_when_the_process_is_gone(luge, folder, api, how, status, end, handlers, launched):
    launcher = [luge.path, "record", "-q", "--kinds", "phase", "-o", "outer.trace"] if launched else []
    assert run([*launcher, api, "ending", "own.trace"], folder, {"HOW": how}).status == status
    assert not channel_files(recorder_of(folder / "own.trace"))
    shutil.copytree(folder / "own.trace", folder / "luge.trace")
    assert luge.is_whole() and luge.ask("info")["processes"][0]["end"] == end
    assert own_calls(luge) == ALL_OF_IT | handlers


def test_the_exit_code_of_the_next_program_is_not_taken_for_its_own(luge, folder, api):
    assert run([api, "ending", "luge.trace"], folder, {"HOW": "exec"}).status == 9
    assert luge.ask("info")["processes"][0]["end"] == {"how": "unknown"}
    assert own_calls(luge) == ALL_OF_IT


def test_the_recorder_outlives_a_killed_program(luge, folder, api):
    with started([api, "ending", "luge.trace"], folder, {"HOW": "wait"}) as program:
        program.stdout.readline()
        os.killpg(program.pid, signal.SIGKILL)
    assert own_calls(luge) == ALL_OF_IT
    assert luge.is_whole() and luge.ask("info")["processes"][0]["end"]["how"] in ("signal", "unknown")


@pytest.mark.parametrize("stopped", [False, True], ids=["running", "stopped"])
def test_both_killed_can_be_salvaged(luge, folder, api, stopped):
    with started([api, "ending", "luge.trace"], folder, {"HOW": "wait"}) as program:
        program.stdout.readline()
        recorder = recorder_of(folder / "luge.trace")
        if stopped:
            os.kill(recorder, signal.SIGSTOP)
        kill_and_wait(recorder)
        program.kill()
    assert own_calls(luge) == ALL_OF_IT
    assert not luge.ask("info")["complete"] and not channel_files(recorder)


def test_the_program_runs_on_when_its_recorder_dies(luge, folder, api):
    with started([api, "ending", "luge.trace"], folder, {"HOW": "wait"}) as program:
        program.stdout.readline()
        kill_and_wait(recorder_of(folder / "luge.trace"))
        assert program.communicate("\n", PATIENCE_S)[0] == "-5\n" and program.returncode == 0
    assert own_calls(luge)["step"] == ALL_OF_IT["step"]


def test_tracers_overlap_and_come_and_go_under_a_busy_thread(luge, folder, api):
    output_of([api, "reopening"], folder)
    for trace, names in ("first.trace", {"in first", "in both"}), ("second.trace", {"in both", "in second"}):
        calls = own_calls(luge, trace)
        del calls["busy"]
        assert calls == dict.fromkeys(names | {"outlives"}, 1)
        assert luge.ask("info", trace)["complete"]


def test_the_recorder_holds_no_stream_of_the_program(luge, folder, api):
    with started([api, "ending", "luge.trace"], folder, {"HOW": "wait"}, err=subprocess.PIPE) as program:
        program.stdout.readline()
        descriptors = f"/proc/{recorder_of(folder / 'luge.trace')}/fd"
        held = [os.readlink(entry.path) for entry in os.scandir(descriptors)]
        program.communicate("\n", PATIENCE_S)
    assert held and not [path for path in held if path.startswith("pipe:")]


def test_failures_name_their_cause(folder, api):
    (folder / "notes").mkdir()
    (folder / "notes/mine.txt").write_text("kept")
    outcome = run([api, "nesting", "notes"], folder)
    assert outcome.status == 98 and "notes is not a trace (it holds mine.txt)" in outcome.err
    outcome = run([api, "nesting", "luge.trace"], folder, {"LUGE_PROGRAM": "/nonexistent"})
    assert outcome.status == 98 and "LUGE_PROGRAM" in outcome.err
