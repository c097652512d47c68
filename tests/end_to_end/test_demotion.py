"""A hot, tiny function has only a fair choice of its calls timed, and its count stays exact."""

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


def timed_calls(luge, name, *filters):
    return luge.ask("calls", "--only", name, "--limit", "0", *filters)["rows"]


def test_the_choice_of_calls_follows_neither_their_order_nor_their_length(luge, build):
    luge.record(build("changing.c"), "pattern")
    durations = [call["duration_ns"] for call in timed_calls(luge, "work", "--under", "in_a_pattern")]
    assert 50 < len(durations) < 1_000_000
    long_calls = sum(duration >= 1900 for duration in durations)
    assert abs(long_calls - len(durations) / 4) < 5 * (len(durations) * 3 / 16) ** 0.5 + len(durations) / 50
    assert luge.row("work")["calls"] == 22_000_000


@pytest.mark.parametrize("env", [{}, {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}], ids=["usual", "no-rseq"])
def test_a_function_is_timed_again_for_as_long_as_it_is_slow(luge, build, env):
    luge.record(build("changing.c"), "slow", env=env)
    slow = timed_calls(luge, "work", "--under", "slowly")
    assert len(slow) > 10_000 and min(call["duration_ns"] for call in slow) > 49_000
    work = luge.row("work")
    assert work["calls"] == 60_020_000 and work["timed_calls"] < 6_000_000
    assert work["p50_ns"] < 5_000


def test_a_tiny_function_whose_probes_cost_little_stays_timed(luge, build):
    luge.record("--skip", "now", build("changing.c"), "seldom")
    assert luge.row("work")["timed_calls"] == 30_000


def test_the_count_is_exact_when_a_signal_handler_calls_the_function_too(luge, build):
    calls = int(luge.record(build("changing.c"), "signals"))
    assert luge.row("work")["calls"] == 20_000_000 + calls and luge.is_whole()


def test_a_chosen_call_ends_where_it_should_after_a_jump_out_of_others(luge, build):
    luge.record(build("changing.c"), "jumps")
    survive = luge.row("survive")
    assert survive["timed_calls"] < survive["calls"] == 2_000_000 and luge.row("descend")["calls"] == 8_000_000
    # The one call that was open at the demotion has no end.
    assert sum(call["ending"] != "returned" for call in timed_calls(luge, "survive")) <= 1


def test_all_times_every_call(luge, build):
    luge.record("--all", build("hot.c"), "2")
    tiny = luge.row("tiny")
    assert (tiny["calls"], tiny["timed_calls"], tiny["estimated"]) == (2 * CALLS_PER_THREAD,) * 2 + (False,)
    assert luge.is_whole()


@pytest.mark.parametrize("options, flags, call", [
    ([], [], "changed"),
    ([], ["-fno-pie", "-no-pie", "-fcf-protection"], "changed"),
    (["--skip", "repeat"], [], "kept"),
    (["--duration", "100s"], [], "kept"),
    ([], ["-fpatchable-function-entry=5"], "kept"),
])
def test_a_hot_call_goes_straight_to_the_count_where_it_may(luge, build, options, flags, call):
    assert luge.record(*options, build("call_sites.c", *flags)).strip() == call
    assert luge.row("tiny")["calls"] == 50_000_001


@pytest.mark.parametrize("binding, call", [("now", "changed"), ("lazy", "kept")])
def test_a_hot_call_leaves_out_the_plt_if_that_is_bound_for_good(luge, build, binding, call):
    library = build("call_sites.c", "-DLIBRARY", "-shared", "-fPIC", f"-Wl,-z,{binding}", output="libsites.so")
    assert luge.record(build("call_sites.c", "-DPROGRAM", library)).strip() == call
    assert luge.row("tiny")["calls"] == 50_000_001
