"""Recorded times agree with CLOCK_MONOTONIC."""

import pytest


@pytest.mark.parametrize("env", [{}, {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}], ids=["usual", "no-rseq"])
def test_spinning_function_measures_within_two_percent(luge, build, env):
    # The program reads the clock on both sides of each probe, so a loaded machine moves the bounds too.
    inside, around = map(int, luge.record(build("spin.c"), env=env).split())
    row = luge.row("spin")
    assert row["calls"] == row["timed_calls"] == 10
    on_timeline = sum(luge.durations("spin"))
    assert inside * 0.98 <= on_timeline <= around * 1.02
    assert 0.9 * on_timeline <= row["total_ns"] <= on_timeline
