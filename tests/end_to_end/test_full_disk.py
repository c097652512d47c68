"""The program runs on unharmed when the disk or /dev/shm is small or full, and the trace says what it lacks."""

import pytest

from faults import MODES, run_with_mounts, shell_words
from running import run

CALLS = 4_000_000


def record_on_small_disk(luge, folder, size, *arguments):
    """Leaves a copy of the trace in the usual place."""
    (folder / "disk").mkdir()
    record = shell_words([luge.path, "record", "-q", "-o", "disk/luge.trace", *arguments])
    script = f"{record}; status=$?; cp -r disk/luge.trace .; exit $status"
    return run_with_mounts(script, folder, {folder / "disk": f"size={size}"})


def record_with_file_limit(luge, folder, kilobytes, *arguments):
    record = shell_words([luge.path, "record", *arguments])
    return run(["bash", "-c", f"ulimit -f {kilobytes} && exec {record}"], folder)


def check_loss_is_reported(luge, outcome, cause, calls):
    assert (outcome.status, outcome.out) == (6, f"total={calls}\n")
    assert "warning" in outcome.err and cause in outcome.err
    info = luge.ask("info")
    assert info["complete"] is False
    assert info["processes"][0]["end"] == {"how": "exit", "code": 6}
    (gap,) = info["gaps"]
    assert cause in gap["what"] and info["defects"] == [gap["what"]]
    assert 0 <= gap["time_ns"] <= info["duration_ns"]
    # A call is two events, and a few calls are Luge's own waits.
    missing = calls - luge.calls()["step"]
    assert missing > 0 and info["lost_events"] == pytest.approx(2 * missing, rel=0.01)


def test_trace_fills_the_disk(luge, folder, build):
    outcome = record_on_small_disk(luge, folder, "512k", "--all", build("crowd.c"), "2", str(5 * CALLS))
    check_loss_is_reported(luge, outcome, "No space left on device", 10 * CALLS)


def test_program_fills_the_disk(luge, folder, build):
    program = [build("crowd.c"), "2", str(5 * CALLS), "disk/filling"]
    outcome = record_on_small_disk(luge, folder, "1m", "--all", *program)
    check_loss_is_reported(luge, outcome, "No space left on device", 10 * CALLS)
    # The newest events are worth the reserve.
    assert luge.calls()["leave"] == 1


def test_trace_reaches_the_file_size_limit(luge, folder, build):
    outcome = record_with_file_limit(luge, folder, 1024, "--all", build("crowd.c"), "2", str(5 * CALLS))
    check_loss_is_reported(luge, outcome, "File too large", 10 * CALLS)


def test_buffers_fit_within_the_file_size_limit(luge, folder, build):
    outcome = record_with_file_limit(luge, folder, 8192, "-q", build("crowd.c"), "16", "100000")
    assert (outcome.status, outcome.err) == (6, "")
    assert luge.calls()["step"] == 1_600_000
    assert luge.is_whole()


def test_file_size_limit_leaves_no_room_for_a_thread(luge, folder, build):
    outcome = record_with_file_limit(luge, folder, 360, build("crowd.c"), "2", "1000")
    assert (outcome.status, outcome.out) == (6, "total=2000\n")
    assert "no memory" in outcome.err
    assert luge.ask("info")["complete"] is False


def test_file_size_limit_leaves_no_room_for_the_recorder(luge, folder):
    outcome = record_with_file_limit(luge, folder, 100, "echo", "started")
    assert (outcome.status, outcome.out) == (125, "")
    assert "raise `ulimit -f`" in outcome.err


def record_with_shared_memory(luge, folder, size, *arguments):
    record = shell_words([luge.path, "record", *arguments])
    script = f"{record}; status=$?; ls /dev/shm luge.trace | grep luge-channel; exit $status"
    return run_with_mounts(script, folder, {"/dev/shm": f"size={size}"})


@MODES
@pytest.mark.parametrize("size", ["64m", "4k"])
def test_small_shared_memory_loses_nothing(luge, folder, build, mode, size):
    outcome = record_with_shared_memory(luge, folder, size, "-q", *mode, build("crowd.c"), "200", "20000")
    assert (outcome.status, outcome.out, outcome.err) == (6, f"total={CALLS}\n", "")
    assert luge.calls()["step"] == CALLS
    assert luge.is_whole()


@MODES
def test_program_fills_shared_memory(luge, folder, build, mode):
    program = [build("crowd.c"), "100", "1000", "/dev/shm/filling"]
    outcome = record_with_shared_memory(luge, folder, "64m", *mode, *program)
    assert (outcome.status, outcome.out) == (6, "total=100000\n")
    assert "no memory" in outcome.err
    info = luge.ask("info")
    assert info["complete"] is False
    assert 0 < 100_000 - luge.calls()["step"] <= info["lost_events"]
