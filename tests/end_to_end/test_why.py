"""`luge why` on programs with planted causes, and on one with none."""

import json
import shlex

import pytest

from confined import CONFINED
from kernel import need_perf_events
from running import output_of, tool

NOT_THE_PROGRAMS = {"preempted", "luge", "unexplained"}
PLANTED = 8


@pytest.fixture
def explain(luge, build, folder):
    def record_and_ask(*arguments, name="handle", confined=False):
        if not confined:
            need_perf_events()
        record = [luge.path, "record", "-q", build("slow_causes.c", "-w"), *arguments]
        output_of([*CONFINED, *record] if confined else record, folder)
        return luge.ask("why", name)
    return record_and_ask


def calls_with(report, *words):
    return sum(row["calls"] for row in report["rows"] if all(part in row["description"] for part in words))


def assert_nothing_is_blamed(report):
    """But on a busy machine, a page fault does block now and then."""
    blamed = [row for row in report["rows"] if row["cause"] not in NOT_THE_PROGRAMS]
    assert len(blamed) <= 3 and all(row["cause"] == "blocked" for row in blamed), blamed


def show(luge, row, *options):
    return output_of([luge.path, *shlex.split(row["command"])[1:], *options], luge.folder)


# On a busy machine, some of the planted calls are held up for longer still by something else.
@pytest.mark.parametrize("planted, cause, words", [
    ("mutex", "lock", ["waited for mutex index_lock in lookup, held by thread", "reload > usleep"]),
    ("rwlock", "lock", ["waited for rwlock config_lock in lookup, held by thread", "reload > usleep"]),
    ("semaphore", "wait", ["waited for semaphore answered, ended by thread", "produce > usleep"]),
    ("pipe", "io", ['blocked in read("pipe:[', "1 B), called from fetch"]),
    ("sleep", "sleep", ["slept in usleep(12.0 ms), called from back_off"]),
    ("blocked", "blocked", ["blocked in ", "raw_sleep"]),
    ("code", "other_code", ["ran collect_garbage, which typical calls do not"]),
    ("more", "more_calls", ["made more calls: 5,000 of visit; typically 2"]),
    ("own", "more_work", ["ran longer in checksum's own code"]),
    ("libc", "more_work", ["ran longer in ", "memchr", "called from search"]),
])
def test_the_planted_cause_comes_first(luge, explain, planted, cause, words):
    report = explain(planted)
    group = next(row for row in report["rows"]
                 if row["cause"] not in NOT_THE_PROGRAMS and row["extra_ns"] > 2e6 and row["calls"] > 1)
    assert group["cause"] == cause and all(part in group["description"] for part in words), report
    assert PLANTED / 4 <= group["calls"] <= PLANTED
    assert report["calls"] == 4000 and report["p50_ns"] < report["over_ns"] < group["example"]["duration_ns"]

    shown = show(luge, group)
    assert "beside a median call" in shown and group["name"] in shown


def test_preemption_is_not_blamed_on_the_program(explain):
    report = explain("preempted")
    assert_nothing_is_blamed(report)
    assert sum(row["calls"] for row in report["rows"] if row["cause"] == "preempted") >= PLANTED / 2


def test_without_a_cause_nothing_in_the_program_is_blamed(explain):
    assert_nothing_is_blamed(explain("none"))


@pytest.mark.parametrize("confined", [False, True])
@pytest.mark.parametrize("planted, words", [
    ("code", ["ran collect_garbage"]), ("busy-holder", ["waited for mutex index_lock", "rebuild"])])
def test_work_comes_before_the_scheduler(explain, planted, words, confined):
    report = explain(planted, "crowded", confined=confined)
    first = report["rows"][0]["description"]
    assert all(part in first for part in words) and "also preempted" in first, report
    assert calls_with(report, *words) >= PLANTED - 2


def test_counted_calls_have_their_own_time(explain):
    report = explain("counted")
    assert calls_with(report, "step") >= PLANTED / 2 and calls_with(report, "which typical calls do not") == 0, report


