"""`luge snapshot`, and the snapshots that `--snapshot-if` saves."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from flights import file_of, waiting
from running import run, started

NOBODY = 65534
MODES = pytest.mark.parametrize("mode", [[], ["--all"]], ids=["default", "all"])


@pytest.fixture
def flight(build):
    return build("flight.c")


def snapshot(luge, pid, *options):
    outcome = luge.run("snapshot", str(pid), *options)
    assert (outcome.status, outcome.out) == (0, ""), outcome.err


def refusal(luge, pid, *options):
    outcome = luge.run("snapshot", str(pid), *options)
    assert outcome.status == 1, outcome.err
    assert not (luge.folder / "snapshot.trace").exists()
    return outcome.err


def saved_calls(luge):
    """The slow call of each snapshot in the trace's folder."""
    return {path: luge.ask("info", path)["window"]["slow_call"] for path in luge.folder.glob("luge.trace/snapshot-*")}


@MODES
@pytest.mark.parametrize("window", [["--last", "64M"], ["--last", "1h"], []], ids=["size", "duration", "none"])
def test_snapshot_has_everything_up_to_the_request_and_leaves_no_gap(luge, flight, mode, window):
    steps = "early", "steps=2000000", "wait", "steps=1000", "late"
    with waiting(luge, *mode, *window, flight, *steps) as (recorder, program):
        for pid in recorder.pid, program:
            snapshot(luge, pid, "-o", "now")
            calls, info = luge.calls("now"), luge.ask("info", "now")
            assert (calls["early"], calls["step"], calls["wait_for_line"], calls["late"]) == (1, 2_000_000, 1, 0)
            assert (info["complete"], info["lost_events"]) == (True, 0)
            assert [process["end"]["how"] for process in info["processes"]] == ["running"]
    assert luge.calls("now.old")["step"] == 2_000_000
    assert (luge.calls()["step"], luge.calls()["late"]) == (2_001_000, 1)


def test_snapshots_keep_their_source_lines_when_the_program_is_gone(luge, build):
    flight = build("flight.c", "-g", "-Wl,--build-id")
    options = "--last", "1M", "--snapshot-if", "handle_request>1ms"
    with waiting(luge, *options, flight, "request=2", "wait") as (recorder, _):
        snapshot(luge, recorder.pid)
    flight.unlink()
    for trace in "luge.trace/snapshot-1", "snapshot.trace":
        [row] = luge.rows(trace, "--only", "handle_request")
        assert (row["file"], row["line"]) == (luge.row("handle_request")["file"], luge.row("handle_request")["line"])
        assert row["file"].endswith("flight.c")


def test_open_calls_last_up_to_the_snapshot(luge, flight):
    with waiting(luge, "--last", "1M", flight, "quiet", "sleep=100", "wait") as (recorder, _):
        snapshot(luge, recorder.pid)
    [idle] = [row for row in luge.rows("snapshot.trace") if row["name"] == "idle"]
    assert idle["total_ns"] >= 99_000_000


def test_snapshots_at_once_of_a_busy_program_keep_to_the_window(luge, folder, flight):
    with waiting(luge, "--all", "--last", "256K", flight, "quiet", "noisy", "wait") as (recorder, _):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda number: snapshot(luge, recorder.pid, "-o", f"now{number}"), range(12)))
    for number in range(12):
        assert file_of(folder / f"now{number}").stat().st_size <= 256 << 10
        assert luge.ask("info", f"now{number}")["complete"] is True
        assert luge.calls(f"now{number}")["rare"] == 100


def test_snapshot_never_disturbs_the_recording_or_a_users_folder(luge, folder, flight):
    (folder / "mine").mkdir()
    (folder / "mine/notes").touch()
    luge.record("-o", "run", "true")
    with waiting(luge, "--last", "1M", "-o", "run.old", flight, "wait", "late") as (recorder, _):
        for output in "run.old", "run.old/", "run.old/inner", "run":
            assert "running recording" in refusal(luge, recorder.pid, "-o", output)
        assert "not a trace" in refusal(luge, recorder.pid, "-o", "mine")
    assert luge.calls("run.old")["late"] == 1


def test_snapshot_of_a_process_that_is_untraced_or_gone(luge, folder):
    with started(["cat"], folder) as untraced:
        assert "luge record --last" in refusal(luge, untraced.pid)
    assert "no process" in refusal(luge, untraced.pid)
    assert luge.run("snapshot", "server").status == 2


