"""A hot, tiny function stops being timed, and its count stays exact."""

import pytest

CALLS_PER_THREAD = 10_000_000


@pytest.mark.parametrize("env", [{}, {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}], ids=["usual", "no-rseq"])
@pytest.mark.parametrize("arguments, runs", [("1", 1), ("4", 4), ("1 fork", 3), ("3 fork", 9)])
def test_count_is_exact_and_time_is_estimated(luge, build, arguments, runs, env):
    luge.record(build("hot.c"), *arguments.split(), env=env)
    tiny, slow = luge.row("tiny"), luge.row("slow")
    assert tiny["calls"] == runs * CALLS_PER_THREAD
    assert 0 < tiny["timed_calls"] < tiny["calls"] and tiny["estimated"] is True
    assert (slow["calls"], slow["timed_calls"], slow["estimated"]) == (runs * 100, runs * 100, False)
    assert luge.is_whole()


def test_no_share_exceeds_the_whole_when_the_outermost_function_is_demoted(luge, build):
    luge.record("--only", "tiny", "--kinds", "function", build("hot.c"), "1")
    report = luge.ask("stats", "--only", "tiny")
    assert report["rows"][0]["estimated"] and report["rows"][0]["self_ns"] <= report["traced_ns"]


def test_all_times_every_call(luge, build):
    luge.record("--all", build("hot.c"), "2")
    tiny = luge.row("tiny")
    assert (tiny["calls"], tiny["timed_calls"], tiny["estimated"]) == (2 * CALLS_PER_THREAD,) * 2 + (False,)
    assert luge.is_whole()
