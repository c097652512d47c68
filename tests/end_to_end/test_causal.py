"""What should be faster: predictions against gains that follow from the programs' own amounts of work."""

import csv
import json
import os
from pathlib import Path

import pytest

from kernel import need_perf_events
from mpi_jobs import LIBRARIES, Mpi
from running import output_of, tool
from toolchains import need_adapter

HELD_UP = Path(__file__).parent / "programs/held_up.c"
COZ_VIEWER = Path("/usr/share/coz-profiler/viewer/js/profile.js")
# What speed-ups of 25, 50 and 100% save of the three rounds of held_up.c, in milliseconds.
SAVED_MS = {"slow": [67.5, 135, 180], "quick": [0, 0, 0], "last": [22.5, 45, 90]}


@pytest.fixture(autouse=True)
def context_switches():
    """Without them, the time that a loaded machine takes from a thread is only an estimate."""
    need_perf_events()


def saved_ms(answer, name, field="gain_percent"):
    curve = next(row["curve"] for row in answer["rows"] if row["name"] == name)
    return [point[field] * answer["goal_ns"] / 1e8 for point in curve if point["speedup_percent"] in (25, 50, 100)]


def expect_gains(luge, through, rounds=3):
    """On a loaded machine, a new thread may start only when the one that started it has done some of its work."""
    answer = luge.ask("causal", "--cores", "2", *(f"--only={name}" for name in SAVED_MS))
    assert answer["rows"][0]["name"] == "slow"
    for name, truth in SAVED_MS.items():
        assert saved_ms(answer, name) == pytest.approx([ms * rounds / 3 for ms in truth], abs=15 * rounds), name
    legs = luge.ask("causal", "--cores", "2", "--path")["rows"]
    assert [leg["name"] for leg in legs].count("slow") == rounds
    assert all(after["through"] == through for leg, after in zip(legs, legs[1:]) if leg["name"] == "slow")
    return legs


@pytest.mark.parametrize("how, through", [
    ("join", "join"), ("barrier", "barrier"), ("child", "child"), ("crash", "child"), ("pipe", "pipe"),
    ("fifo", "pipe"), ("eventfd", "pipe"), ("socketpair", "socket"), ("tcp", "socket")])
def test_a_thread_is_held_up_by_the_one_that_it_waits_for(luge, build, how, through):
    luge.record(build("held_up.c", "-pthread"), how)
    expect_gains(luge, through)


def test_likewise_in_a_team(luge, build):
    need_adapter(luge.path, "gomp")
    luge.record(build("held_up.c", "-pthread", "-fopenmp"), "team")
    expect_gains(luge, "team")


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("how", ["message", "collective"])
def test_likewise_among_ranks(luge, library, how):
    mpi = Mpi(library, luge)
    mpi.record(2, mpi.build(HELD_UP, "-pthread", "-DWITH_MPI"), how)
    expect_gains(luge, how)


def test_the_critical_path_of_a_build_is_a_chain_of_its_commands(luge, build, folder):
    program = build("held_up.c", "-pthread")
    rules = {"last": "slow quick", "slow": "", "quick": ""}
    (folder / "Makefile").write_text("".join(f"{name}: {needs}\n\t{program} {name}\n" for name, needs in rules.items()))
    luge.record(tool("make"), "-s", "-j2")
    legs = expect_gains(luge, "child", rounds=1)
    assert [leg["command"][-1] for leg in legs if leg["command"][0] == str(program)] == ["slow", "last"]
    assert "held_up slow" in luge.run("causal", "--cores", "2").out


def test_a_shell_does_not_wait_for_its_background_job(luge, build):
    program = build("held_up.c", "-pthread")
    luge.record("sh", "-c", f"{program} quick & {program} slow; {program} slow; {program} last; wait")
    answer = luge.ask("causal", "--cores", "2")
    assert saved_ms(answer, "quick", "max_gain_percent") == pytest.approx([0, 0, 0], abs=5)
    assert saved_ms(answer, "slow", "max_gain_percent") == pytest.approx([45, 90, 180], abs=15)


