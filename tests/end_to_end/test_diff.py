"""`luge diff` on real recordings. The arithmetic has unit tests of its own."""

import json
import xml.etree.ElementTree as ElementTree

import pytest

from confined import CONFINED
from running import output_of


@pytest.fixture
def record(luge, build):
    programs = {"old": build("versions.c", output="app-1.0"), "new": build("versions.c", "-DNEW=1", output="renamed")}

    def run_version(version, trace):
        luge.record("-o", trace, programs[version])
    return run_version


def test_a_rebuilt_and_renamed_program(luge, folder, record):
    for run in "123":
        record("old", f"before/{run}")
        record("new", f"after/{run}")
    report = luge.ask("diff", "before", "after")
    assert report == luge.ask("diff", "before/1", "before/2", "before/3", "--vs", "after/1", "after/2", "after/3")
    sleep = report["rows"][0]
    assert sleep["name"] == "usleep" and {caller["name"] for caller in sleep["callers"]} >= {"parse", "render"}
    assert "called from" in luge.run("diff", "before", "after").out

    report = luge.ask("diff", "--kinds", "function", "before", "after")
    findings = {row["name"]: row for row in report["rows"] if row["finding"]}
    assert {name: row["causes"][0] for name, row in findings.items()} == {
        "parse": "slower per call", "render": "called more often", "audit": "new"}
    assert (findings["render"]["old_calls"], findings["render"]["new_calls"]) == (10, 30)
    assert (report["old_runs"], report["new_runs"]) == (3, 3) and report["noise_ns"] is not None

    assert luge.run("diff", "before", "after", "--fail-over", "5").status == 3
    assert luge.run("diff", "before", "after", "--fail-over", "900%").status == 0
    assert luge.run("diff", "after", "before", "--fail-over", "5").status == 0

    assert luge.run("diff", "before", "after", "--kinds", "function", "-o", "change.svg").status == 0
    frames = ElementTree.parse(folder / "change.svg").iterfind(".//*[@data-size]")
    hues = {node[2].text: node[1].get("fill") for node in frames}
    assert hues["parse"].startswith("hsl(4,") and {"main", "audit", "steady"} < set(hues)


def test_a_program_against_itself_has_no_finding(luge, record):
    for run in "1234":
        record("old", f"first/{run}")
        record("old", f"second/{run}")
    outcome = luge.run("diff", "first", "second", "--fail-over", "25")
    assert outcome.status == 0 and "No finding" in outcome.out


@pytest.fixture
def record_waits(luge, build):
    program = build("waits.cpp")

    def run_shape(trace, *arguments, prefix=()):
        output_of([*prefix, luge.path, "record", "-q", "-o", trace, program, *arguments], luge.folder)
    return run_shape


@pytest.mark.parametrize("prefix", [(), CONFINED], ids=["plain", "confined"])
def test_idle_time_neither_hides_a_regression_nor_causes_one(luge, record_waits, prefix):
    for shape in "relative", "absolute", "timeout", "run_one":
        record_waits("old", shape, "2000", "2", prefix=prefix)
        record_waits("slow", shape, "7000", "2", prefix=prefix)
        record_waits("more_idle", shape, "2000", "8", prefix=prefix)
        assert luge.run("diff", "old", "slow", "--fail-over", "80").status == 3, shape
        assert luge.run("diff", "old", "more_idle", "--fail-over", "80").status == 0, shape


def test_a_wait_that_holds_a_request_up_is_a_regression(luge, record_waits):
    for shape in "sleep", "future", "poll", "lock":
        record_waits("old", shape, "200", "1", "0")
        record_waits("new", shape, "200", "1", "15000")
        report = luge.ask("diff", "old", "new")
        assert report["new_ns"] > 40 * 14e6 and report["new_ns"] > 1.5 * report["old_ns"], shape


