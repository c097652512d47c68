"""luge.h: its phases and events reach the trace, under `luge record` and in a program's own tracer alike."""

import csv
import io

import pytest

from c_api import ROOT, build_api_program, link_flags, own_calls, own_rows
from running import output_of, run, tool


@pytest.fixture(scope="module")
def api(request, tmp_path_factory):
    return build_api_program(request.config.getoption("luge"), tmp_path_factory.mktemp("api"))


@pytest.fixture(params=["launcher", "own", "without_rseq"])
def record(request, luge, api):
    def record_use(use):
        if request.param == "own":
            output = output_of([api, use, "luge.trace"], luge.folder)
        else:
            env = {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"} if request.param == "without_rseq" else {}
            output = luge.record(api, use, env=env)
        assert luge.is_whole(), luge.run("info").out
        return output
    return record_use


@pytest.mark.parametrize("use", ["nesting", "crossing", "events", "large", "misuse", "many_ranges", "threads"])
def test_works_and_writes_nothing_when_nothing_records(api, folder, use):
    output_of([api, use], folder)
    assert not list(folder.iterdir())


def test_phases_nest_repeat_and_recurse(luge, record):
    record("nesting")
    rows = [(row["name"], row["depth"], row["ending"]) for row in own_rows(luge, "--kinds", "phase")]
    assert rows == [(name, depth, "returned") for name, depth in
                    [("outer", 0), *[("inner", 1)] * 3, *[("level", depth) for depth in range(1, 41)], ("tail", 1)]]
    outermost = next(row for row in own_rows(luge) if row["name"] == "level")
    assert 0 <= outermost["duration_ns"] - luge.row("level")["total_ns"] <= luge.ask("stats")["luge_ns"]


def test_phases_and_functions_are_on_one_stack(luge, api):
    luge.record("--skip", "timed*", api, "nesting")
    paths = luge.calls_by_path()
    assert paths["main;nesting;outer;inner;work"] == 3
    assert paths["main;nesting;outer;recurse;level;recurse;level"] == 1
    assert paths["main;nesting;outer;ends_in_stop;tail;work"] == 1
    assert "[continued]" not in luge.run("calls").out


def test_phases_may_outlive_functions_and_each_other(luge, api):
    luge.record(api, "crossing")
    rows = luge.ask("calls")["rows"]
    naps = [(row["start_ns"], row["start_ns"] + row["duration_ns"]) for row in rows if row["name"] == "nap"]
    for name, inside in ("first", [True, True, False]), ("second", [False, True, True]):
        [phase] = [row for row in rows if row["name"] == name]
        assert [phase["start_ns"] <= start and end <= phase["start_ns"] + phase["duration_ns"]
                for start, end in naps] == inside
        row = luge.row(name)
        assert (row["calls"], row["total_ns"]) == (1, pytest.approx(phase["duration_ns"], rel=0.01))
    for name in "begin", "end":
        calls = [(row["start_ns"], row["start_ns"] + row["duration_ns"]) for row in rows if row["name"] == name]
        assert calls and not any(start < nap[1] and nap[0] < end for start, end in calls for nap in naps)
        assert luge.row(name)["total_ns"] <= sum(end - start for start, end in set(calls))
    paths = luge.calls_by_path()
    assert [paths[f"main;crossing;{path}"] for path in ("first;nap", "first;second;nap", "second;nap")] == [1, 1, 1]
    assert paths["main;crossing;begin;first"] == 0
    assert "first [continued]" in luge.run("calls").out


def test_events_are_shown_decoded(luge, record):
    record("events")
    rows = own_rows(luge)
    main = luge.ask("info")["processes"][0]["pid"]
    assert [(row["name"], row["kind"], row["role"], row["args"]) for row in rows] == [
        ("request", "phase", "call", {"thread": main}),
        ("overlap", "phase", "call", {"thread": main}),
        ("never stopped", "phase", "call", {"thread": main}),
        ("job", "phase", "flow", {"id": 7, "step": "start"}),
        ("job", "phase", "flow", {"id": 7, "step": "end"}),
        ("load", "phase", "call", {}),
        ("size", "phase", "annotation", {"value": 2**64 - 1}),
        ("queue", "counter", "counter", {"value": -2.5}),
        ("queue", "counter", "counter", {"value": "inf"}),
        ("=SUM(A1)\n\"quoted\", \x1b[31m\\xff", "phase", "instant", {}),
        ("packet", "custom", "instant", {"data": "00abff"}),
        ("empty", "custom", "instant", {"data": ""}),
        ("all types", "typed", "instant", {"i": -2**63, "u": 5, "d": 0.1, "t": "né\x1b", 'b"': "6162", "p": "0xf00"}),
    ]
    assert rows[0]["duration_ns"] >= 20_000_000 and [row["ending"] for row in rows[:3]] == [
        "returned", "returned", "unfinished"]
    threads = {thread["tid"]: thread["name"] for thread in luge.ask("info")["processes"][0]["threads"]}
    assert threads == {main: "api", rows[4]["tid"]: "the consumer, whose name is long"}

    table = luge.run("calls").out
    assert "packet [custom] data=00abff" in table and 't="né\\x1b"' in table and "\x1b" not in table
    for command in "calls", "stats", "tree":
        cells = [cell for row in csv.reader(io.StringIO(luge.run(command, "--format", "csv").out)) for cell in row]
        assert any("SUM(A1)" in cell for cell in cells) and not any(cell.startswith("=") for cell in cells)
    assert "size" not in own_calls(luge)
    assert [row["name"] for row in own_rows(luge, "--only", "load")] == ["load", "size"]
    assert "never stopped" in luge.run("last").out


def test_what_is_too_long_is_cut_and_marked(luge, record):
    record("large")
    whole, cut, phase = own_rows(luge)
    data = bytes(i % 251 for i in range(65536)).hex()
    assert whole["args"] == {"data": data}
    assert cut["args"] == {"data": f"{data}... (cut from 66536 bytes)"}
    assert phase["name"] == "é" * 1998 + "..."


def test_misuse_gives_errors_and_a_sound_trace(luge, record):
    record("misuse")
    assert [(row["name"], row["ending"]) for row in own_rows(luge)] == [("sound", "returned")]


def test_the_most_ranges_are_all_recorded(luge, api):
    luge.record(api, "many_ranges")
    assert own_calls(luge) == {"range": 65537}


def test_pauses_leave_out_what_begins_in_them(luge, record):
    record("pausing")
    assert own_calls(luge) == {"same": 2, "seen": 4}
    rows = own_rows(luge, "--kinds", "phase")
    assert [(row["name"], row["depth"]) for row in rows if row["tid"] == rows[0]["tid"]] == [
        ("same", 0), ("seen", 1), ("same", 0), ("seen", 1), ("seen", 0)]
    assert "paused" in luge.run("info").out


@pytest.mark.parametrize("mode", [[], ["--all"]], ids=["default", "all"])
def test_pauses_hold_for_functions(luge, api, mode):
    luge.record(*mode, api, "pausing")
    calls = luge.calls()
    assert (calls["hot"], calls["hidden"], calls["work"]) == (3_200_000, 0, 4)


def test_kinds_are_chosen_at_the_start_and_changed_later(luge, api):
    assert luge.record("--kinds", "phase, custom", api, "kinds", "own.trace") == "0xc 1\n"
    after = {("after", "counter"), ("after", "typed")}
    assert {(row["name"], row["kind"]) for row in luge.rows()} == {("before", "phase"), ("before", "custom")} | after
    assert {(row["name"], row["kind"]) for row in luge.rows("own.trace")} == after | {
        ("before", kind) for kind in ("phase", "custom", "typed", "counter")}
    assert luge.record(api, "kinds") == "0x3ff 1\n"
    assert luge.calls()["work"] == 1
    assert run([api, "kinds"], luge.folder).out == "0x7ff 0\n"
    assert "'phases' is not a kind" in luge.run("record", "--kinds", "phases", api).err


def test_threads_and_signal_handlers_lose_nothing(luge, record):
    ticks = int(record("threads"))
    assert own_calls(luge) == {**{f"name {i}": 800 for i in range(500)}, "range": 4000, "tick": ticks, "signal": ticks}


def test_a_phase_moves_with_its_fiber(luge, api):
    luge.record(api, "fibers")
    [phase] = own_rows(luge)
    assert phase["ending"] == "returned" and phase["fiber"] is not None


def test_a_forked_child_is_recorded_too(luge, record):
    record("forking")
    assert own_calls(luge) == {"both": 1, "child": 1, "parent": 1, "afterwards": 1}
    assert len({row["pid"] for row in own_rows(luge)}) == 2


def test_a_program_saves_a_snapshot(luge, record):
    record("snapshot")
    assert own_calls(luge, "saved-snapshot.trace") == {"before": 1}
    assert own_calls(luge) == {"before": 1, "after": 1}


@pytest.mark.parametrize("use", ["slow_phase", "slow_range"])
def test_a_slow_phase_or_range_sets_off_a_snapshot(luge, api, use):
    luge.record("--last", "1M", "--snapshot-if", "request>250ms", api, use)
    [snapshot] = (luge.folder / "luge.trace").glob("snapshot-*")
    assert max(luge.durations("request")) == luge.ask("info", snapshot)["window"]["slow_call"]["duration_ns"]
    assert own_calls(luge, snapshot)["request"] >= 21


def test_the_trace_is_named_after_the_program(luge):
    pid = luge.record("-o", "%env{KIND}%/%tag%-%pid%", "sh", "-c", "echo $$", env={"KIND": "a/b"}).strip()
    assert luge.run("stats", f"a_b/sh-{pid}", "-o", "out/%p.txt").status == 0
    assert (luge.folder / f"out/{pid}.txt").exists()


@pytest.mark.parametrize("compiler", [["gcc", "-std=c99"], ["clang", "-std=c11"]], ids=["gcc", "clang"])
def test_the_example(luge, folder, compiler):
    output_of([tool(compiler[0]), compiler[1], "-Wall", "-Wextra", "-pedantic", "-Werror", ROOT / "examples/phases.c",
               "-o", "phases", *link_flags(luge.path)], folder)
    output_of(["./phases", "luge.trace"], folder)
    assert own_calls(luge) == {"solve": 1, "step": 3, "residual": 3, "converged": 1, "done": 1}
