"""Recording a part of a run: --overhead, --inside, --depth, --delay and --duration."""

import time

import pytest

from attaching import ask, wait_until
from running import output_of, started, tool

WORKLOADS = "bench/workloads"


def test_a_budget_removes_tiny_functions_and_keeps_long_calls(luge, build):
    outcome = luge.run("record", "--overhead", "5%", build("budgeted.c"), "300")
    batches, tiny_calls = map(int, outcome.out.split())
    assert "removed, so their counts are lower bounds: " in outcome.err and "of 5% allowed" in outcome.err

    rows = {row["name"]: row for row in luge.rows()}
    assert (rows["batch"]["timed_calls"], rows["batch"]["lower_bound"]) == (batches, False)
    assert rows["tiny"]["lower_bound"] and 0 < rows["tiny"]["calls"] < tiny_calls / 2
    info = luge.ask("info")
    assert info["partial"] and {entry["name"] for entry in info["removed"]} == {"tiny", "small"}
    assert all(0 < entry["time_ns"] < info["duration_ns"] for entry in info["removed"])
    table = luge.run("stats")
    assert f"≥{rows['tiny']['calls']:,}" in table.out and "lower bounds" in table.err
    assert "Removed at" in luge.run("info").out


def test_a_budget_that_holds_removes_nothing(luge, build):
    assert luge.run("record", "--overhead", "10000", build("stages.c")).status == 7
    assert luge.calls()["tiny"] == 20_035 and not luge.ask("info")["partial"]


@pytest.mark.parametrize("command", [
    ["sqlite3", ":memory:", ".read {workloads}/queries.sql"],
    ["lua5.4", "{workloads}/strings.lua"],
    ["python3", "-c", "import json, re; print(sum(len(re.sub('[1-4]', 'ab', json.dumps([n]))) for n in range(50000)))"],
])
def test_real_programs_survive_the_removal_of_their_probes(luge, folder, request, command):
    command = [tool(command[0]), *(word.format(workloads=request.config.rootpath / WORKLOADS) for word in command[1:])]
    assert luge.record("--overhead", "0.1", "--", *command) == output_of(command, folder)
    assert luge.is_whole() and len(luge.ask("info")["removed"]) > 20


@pytest.mark.parametrize("options, expected", [
    (["--inside", "request"], {"request": 3, "request;middle": 6, "request;middle;lower": 6,
                               "request;middle;lower;tiny": 30}),
    (["--inside", "request", "--depth", "2"], {"request": 3, "request;middle": 6}),
    (["--inside", "middle", "--depth", "1"], {"middle": 6}),
    (["--inside", "lower", "--inside", "late", "--only", "tiny"], {"lower": 7, "lower;tiny": 35, "late": 1}),
    (["--depth", "2", "--kinds", "function", "--only", "[a-z]*", "--skip", "*_*"],
     {"main": 1, "main;early": 1, "main;noise": 1, "main;request": 3, "main;late": 1}),
])
def test_only_inside_a_function_and_down_to_a_depth(luge, build, options, expected):
    assert luge.run("record", *options, build("stages.c")).status == 7
    assert {path: calls for path, calls in luge.calls_by_path().items() if "luge: " not in path} == expected
    assert luge.ask("stats")["partial"] and "the trace has only the calls" in luge.run("tree").err


@pytest.mark.parametrize("root, expected", [
    ("thrower", {"thrower": 2}),
    ("obey", {"obey": 5, "obey;leaf": 200_000, "obey;thrower": 2, "obey;in_child": 1}),
])
def test_inside_with_exceptions_and_a_fork(luge, build, folder, root, expected):
    with started([luge.path, "record", "-q", "--inside", root, build("attach/obedient.cpp")], folder) as process:
        assert process.communicate("calls\nthrow\nfork\ncalls\nthrow\n")[0].split() == ["ready"] + ["ok"] * 5
    paths = luge.calls_by_path()
    assert {path: paths[path] for path in expected} == expected
    assert all(path.startswith((root, "luge: ")) for path in paths)


@pytest.fixture
def stages(luge, build):
    """With the plans cached, so that its start takes much less than a second."""
    program = build("stages.c")
    for options in [], ["--duration", "1h"]:
        assert luge.run("record", *options, "-o", "earlier", program).status == 7
    return program


def test_a_delay_leaves_out_the_start(luge, stages, folder):
    with started([luge.path, "record", "-q", "--delay", "2s", stages], folder) as process:
        assert process.stdout.readline() == "done\n"
        time.sleep(3)
        assert ask(process) == "done"
        process.stdin.close()
        assert process.wait() == 7
    calls = luge.calls()
    assert (calls["early"], calls["tiny"], calls["late"], calls["main"]) == (0, 20_035, 1, 0)
    assert luge.calls_by_path()["main;request"] == 3 and luge.is_whole()


def test_a_delay_beyond_the_end_is_reported(luge, build):
    assert "ended during the --delay" in luge.run("record", "--delay", "1h", build("stages.c")).err
    assert luge.ask("info")["calls"] == 0


def test_the_program_runs_on_after_the_duration(luge, stages, folder):
    with started([luge.path, "record", "-q", "--duration", "2s", stages], folder) as process:
        assert process.stdout.readline() == "done\n"
        wait_until(lambda: luge.ask("info")["complete"])
        for _ in range(50):
            assert ask(process) == "done"
        process.stdin.close()
        assert process.wait() == 7
    calls = luge.calls()
    assert (calls["early"], calls["tiny"], calls["late"]) == (1, 20_035, 0)
    assert luge.ask("info")["processes"][0]["end"] == {"how": "running"}
    assert "ends at --duration" in luge.run("stats").err


@pytest.mark.parametrize("options, words", [
    (["--overhead", "fast"], "not a percentage"),
    (["--overhead", "0"], "would allow no call"),
    (["--overhead", "5", "--all"], "choose one of them"),
    (["--duration", "0"], "would record nothing"),
    (["--delay", "5"], "--delay"),
    (["--inside", "main", "--kinds", "phase"], "needs `function`"),
])
def test_wrong_usage(luge, options, words):
    outcome = luge.run("record", *options, "true")
    assert outcome.status == 125 and words in outcome.err
