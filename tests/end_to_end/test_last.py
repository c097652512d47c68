"""`luge last` explains a crash or a hang from one recording."""

import csv
import os
import signal

import pytest

from faults import MODES, eventually
from running import PATIENCE_S, started


def stacks(last):
    return sorted([call["name"] for call in thread["stack"]] for thread in last["threads"])


def record_crash(luge, build, *options, arguments=()):
    outcome = luge.run("record", "-q", "--skip", "*sleep", *options, build("stale_cache.c"), *arguments)
    assert outcome.status == -signal.SIGSEGV


@MODES
def test_quiet_thread_is_seen_beside_the_busy_one(luge, build, mode):
    record_crash(luge, build, *mode)
    last = luge.ask("last", "--limit", "6")
    assert last["processes"][0]["end"] == {"how": "signal", "signal": "SIGSEGV"}
    assert [row["start_ns"] for row in last["rows"]] == sorted(row["start_ns"] for row in last["rows"])
    rows = {row["name"]: row for row in last["rows"]}
    assert rows.keys() >= {"sweep", "heartbeat", "look_up"}
    assert rows["heartbeat"]["calls"] >= 150 and rows["heartbeat"]["caller"] == "janitor"
    assert rows["sweep"]["tid"] != rows["look_up"]["tid"]


@MODES
def test_rare_call_is_pointed_out(luge, build, mode):
    record_crash(luge, build, *mode)
    (unusual,) = luge.ask("last")["unusual"]
    assert (unusual["name"], unusual["calls"] + unusual["earlier_calls"]) == ("sweep", 3)
    assert "Unusual  sweep in thread" in luge.run("last").out


def test_a_call_is_not_new_because_its_past_is_overwritten(luge, build):
    luge.record("--all", "--last", "64K", build("flight.c"), "quiet", "sleep=300", "steps=3000000", "late")
    assert [call["name"] for call in luge.ask("last", "--skip", "churn")["unusual"]] == ["late"]


def test_crash_in_counted_code_is_named(luge, build):
    record_crash(luge, build)
    assert luge.row("look_up")["estimated"]
    last = luge.ask("last")
    assert stacks(last) == [["janitor"], ["main"]]
    crashed = last["threads"][0]
    assert crashed["tid"] == last["processes"][0]["pid"]
    assert crashed["last_counted"] == {
        "name": "hash", "after_timed_calls": True, "callers": ["look_up"], "other_callers_known": False}
    assert "hash [counted; entered last]" in luge.run("last").out


def test_counted_code_is_not_blamed_after_a_timed_call(luge, build):
    record_crash(luge, build, arguments=["timed"])
    last = luge.ask("last")
    assert stacks(last) == [["janitor"], ["main", "report"]]
    assert last["threads"][0]["last_counted"]["after_timed_calls"] is False
    assert [call["name"] for call in last["unusual"]] == ["report", "sweep"]


def test_every_format_and_the_filters(luge, build):
    record_crash(luge, build, "--all")
    last = luge.ask("last")
    assert stacks(last) == [["janitor"], ["main", "look_up"]]
    rows = list(csv.DictReader(luge.run("last", "--format", "csv").out.splitlines()))
    assert [row["Name"] for row in rows if row["What"] == "open"] == ["main", "look_up", "janitor"]
    assert [row["Name"] for row in rows if row["What"] == "recent"] == [row["name"] for row in last["rows"]]

    assert stacks(luge.ask("last", "--thread", str(last["threads"][1]["tid"]))) == [["janitor"]]
    assert {row["name"] for row in luge.ask("last", "--only", "sweep")["rows"]} == {"sweep"}
    first_sweep = luge.ask("calls", "--only", "sweep")["rows"][0]["start_ns"]
    earlier = luge.ask("last", "--to", f"{first_sweep}ns")
    assert stacks(earlier) == [["janitor"], ["main"]]
    assert all(row["start_ns"] < first_sweep for row in earlier["rows"])
    assert all(call["start_ns"] + call["open_ns"] == first_sweep for thread in earlier["threads"]
               for call in thread["stack"])


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["ended", "salvaged"])
def test_hang_is_explained_while_it_lasts_and_afterwards(luge, folder, build, send):
    expected = [["audit", "lock_accounts", "pthread_mutex_lock"],
                ["main", "transfer", "lock_journal", "pthread_mutex_lock"]]

    def shows_deadlock():
        # At first there may be nothing to read.
        return luge.run("last").status == 0 and stacks(luge.ask("last")) == expected

    with started([luge.path, "record", "-q", build("deadlock.c")], folder) as recorder:
        assert recorder.stdout.readline() == "stuck\n"
        eventually(shows_deadlock)
        first, second = luge.ask("last"), luge.ask("last")
        assert first["processes"][0]["live"] and first["processes"][0]["end"]["how"] == "running"
        assert second["threads"][0]["stack"][-1]["open_ns"] > first["threads"][0]["stack"][-1]["open_ns"]
        send(first["processes"][0]["pid"] if send is os.kill else recorder.pid, signal.SIGKILL)
        recorder.communicate(timeout=PATIENCE_S)
    last = luge.ask("last")
    assert stacks(last) == expected and not last["processes"][0]["live"]
    waits = {thread["stack"][-1]["args"]["name"]: (thread["tid"], thread["stack"][-1]["args"]["holder"])
             for thread in last["threads"]}
    assert waits["accounts"] == waits["journal"][::-1]
    assert f'mutex="accounts" holder={waits["accounts"][1]}' in luge.run("last").out


def test_cut_trace_shows_its_own_end(luge, folder, build):
    record_crash(luge, build, "--all")
    (file,) = (folder / "luge.trace").iterdir()
    os.truncate(file, file.stat().st_size // 2)
    last = luge.ask("last")
    assert last["complete"] is False
    assert last["processes"][0]["end"]["how"] != "signal"
    assert "main" in [stack[0] for stack in stacks(last) if stack]


def test_crashed_child_comes_first_and_deep_recursion_is_folded(luge, build):
    luge.record(build("endings.cpp"), "overflow", "child")
    child, parent = luge.ask("last")["processes"]
    assert (child["end"]["signal"], parent["end"]["how"]) == ("SIGSEGV", "return")
    table = luge.run("last").out
    assert " deep]" in table and len(table.splitlines()) < 50
