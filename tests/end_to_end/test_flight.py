"""`luge record --last`: what the window keeps, what the trace says of the rest, and kills."""

import json
import shutil
import signal
import struct
import time

import pytest

from flights import file_of, timed_calls_ever, waiting
from running import PATIENCE_S, run

KB = 1024


@pytest.fixture
def flight(build):
    return build("flight.c")


def steps_made(folder):
    return struct.unpack("l", (folder / "steps").read_bytes())[0]


@pytest.mark.parametrize("kilobytes", [64, 1024])
def test_size_window_keeps_the_newest_calls_and_counts_the_rest(luge, folder, flight, kilobytes):
    luge.record("--all", "--last", f"{kilobytes}K", flight, "early", "steps=10000000", "late")
    assert [path.suffix for path in (folder / "luge.trace").iterdir()] == [".luge"]
    assert kilobytes * KB / 2 < file_of(folder / "luge.trace").stat().st_size <= kilobytes * KB
    calls = luge.calls()
    assert (calls["early"], calls["late"]) == (0, 1)
    assert 0 < calls["step"] < 10_000_000
    assert luge.is_whole()

    # Luge's own waits are calls too, and few.
    assert 10_000_004 <= timed_calls_ever(luge) < 10_005_000


def test_a_fibers_call_keeps_its_end_when_the_thread_that_ended_it_is_cut(luge, folder, flight):
    luge.record("--all", "--last", "64K", flight, "early", "fiber", "late", "steps=10000000")
    assert file_of(folder / "luge.trace").stat().st_size <= 64 * KB
    assert (luge.calls()["early"], luge.calls()["late"]) == (0, 0)
    [moves] = luge.ask("calls", "--only", "moves")["rows"]
    first_step = luge.ask("calls", "--only", "step", "-n", "1")["rows"][0]
    assert moves["ending"] == "returned" and moves["start_ns"] + moves["duration_ns"] < first_step["start_ns"]


def test_run_that_fits_the_window_is_an_ordinary_trace(luge, flight):
    steps = "early", "threads=3", "forks=2", "steps=100", "late"
    luge.record("-o", "normal", flight, *steps)
    for window in "1M", "1h":
        luge.record("--last", window, flight, *steps)
        assert luge.calls() == luge.calls("normal")
        assert luge.run("stats").err == ""
        assert "nothing was overwritten" in luge.run("info").out


def test_frames_opened_before_the_window_keep_their_names(luge, flight):
    luge.record("--all", "--last", "128K", flight, "steps=3000000", "late")
    steps = luge.calls()["step"]
    assert luge.calls_by_path()["main;churn;step"] in (steps, steps - 1)  # one may have begun before
    rows = {row["name"]: row for row in luge.rows()}
    assert rows["main"]["total_ns"] >= rows["churn"]["total_ns"] >= rows["step"]["total_ns"]
    # Sums cover the window, and a call's own duration is whole.
    main, churn = luge.ask("calls", "--limit", "2")["rows"]
    assert (main["name"], churn["name"]) == ("main", "churn")
    assert churn["duration_ns"] > rows["churn"]["total_ns"]
    events = json.loads(luge.run("export", "--format", "chrome", "--skip", "step", "-o", "-").out)["traceEvents"]
    assert {"main", "churn", "late"} <= {event.get("name") for event in events}


def test_trace_says_what_was_overwritten(luge, flight):
    luge.record("--all", "--last", "128K", flight, "quiet", "steps=3000000")
    info = luge.ask("info")
    main, quiet = info["processes"][0]["threads"]
    assert (info["window"]["bytes"], info["window"]["duration_ns"]) == (128 * KB, None)
    assert 0 < main["whole_from_ns"] == info["window"]["whole_from_ns"] < info["duration_ns"]
    assert quiet["whole_from_ns"] is None
    assert "the last 128 KB; whole from" in luge.run("info").out
    for command in "stats", "tree", "calls":
        assert "only the flight recorder's window" in luge.run(command).err


def test_busy_threads_do_not_push_out_a_quiet_one(luge, flight):
    luge.record("--all", "--last", "256K", flight, "quiet", "threads=1", "noisy", "steps=5000000")
    calls, paths = luge.calls(), luge.calls_by_path()
    assert (paths["quiet_thread;rare"], paths["quiet_thread;idle"], paths["short_thread"]) == (100, 1, 1)
    assert calls["step"] > 0 and calls["noise"] > 0


def test_duration_window_keeps_the_last_calls_of_a_silent_thread(luge, flight):
    luge.record("--last", "200ms", flight, "early", "quiet", "threads=1", "sleep=1500", "late")
    calls = luge.calls()
    assert (calls["early"], calls["short_thread"], calls["late"]) == (0, 0, 1)
    assert luge.calls_by_path()["quiet_thread;rare"] == 100
    assert luge.ask("info")["window"]["dropped_threads"] == 1
    assert luge.is_whole()


@pytest.mark.parametrize("step, dropped", [("threads=5000", "dropped_threads"), ("forks=600", "dropped_processes")])
def test_ended_threads_and_processes_make_room(luge, folder, flight, step, dropped):
    luge.record("--all", "--last", "64K", flight, "quiet", step, "steps=1000000")
    assert file_of(folder / "luge.trace").stat().st_size <= 64 * KB
    info, calls = luge.ask("info"), luge.calls()
    assert info["window"][dropped] > 0
    count = int(step.split("=")[1])
    assert calls["short_thread"] + info["window"]["dropped_threads"] == count
    # A process's counters may outlast its thread.
    assert len(info["processes"]) + info["window"]["dropped_processes"] == 1 + (count if "forks" in step else 0)
    assert calls["rare"] == 100 and calls["step"] > 0
    assert info["processes"][0]["end"] == {"how": "return", "code": 0}