def test_snapshot_gives_up_on_a_stopped_recorder(luge, flight):
    with waiting(luge, "--last", "1M", flight, "wait") as (recorder, program):
        recorder.send_signal(signal.SIGSTOP)
        os.waitpid(recorder.pid, os.WUNTRACED)
        assert f"kill -CONT {recorder.pid}" in refusal(luge, program, "--timeout", "100ms")
        recorder.send_signal(signal.SIGCONT)
        snapshot(luge, program)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_snapshot_of_another_users_recording(luge, folder, flight):
    folder.chmod(0o777)
    shutil.copy(luge.path, folder)
    with waiting(luge, "--last", "1M", flight, "wait") as (recorder, program):
        for pid in recorder.pid, program:
            outcome = run([folder / "luge", "snapshot", str(pid)], folder, user=NOBODY)
            assert outcome.status == 1 and "another user" in outcome.err


@MODES
def test_slow_call_is_saved_before_it_is_overwritten(luge, folder, flight, mode):
    outcome = luge.run("record", *mode, "--last", "64K", "--snapshot-if", "handle_*>20ms", flight,
                       "early", "request=30", "threads=2000", "steps=3000000")
    [(path, call)] = saved_calls(luge).items()
    assert str(path.relative_to(folder)) in outcome.err and "warning" not in outcome.err
    assert call["name"] == "handle_request" and call["duration_ns"] >= 29_000_000
    assert luge.durations("handle_request", path) == [call["duration_ns"]]
    assert luge.ask("info", path)["complete"] is True


def test_slowest_calls_are_kept(luge, flight):
    requests = [f"request={milliseconds}" for milliseconds in (3, 40, 2, 10, 80, 5, 60, 4)]
    outcome = luge.run("record", "--last", "1M", "--snapshot-if", "handle_request>1ms", "--max-snapshots", "3",
                       flight, *requests)
    durations = sorted(luge.durations("handle_request"))
    assert sorted(call["duration_ns"] for call in saved_calls(luge).values()) == durations[-3:]
    assert "8 slow calls, 3 snapshots kept" in outcome.err


def test_burst_of_slow_calls_keeps_ten_and_demotes_only_other_functions(luge, flight):
    luge.record("--last", "64M", "--snapshot-if", "handle_request>1ns", flight, "requests=1000000", "steps=3000000")
    assert len(saved_calls(luge)) == 10
    assert luge.row("handle_request")["timed_calls"] == 1_000_000
    assert luge.row("step")["timed_calls"] < luge.row("step")["calls"] == 3_000_000


def test_watching_demotes_nothing_under_all(luge, flight):
    luge.record("--all", "--last", "64M", "--snapshot-if", "late>1h", flight, "steps=2000000", "late")
    assert luge.row("step")["timed_calls"] == 2_000_000
    assert saved_calls(luge) == {}


def test_each_condition_counts_and_an_unmatched_one_is_reported(luge, flight):
    conditions = ["handle_request>1h", "handle_request > 1ms", "churn>0ns", "no_such_name>1ms", "late>1h"]
    outcome = luge.run("record", "-q", "--last", "1M", *(f"--snapshot-if={text}" for text in conditions),
                       flight, "request=2", "steps=100", "late")
    assert sorted(call["name"] for call in saved_calls(luge).values()) == ["churn", "handle_request"]
    [warning] = outcome.err.splitlines()
    assert "no_such_name" in warning


def test_call_that_a_full_disk_kept_out_of_the_trace_gets_no_snapshot(luge, folder, flight):
    record = f"{luge.path} record --all --last 64M --snapshot-if 'late>0ns' {flight} steps=10000000 sleep=100 late"
    outcome = run(["bash", "-c", f"ulimit -S -f 1500; exec {record}"], folder)
    assert outcome.status == 0 and "cut short" in outcome.err
    assert saved_calls(luge) == {}


def test_snapshots_move_and_go_with_their_trace(luge, folder, flight):
    luge.record("--last", "1M", "--snapshot-if", "handle_request>1ms", flight, "request=2")
    luge.record("true")
    assert luge.calls("luge.trace.old/snapshot-1")["handle_request"] == 1
    luge.record("true")
    assert list(folder.glob("*/snapshot-*")) == []
