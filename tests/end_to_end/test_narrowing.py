"""Recording a part of a run: --overhead, --inside, --depth, --delay and --duration."""

import contextlib
import re
import time

import pytest

from attaching import ask
from faults import eventually
from running import output_of, started, tool

WORKLOADS = "bench/workloads"


def calls_made(output):
    """How often budgeted.c has called `batch` and `tiny`."""
    return tuple(map(int, output.split()[:2]))


def changed_functions(program, output):
    """Those whose code at the end of budgeted.c's run is not what it is untraced."""
    untraced = output_of([program, "0"], program.parent).splitlines()
    return {line.split()[0] for line in output.splitlines()[1:] if line not in untraced}


def test_a_budget_removes_tiny_functions_and_keeps_long_calls(luge, build):
    program = build("budgeted.c")
    start_ns = time.monotonic_ns()
    outcome = luge.run("record", "--overhead", "5%", program, "300")
    elapsed_ns = time.monotonic_ns() - start_ns
    batches, tiny_calls = calls_made(outcome.out)
    assert changed_functions(program, outcome.out) == {"batch"}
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

    # The reported overhead covers at least the calls that the trace has, at the cost that the trace states.
    reported = float(re.search(r"estimated overhead ([\d.]+)%", outcome.err)[1])
    cost_ns = sum(row["timed_calls"] for row in rows.values()) * info["timed_call_cost_ns"]
    assert 0 < cost_ns and 100 * cost_ns / elapsed_ns <= reported + 0.05


def test_a_budget_leaves_the_probes_of_a_function_that_must_be_timed(luge, build):
    program = build("budgeted.c")
    output = luge.record("--overhead", "5%", "--time", "small", program, "0")
    assert changed_functions(program, output) == {"batch"}
    assert luge.row("small")["timed_calls"] == calls_made(output)[1] // 2
    assert [entry["name"] for entry in luge.ask("info")["removed"]] == ["tiny"]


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


@contextlib.contextmanager
def after_one_round(luge, program, option):
    """A recording of stages.c that has finished its first round before the time of the option is up.

    On a busy machine the round can come too late, and then this starts again with a longer time.
    """
    for seconds in 1, 3, 9, 27, 81:
        start = time.monotonic()
        with started([luge.path, "record", "-q", option, f"{seconds}s", program], luge.folder) as process:
            assert process.stdout.readline() == "done\n"
            if (left := start + seconds - time.monotonic()) > 0.1:
                time.sleep(left)
                yield process
                return
    pytest.fail("the first round never finished in time")


def test_a_delay_leaves_out_the_start(luge, build):
    with after_one_round(luge, build("stages.c"), "--delay") as process:
        def is_delay_over():
            print("?", end="", file=process.stdin, flush=True)
            return "ping" in luge.run("calls", "--only", "ping").out

        eventually(is_delay_over)
        assert ask(process) == "done"
        process.stdin.close()
        assert process.wait() == 7
    calls = luge.calls()
    assert (calls["early"], calls["tiny"], calls["late"], calls["main"]) == (0, 20_035, 1, 0)
    assert luge.calls_by_path()["main;request"] == 3 and luge.is_whole()


def test_a_delay_beyond_the_end_is_reported(luge, build):
    assert "ended during the --delay" in luge.run("record", "--delay", "1h", build("stages.c")).err
    assert luge.ask("info")["calls"] == 0


def test_the_program_runs_on_after_the_duration(luge, build):
    with after_one_round(luge, build("stages.c"), "--duration") as process:
        eventually(lambda: luge.ask("info")["complete"])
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
