"""What a newcomer meets: tables that show the work first, and mistakes that get a hint."""

import csv
import re

import pytest


def calls_in_table(text, name):
    return [int(calls) for calls in re.findall(rf" (\d+)  [│ ]*{name}$", text, re.MULTILINE)]


@pytest.mark.parametrize("helper, hides", [("lasting", True), ("brief", False)])
def test_sleeps_are_left_out_only_beside_other_threads(luge, build, helper, hides):
    luge.record(build("idlers.c"), helper)
    table, _, remarks = luge.run("stats").out.partition("\n\n")
    assert ("usleep" not in table, "Idle time is left out" in remarks) == (hides, hides)
    assert "usleep" in luge.run("stats", "--idle", "show").out and luge.calls()["usleep"] > 0
    assert luge.calls("--idle", "hide")["usleep"] == 0


def test_a_recursion_is_one_row_unless_levels_are_asked_for(luge, build):
    luge.record(build("idlers.c"), "brief")
    folded = luge.run("tree").out
    assert calls_in_table(folded, "descend") == calls_in_table(folded, "leaf") == [5] and "--unfold" in folded
    assert calls_in_table(luge.run("tree", "--unfold").out, "descend") == [1] * 5
    assert calls_in_table(luge.run("tree", "--under", "descend", "--depth", "2").out, "descend") == [1, 1]
    assert "--unfold" not in luge.run("tree", "--callers", "usleep").out


def test_a_percentage_does_not_depend_on_the_limit(luge, build):
    luge.record(build("idlers.c"), "brief")
    first, every = (list(csv.DictReader(luge.run("stats", "--format", "csv", "-n", limit).out.splitlines()))
                    for limit in ("1", "0"))
    assert first == every[:1] and float(first[0]["Percentage"]) < 60


@pytest.mark.parametrize("words, hint", [
    (["recrod"], "`luge record`"), (["stat"], "`luge stats`"), (["seq", "3"], "`luge record -- seq 3`"),
    (["stats", "--limt=3"], "try --limit"), (["record", "--smaple", "9", "true"], "try --sample"),
    (["why", ".", "parse"], "`luge why parse .`"), (["record", "seq 3"], "without quotes"),
])
def test_a_mistake_gets_a_hint(luge, words, hint):
    outcome = luge.run(*words)
    assert outcome.status != 0 and hint in outcome.err


def test_after_a_crash_the_next_step_is_the_last_calls(luge):
    assert "next: luge last" in luge.run("record", "sh", "-c", "kill -SEGV $$").err


def test_inspect_finds_a_program_as_a_shell_does(luge):
    assert luge.ask("inspect", "seq") == luge.ask("inspect", "/usr/bin/seq")