@pytest.mark.parametrize("planted, words", [("tiny", "ran longer in tiny"), ("tiny-call", "slept in usleep(12.0 ms)")])
def test_demotion_does_not_hide_slow_calls(luge, explain, planted, words):
    report = explain(planted, name="tiny")
    assert report["timed_calls"] < report["calls"] / 4 and report["calls"] == luge.row("tiny")["calls"]
    assert 2 <= calls_with(report, words) <= PLANTED, report
    row = next(row for row in report["rows"] if words in row["description"])
    assert "beside a median call" in show(luge, row)


@pytest.mark.parametrize("name", ["handle", "step"])
def test_the_headline_is_that_of_stats(luge, explain, name):
    report, row = explain("more", name=name), luge.row(name)
    fields = ["calls", "timed_calls", "p50_ns", "p99_ns", "max_ns"]
    assert [report[field] for field in fields] == [row[field] for field in fields]


@pytest.mark.parametrize("planted, name", [("libc", "memchr"), ("counted", "step")])
def test_a_call_divides_as_in_the_profile(luge, explain, planted, name):
    group = max((row for row in explain(planted)["rows"] if name in row["description"]),
                key=lambda row: row["extra_ns"])
    call = group["example"]
    times = ["--from", f"{call['start_ns']}ns", "--to", f"{call['start_ns'] + call['duration_ns']}ns"]
    in_profile = sum(row["cpu_ns"] for row in luge.ask("stats", *times)["rows"] if name in row["name"])
    shown = json.loads(show(luge, group, "--format", "json"))["rows"]
    in_call = sum(row["total_ns"] - row["preempted_ns"] - row["luge_ns"] for row in shown if name in row["name"])
    assert in_profile > 1e6 and in_call == pytest.approx(in_profile, rel=0.25)


def test_a_loop_of_fast_calls_is_no_slow_call(explain):
    assert_nothing_is_blamed(explain("tiny-loop", name="tiny"))


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_a_wait_for_a_future_shows_the_worker(luge, build, optimisation):
    luge.record(build("slow_pool.cpp", "-std=c++17", optimisation))
    report = luge.ask("why", "handle")
    descriptions = [row["description"] for row in report["rows"]]
    assert len(set(descriptions)) == len(descriptions)
    assert all(row["max_extra_ns"] <= 8 * row["min_extra_ns"] for row in report["rows"])
    first = report["rows"][0]
    assert first["cause"] == "wait" and "ended by thread worker-" in first["description"], report
    assert "Pool::serve" in first["description"] or optimisation == "-O0"
    assert "compress_archive" in first["description"] and "std::" not in first["description"]

    assert "compress_archive" in show(luge, first).split("Meanwhile in thread worker-")[1]
    holder = json.loads(show(luge, first, "--format", "json"))["holder"]
    assert holder["tid"] == first["holder"]["tid"]
    assert not any(row["name"].startswith("std::") for row in holder["rows"])


def test_samples_alone_cannot_answer(luge, build):
    luge.record(build("slow_causes.c", "-w", "-static"), "own")
    outcome = luge.run("why", "checksum")
    assert outcome.status == 1 and "the trace has only samples" in outcome.err
    assert "`luge tree --under checksum`" in outcome.err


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


def test_a_recursive_function_has_as_many_calls_as_in_stats(luge, folder):
    (folder / "nested.c").write_text("""
        volatile int sink;
        __attribute__((noipa)) void descend(int depth) { if (depth > 0) descend(depth - 1); sink++; }
        int main(void) { for (int i = 0; i < 50000; i++) descend(6); }""")
    output_of([tool("gcc"), "-O2", "nested.c", "-o", "nested"], folder)
    luge.record("--all", "./nested")
    report = luge.ask("why", "descend")
    assert (report["calls"], report["timed_calls"], report["inner_calls"]) == (350_000, 350_000, 300_000)
    assert luge.run("why", "descend").out.startswith("350,000 calls (50,000 outermost) ")
    luge.record("./nested")
    assert luge.ask("why", "descend")["calls"] == luge.row("descend")["calls"] == 350_000
