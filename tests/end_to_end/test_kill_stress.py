"""Killed at a random moment, a program's trace lacks no call that the program itself has counted."""

import os
import random
import signal
import struct
import time

import pytest

from faults import MODES, channel_files, kill_group_and_wait
from running import PATIENCE_S, SEED, started

FUNCTIONS = ("outer", "inner", "seldom")
SLOT = struct.Struct("4q32x")


def kill_after(luge, folder, command, delay, with_recorder):
    with started([luge.path, "record", "-q", *command], folder) as recorder:
        program = int(recorder.stdout.readline())
        time.sleep(delay)
        if with_recorder:
            kill_group_and_wait(recorder.pid, program)
        else:
            os.kill(program, signal.SIGKILL)
        assert recorder.wait(PATIENCE_S) == -signal.SIGKILL
    return recorder.pid


def check_against_counters(luge, counters, with_recorder):
    info = luge.ask("info")
    assert (info["complete"], info["lost_events"]) == (not with_recorder, 0), info["defects"]
    assert info["processes"][0]["end"] == {"how": "signal", "signal": "SIGKILL"}
    for tid, *counts in SLOT.iter_unpack(counters.read_bytes()):
        if tid == 0:
            continue  # it had not started
        calls = luge.calls("--thread", str(tid))
        extra = sorted(calls[name] - count for name, count in zip(FUNCTIONS, counts))
        assert extra in ([0, 0, 0], [0, 0, 1]), f"thread {tid} counted {counts}, and the trace has {calls}"


@MODES
@pytest.mark.parametrize("with_recorder", [False, True], ids=["alone", "with_recorder"])
def test_trace_matches_the_programs_counters(request, luge, folder, build, mode, with_recorder):
    counters = folder / "counters"
    command = [*mode, build("tally.c"), counters]
    moments = random.Random(f"{SEED} {mode} {with_recorder}")
    for number in range(250 if request.config.getoption("long") else 10):
        # From the start of the threads, through demotion, to beyond the recorder's first flush.
        delay = 0.00005 * 14_000 ** moments.random()
        print(f"seed {SEED}, round {number}: killed after {delay:.6f} s")
        recorder = kill_after(luge, folder, command, delay, with_recorder)
        check_against_counters(luge, counters, with_recorder)
        assert channel_files(recorder) == []