def test_a_program_without_probes_gets_ranges(luge, build):
    luge.record(build("held_up.c", "-pthread", "-static"), "join")
    answer = luge.ask("causal", "--cores", "2", "--only=slow", "--only=last")
    assert saved_ms(answer, "slow", "max_gain_percent")[2] > saved_ms(answer, "slow", "min_gain_percent")[2] + 20
    assert saved_ms(answer, "last", "max_gain_percent")[2] > 20


def test_spinning_gives_a_range_and_is_no_work(luge, build):
    luge.record(build("held_up.c", "-pthread"), "spin")
    answer = luge.ask("causal", "--cores", "3")
    assert answer["spinning_ns"] > 0.8 * answer["unknown_ns"] > 0
    assert saved_ms(answer, "slow", "max_gain_percent")[2] > saved_ms(answer, "slow", "min_gain_percent")[2] + 20
    assert "spun" in luge.run("causal", "--cores", "3").out


def test_the_cores_are_those_that_the_program_had(luge, build):
    cpu = str(min(os.sched_getaffinity(0)))
    luge.record(tool("taskset"), "-c", cpu, build("held_up.c", "-pthread"), "join")
    assert saved_ms(luge.ask("causal"), "quick") == pytest.approx([22.5, 45, 90], abs=15)


def test_other_goals_and_formats(luge, build, folder):
    luge.record(build("held_up.c", "-pthread"), "join")
    for goal in "--latency", "--progress":
        answer = luge.ask("causal", "--cores", "2", goal, "round_trip")
        assert answer["goal_ns"] == pytest.approx(120e6, rel=0.25)
        assert saved_ms(answer, "last") == pytest.approx([7.5, 15, 30], abs=5)

    answer = luge.ask("causal")
    curves = {row["name"]: [point["gain_percent"] for point in row["curve"]] for row in answer["rows"]}
    rows = list(csv.DictReader(luge.run("causal", "--format", "csv").out.splitlines()))
    assert [float(row["GainPercent"]) for row in rows if row["Name"] == "slow"] == curves["slow"]

    if not COZ_VIEWER.exists():
        pytest.skip("Coz's viewer is not installed")
    luge.run("causal", "--format", "coz", "-o", "profile.coz")
    script = COZ_VIEWER.read_text() + """
        const text = require("fs").readFileSync("profile.coz", "utf8");
        const profile = new Profile(text, null, null, null, (warning) => { throw warning; });
        console.log(JSON.stringify(profile.getSpeedupData(5)));"""
    (folder / "read.js").write_text(script)
    plots = {plot["name"]: plot for plot in json.loads(output_of([tool("node"), "read.js"], folder))}
    points = plots["slow in held_up"]["progress_points"][0]["measurements"]
    assert [100 * point["progress_speedup"] for point in points] == pytest.approx(curves["slow"], abs=0.01)


def test_cozs_macros_are_goals(luge, build):
    if not COZ_VIEWER.exists():
        pytest.skip("Coz's header is not installed")
    luge.record(build("held_up.c", "-pthread", "-DWITH_COZ"), "join")
    for goal in ["--latency", "trip"], ["--progress", "done"]:
        assert saved_ms(luge.ask("causal", "--cores", "2", *goal), "last") == pytest.approx([7.5, 15, 30], abs=5)


@pytest.mark.parametrize("options, message", [
    (["--latency", "slwo"], "did you mean"), (["--progress", "main"], "a rate needs two points"),
    (["--latency", "slow", "--progress", "slow"], "choose one"), (["--cores", "0"], "at least 1")])
def test_a_goal_that_cannot_be_measured_is_refused(luge, build, options, message):
    luge.record(build("held_up.c", "-pthread"), "slow")
    outcome = luge.run("causal", *options)
    assert outcome.status != 0 and message in outcome.err
