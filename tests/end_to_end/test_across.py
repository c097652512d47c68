"""`--across`: each row's least, mean and greatest over threads, processes and ranks."""

import csv
import re

import pytest

from mpi_jobs import Mpi


@pytest.fixture
def uneven(build):
    return build("uneven.c")


def record_threads(luge, *arguments):
    """The ids of the workers, in the program's order."""
    lines = [tuple(map(int, line.split())) for line in luge.record(*arguments).splitlines()]
    return [tid for _, tid in sorted(lines)]


def spreads(luge, command, what, *arguments):
    return {row["name"]: row["across"] for row in luge.ask(command, "--across", what, *arguments)["rows"]}


def extremes(spread):
    return spread["min"], spread["mean"], spread["max"]


@pytest.mark.parametrize("options", [[], ["--all"], ["--profile-only"]], ids=" ".join)
def test_calls_are_exact_and_a_thread_without_the_row_counts_as_zero(luge, uneven, options):
    workers = record_threads(luge, *options, uneven)
    [main] = {process["pid"] for process in luge.ask("info")["processes"]}
    assert luge.ask("stats", "--across", "threads")["threads"] == 5
    calls = {name: spread["calls"] for name, spread in spreads(luge, "stats", "threads").items()}
    assert calls["everyone"] == {"min": 0, "mean": 16, "max": 50, "min_at": main, "max_at": workers[1],
                                 "outlier": workers[1]}
    assert extremes(calls["tiny"]) == (0, pytest.approx(360_000), 900_000)

    only_workers = [word for tid in workers for word in ("--thread", str(tid))]
    calls = {name: spread["calls"] for name, spread in spreads(luge, "stats", "threads", *only_workers).items()}
    assert extremes(calls["everyone"]) == (10, 20, 50)
    assert extremes(calls["tiny"]) == (300_000, pytest.approx(450_000), 900_000)
    assert extremes(calls["all_but_third"]) == (0, 0.75, 1) and calls["all_but_third"]["outlier"] == workers[2]
    assert extremes(calls["worker"]) == (1, 1, 1) and calls["worker"]["outlier"] is None


def test_times_are_those_of_each_threads_calls(luge, uneven):
    workers = record_threads(luge, "--sample", "off", "--skip", "tiny", uneven)
    luges_ns = luge.ask("stats")["luge_ns"]
    for command in "stats", "tree":
        found = spreads(luge, command, "threads", "--under", "worker")
        for name in "everyone", "second_only", "all_but_third", "worker":
            by_thread = dict.fromkeys(workers, 0)
            for call in luge.ask("calls", "--only", name)["rows"]:
                by_thread[call["tid"]] += call["duration_ns"]
            total = found[name]["total_ns"]
            longest = max(by_thread.values())
            assert (*extremes(total), by_thread[total["max_at"]]) == pytest.approx(
                (0, sum(by_thread.values()) / 5, longest, longest), rel=0.01, abs=luges_ns)
        assert found["second_only"]["total_ns"]["outlier"] == workers[1]


@pytest.mark.parametrize("arguments", [
    ["stats"], ["stats", "--idle", "hide"], ["stats", "--skip", "everyone"], ["tree"], ["tree", "--depth", "2"],
    ["tree", "--callers", "usleep"], ["tree", "--only", "usleep"], ["tree", "--min-duration", "5ms"]], ids=" ".join)
def test_the_means_add_up_to_the_rows_of_the_one_profile(luge, uneven, arguments):
    luge.record(uneven)
    plain, answer = luge.ask(*arguments), luge.ask(*arguments, "--across", "threads")
    for figure in "calls", "self_ns", "total_ns":
        figures = [sorted(row[figure] for row in each["rows"] if row[figure]) for each in (plain, answer)]
        assert figures[0] == pytest.approx(figures[1], abs=100 if figure != "calls" else 1)
    assert any(row["across"]["total_ns"] for row in answer["rows"])
    for row in answer["rows"]:
        for figure, spread in row["across"].items():
            if spread is not None:
                assert spread["mean"] * 5 == pytest.approx(row[figure] or 0, abs=1)
                assert spread["min"] - 1 <= spread["mean"] <= spread["max"] + 1


def test_a_recursion_is_one_row_of_the_table(luge, uneven):
    workers = record_threads(luge, uneven)
    table = luge.run("stats", "--across", "threads", "--sort", "calls").out
    assert re.search(f" 0 +3.6 +9 +↑ {workers[0]} .* descends\n", table) and "of 5 threads" in table
    assert re.search(f"↑ {workers[1]} .* second_only\n", luge.run("tree", "--across", "threads").out)
    for command in "stats", "tree":
        lines = csv.DictReader(luge.run(command, "--across", "threads", "--format", "csv").out.splitlines())
        [line] = [line for line in lines if line["Name"] == "everyone"]
        assert [float(line[f"Calls{part}"]) for part in ("Min", "Mean", "Max", "Outlier")] == [0, 16, 50, workers[1]]


def test_a_thread_outside_the_time_range_does_not_count(luge, uneven):
    luge.record(uneven, "200")
    last_start = max(call["start_ns"] for call in luge.ask("calls", "--only", "worker", "--limit", "0")["rows"])
    assert 2 <= luge.ask("stats", "--across", "threads", "--from", f"{last_start}ns")["threads"] <= 101


def test_a_thousand_threads(luge, uneven):
    workers = record_threads(luge, uneven, "1000")
    answer = luge.ask("stats", "--across", "threads", "--only", "everyone")
    calls = answer["rows"][0]["across"]["calls"]
    assert answer["threads"] == 1001
    assert extremes(calls) == (0, pytest.approx(10_040 / 1001), 50) and calls["outlier"] == workers[1]


def test_joined_threads_are_refused(luge, uneven):
    luge.record("--profile-only", uneven, "400")
    outcome = luge.run("stats", "--across", "threads")
    assert outcome.status != 0 and "without --profile-only" in outcome.err
    assert extremes(spreads(luge, "stats", "processes")["everyone"]["calls"]) == (4040, 4040, 4040)


def test_processes(luge, uneven):
    luge.record("sh", "-c", f"{uneven} 1; {uneven} 3; true")
    answer = luge.ask("stats", "--across", "processes", "--only", "everyone")
    assert extremes(answer["rows"][0]["across"]["calls"]) == (0, pytest.approx(80 / 3), 70)
    outcome = luge.run("tree", "--across", "ranks")
    assert outcome.status != 0 and "parallel job" in outcome.err


def test_ranks(luge, uneven):
    Mpi("openmpi", luge).record(3, "sh", "-c", f"exec {uneven} $((OMPI_COMM_WORLD_RANK + 1))")
    assert luge.ask("tree", "--across", "ranks")["ranks"] == 3
    found = spreads(luge, "stats", "ranks")
    assert found["everyone"]["calls"] == {"min": 10, "mean": pytest.approx(140 / 3), "max": 70, "min_at": 0,
                                          "max_at": 2, "outlier": 0}
    total = found["second_only"]["total_ns"]
    assert (total["min"], total["outlier"] in (0, total["max_at"])) == (0, True) and total["max"] >= 49e6
    assert re.search("↓ rank 0 .* everyone\n", luge.run("stats", "--across", "ranks", "--sort", "calls").out)