def test_gates_on_single_functions(luge, record_waits):
    record_waits("old", "sleep", "1000", "0", "1000")
    record_waits("busier", "sleep", "2000", "0", "1000")
    record_waits("sleepier", "sleep", "1000", "0", "30000")

    def verdicts(new, *gates):
        outcome = luge.run("diff", "old", new, "--format", "json", *(f"--fail-if={gate}" for gate in gates))
        report = json.loads(outcome.out)["gates"]
        assert outcome.status == (3 if any(gate["failed"] for gate in report) else 0)
        assert [f"'{gate}' fails" in outcome.err for gate in gates] == [gate["failed"] for gate in report]
        return report

    cpu, calls = verdicts("busier", "request_sleep:cpu>40%", "request*:calls>0%")
    assert cpu["failed"] and not calls["failed"]
    assert cpu["over"][0]["name"] == "request_sleep" and cpu["over"][0]["new"] == pytest.approx(40 * 2e6, rel=0.25)
    cpu, work = verdicts("sleepier", "request_sleep:cpu>40%", "request_sleep:work>100%")
    assert work["failed"] and not cpu["failed"]


def test_a_gate_on_calls_is_exact(luge, build):
    program = build("steps.c")
    luge.record("-o", "old", program, "300000")
    luge.record("-o", "timed", "--all", program, "300000")
    luge.record("-o", "new", program, "300001")
    assert luge.run("diff", "old", "timed", "--fail-if", "step:calls>0%").status == 0
    outcome = luge.run("diff", "old", "new", "--fail-if", "step:calls>0%")
    assert outcome.status == 3 and "from 300,000 to 300,001" in outcome.err
    luge.record("-o", "long", program, "5000000")
    outcome = luge.run("diff", "long", "long", "--fail-if", "step:calls>0%", "--under", "main")
    assert outcome.status == 1 and "are an estimate" in outcome.err


def test_figures_are_those_of_stats(luge, record_waits):
    record_waits("luge.trace", "run_one")
    for words in [], ["--kinds", "function"], ["--under", "compute"], ["--from", "30ms"]:
        rows = luge.ask("diff", "luge.trace", "luge.trace", *words)["rows"]
        figures = {row["name"]: (row["new_calls"], row["new_self_ns"]) for row in rows}
        for row in luge.rows(*words):
            if row["name"] in {"compute", "run_one", "usleep", "pthread_cond_wait"} and row["kind"] != "sample":
                assert figures[row["name"]] == (row["calls"], row["self_ns"])
        assert "compute" in figures


def test_a_function_that_only_samples_know(luge, build):
    static = build("steps.c", "-static", output="static")
    luge.record("-o", "old", "--sample", "2000", static, "500000")
    luge.record("-o", "new", "--sample", "2000", static, "3000000")
    row = luge.ask("diff", "old", "new")["rows"][0]
    assert (row["name"], row["kind"], row["causes"]) == ("step", "sample", ["more time"])
    assert luge.run("diff", "old", "new", "--fail-if", "step:cpu>100%").status == 3
    assert "only samples know" in luge.run("diff", "old", "new", "--fail-if", "step:calls>0%").err

    luge.record("-o", "traced", build("steps.c"), "500000")
    rows = [row for row in luge.ask("diff", "old", "traced")["rows"] if row["name"] == "step"]
    assert [row["kind"] for row in rows] == ["function"] and min(rows[0]["old_self_ns"], rows[0]["new_self_ns"]) > 0
    assert "not all calls of step" in luge.run("diff", "old", "traced", "--fail-if", "step:calls>0%").err


def test_bad_input(luge, record):
    record("old", "one")
    for arguments, status, message in [
            (["one"], 2, "name two traces"), (["one", "missing"], 1, "there is no trace at missing"),
            (["one", "one", "--vs", "one"], 2, "named twice"),
            (["one", "one", "--fail-over", "x"], 2, "not a percentage"),
            (["one", "one", "--fail-if", "parse:cpu"], 2, "in quotes"),
            (["one", "one", "--fail-if", "parse:speed>1%"], 2, "cpu, work, p99, calls"),
            (["one", "one", "--fail-if", "parse:calls>100"], 2, "not a percentage"),
            (["one", "one", "--fail-if", "parse:cpu>-1%"], 2, "not a percentage"),
            (["one", "one", "--fail-if", "pars:cpu>1%"], 1, "did you mean 'parse'"),
            (["one", "one", "--fail-if", "parse:cpu>1%", "--skip", "parse"], 1, "the filter leaves out"),
            (["one", "one", "--only", "nothing"], 1, "matches no name")]:
        outcome = luge.run("diff", *arguments)
        assert outcome.status == status and message in outcome.err