@pytest.mark.parametrize("window", ["64K", "10ms"])
def test_a_stack_that_outweighs_the_window_is_kept(luge, build, window):
    assert luge.run("record", "--last", window, build("bottomless.c")).status == -signal.SIGSEGV
    stack = luge.ask("last")["threads"][0]["stack"]
    assert stack[0]["name"] == "main" and len(stack) > 100_000


def test_the_window_ends_at_the_crash_and_not_when_the_memory_has_been_freed(luge, build):
    assert luge.run("record", "--last", "10ms", build("bottomless.c"), "large").status == -signal.SIGSEGV
    assert [call["name"] for call in luge.ask("last")["threads"][0]["stack"]] == ["main", "crash"]


def test_file_shrinks_while_the_program_runs(luge, folder, flight):
    with waiting(luge, "--all", "--last", "128K", flight, "steps=10000000", "wait"):
        deadline = time.monotonic() + PATIENCE_S
        while luge.ask("info")["bytes"] > 192 * KB or "wait_for_line" not in luge.calls():
            assert time.monotonic() < deadline


def test_trace_can_be_read_while_its_file_is_being_replaced(luge, flight):
    with waiting(luge, "--all", "--last", "128K", flight, "quiet", "noisy", "wait"):
        for _ in range(10):
            outcome = luge.run("stats")
            assert outcome.status == 0 and "damaged" not in outcome.err, outcome.err


def test_recording_follows_its_folder_when_another_takes_its_place(luge, folder, flight):
    with waiting(luge, "--all", "--last", "128K", flight, "wait", "steps=3000000", "late"):
        luge.record("echo", "newer")
    assert luge.ask("info")["processes"][0]["command"] == ["echo", "newer"]
    assert file_of(folder / "luge.trace.old").stat().st_size <= 128 * KB
    assert luge.calls("luge.trace.old")["late"] == 1


def test_program_runs_on_when_its_trace_is_deleted(luge, folder, flight):
    with waiting(luge, "--all", "--last", "128K", flight, "wait", "steps=3000000"):
        shutil.rmtree(folder / "luge.trace")
    assert steps_made(folder) == 3_000_000
    assert not (folder / "luge.trace").exists()


def check_salvaged(luge, folder):
    info = luge.ask("info")
    assert info["processes"][0]["end"] == {"how": "signal", "signal": "SIGKILL"}
    assert not any("damaged" in defect for defect in info["defects"])
    assert [path.suffix for path in (folder / "luge.trace").iterdir()] == [".luge"]
    # Besides the steps there are main, churn, a step in flight, and Luge's own waits, which are rarer than a
    # block that was lost or doubled would be long.
    assert 2 <= timed_calls_ever(luge) - steps_made(folder) < 500
    assert luge.calls_by_path()["main;churn;step"] > 0


def test_kill_of_program_and_recorder_loses_nothing(luge, folder, flight):
    outcome = luge.run("record", "--all", "--last", "128K", flight, "steps=3000000", "late", "kill")
    assert outcome.status == -signal.SIGKILL
    check_salvaged(luge, folder)
    assert luge.calls()["late"] == 1


@pytest.mark.parametrize("moment", [{}, {"KILL_AFTER": "1"}], ids=["before", "after"])
def test_kill_at_the_swap_of_files_loses_nothing(luge, folder, build, flight, moment):
    killer = build("kill_at_swap.c", "-shared", "-fPIC")
    command = [luge.path, "record", "--all", "--skip-module", killer.name, "--last", "128K", flight, "steps=500000000"]
    assert run(command, folder, {"LD_PRELOAD": str(killer), **moment}).status == -signal.SIGKILL
    check_salvaged(luge, folder)


def test_leftover_copy_does_not_keep_a_trace_from_being_replaced(luge, folder):
    luge.record("--last", "1M", "true")
    file_of(folder / "luge.trace").with_suffix(".luge-partial").write_text("half a copy")
    for _ in range(2):
        luge.record("true")


@pytest.mark.parametrize("options, remedy", [
    (["--last", "soon"], "64M"),
    (["--last", "10"], "10s"),
    (["--last", "0s"], "10s"),
    (["--last", "64m"], "64M or 64min"),
    (["--snapshot-if", "f>1ms"], "--last"),
    (["--last", "1M", "--snapshot-if", "f"], "NAME>DURATION"),
    (["--last", "1M", "--snapshot-if", ">1ms"], "NAME>DURATION"),
    (["--last", "1M", "--snapshot-if", "f>2"], "2ms"),
    (["--last", "1M", "--max-snapshots", "3"], "--snapshot-if"),
    (["--last", "1M", "--snapshot-if", "f>1ms", "--max-snapshots", "0"], "from 1"),
])
def test_bad_option_is_refused_before_anything_runs(luge, folder, options, remedy):
    outcome = luge.run("record", *options, "echo", "ran")
    assert (outcome.status, outcome.out) == (125, "")
    assert remedy in outcome.err
    assert not (folder / "luge.trace").exists()
