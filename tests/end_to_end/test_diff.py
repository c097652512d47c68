"""`luge diff` on real recordings. The arithmetic has unit tests of its own."""

import xml.etree.ElementTree as ElementTree

import pytest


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


def test_bad_input(luge, record):
    record("old", "one")
    for arguments, status, message in [
            (["one"], 2, "name two traces"), (["one", "missing"], 1, "there is no trace at missing"),
            (["one", "one", "--vs", "one"], 2, "named twice"),
            (["one", "one", "--fail-over", "x"], 2, "not a percentage"),
            (["one", "one", "--only", "nothing"], 1, "matches no name")]:
        outcome = luge.run("diff", *arguments)
        assert outcome.status == status and message in outcome.err
