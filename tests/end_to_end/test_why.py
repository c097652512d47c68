"""`luge why` on programs with planted causes, and on one with none."""

import shlex

import pytest

from kernel import need_perf_events
from running import output_of

NOT_THE_PROGRAMS = {"preempted", "luge", "unexplained"}
PLANTED = 8


@pytest.fixture
def explain(luge, build):
    def record_and_ask(cause, name="handle"):
        need_perf_events(luge)
        luge.record(build("slow_causes.c", "-w"), cause)
        return luge.ask("why", name)
    return record_and_ask


# On a busy machine, some of the planted calls are held up for longer still by something else.
@pytest.mark.parametrize("planted, cause, words", [
    ("mutex", "lock", ["waited for mutex index_lock in lookup, held by thread", "reload > usleep"]),
    ("rwlock", "lock", ["waited for rwlock config_lock in lookup, held by thread", "reload > usleep"]),
    ("semaphore", "wait", ["waited for semaphore answered, ended by thread", "produce > usleep"]),
    ("pipe", "io", ['blocked in read("pipe:[', "1 B), called from fetch"]),
    ("sleep", "sleep", ["slept in usleep(12.0 ms), called from back_off"]),
    ("blocked", "blocked", ["blocked in raw_sleep"]),
    ("code", "other_code", ["ran collect_garbage, which typical calls do not"]),
    ("more", "more_calls", ["made more calls: 5,000 of visit; typically 2"]),
    ("counted", "more_calls", ["made more calls: about ", "of step"]),
    ("own", "unexplained", ["the time passed in checksum's own code"]),
])
def test_the_planted_cause_comes_first(luge, folder, explain, planted, cause, words):
    report = explain(planted)
    group = next(row for row in report["rows"]
                 if row["cause"] != "preempted" and row["extra_ns"] > 2e6 and row["calls"] > 1)
    assert group["cause"] == cause and all(part in group["description"] for part in words), report
    assert PLANTED / 4 <= group["calls"] <= PLANTED
    assert report["calls"] == 4000 and report["p50_ns"] < report["over_ns"] < group["example"]["duration_ns"]

    shown = output_of([luge.path, *shlex.split(group["command"])[1:]], folder)
    assert "beside a median call" in shown and group["name"] in shown


def test_preemption_is_not_blamed_on_the_program(explain):
    rows = explain("preempted")["rows"]
    assert {row["cause"] for row in rows} <= NOT_THE_PROGRAMS
    assert sum(row["calls"] for row in rows if row["cause"] == "preempted") >= PLANTED / 2


def test_without_a_cause_nothing_in_the_program_is_blamed(explain):
    assert {row["cause"] for row in explain("none")["rows"]} <= NOT_THE_PROGRAMS


@pytest.mark.parametrize("planted, words", [("tiny", "after entering tiny"), ("tiny-call", "slept in usleep(12.0 ms)")])
def test_demotion_does_not_hide_slow_calls(luge, explain, planted, words):
    report = explain(planted, "tiny")
    assert report["timed_calls"] < report["calls"] / 4 and report["calls"] == luge.row("tiny")["calls"]
    assert sum(row["calls"] for row in report["rows"] if words in row["description"]) >= 2, report


def test_time_keeps_a_function_from_being_demoted(luge, build):
    luge.record("--time", "step", build("slow_causes.c", "-w"), "none")
    assert (luge.row("step")["timed_calls"], luge.row("step")["estimated"]) == (2_000_000, False)


def test_bad_input(luge, build):
    luge.record(build("slow_causes.c", "-w"), "none")
    for arguments, status, message in [
            ([], 2, "NAME is required"), (["handel"], 1, "did you mean 'handle'"), (["*"], 1, "name one"),
            (["handle", "--over", "5"], 2, "needs a unit"),
            (["handle", "--show", "1ns"], 1, "no call of handle starts"),
            (["handle", "missing.trace"], 1, "there is no trace")]:
        outcome = luge.run("why", *arguments)
        assert outcome.status == status and message in outcome.err
    assert "none stands out" in luge.run("why", "handle", "--over", "1h").out
    assert luge.ask("why", "handle", "--over", "1ns") == luge.ask("why", "handle")
    assert "A typical call takes longer than --over" in luge.run("why", "handle", "--over", "1ns").out
