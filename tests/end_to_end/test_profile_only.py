"""`luge record --profile-only`, and the sums that a reader keeps beside a long trace."""

import signal
import struct
import time

import pytest

from flights import file_of, waiting
from running import PATIENCE_S, output_of, run

INDEX = "luge.trace/profile.luge-index"


@pytest.fixture
def flight(build):
    return build("flight.c")


def await_sums(folder):
    deadline = time.monotonic() + PATIENCE_S
    while b"\xf5Lg\xb1\x06\0\0\0" not in file_of(folder / "luge.trace").read_bytes():
        assert time.monotonic() < deadline, "the file has no block of sums"
        time.sleep(0.05)


@pytest.mark.parametrize("options", [[], ["--all"]], ids=" ".join)
def test_counts_are_exact_and_the_size_does_not_grow(luge, folder, flight, options):
    sizes = []
    for steps in 1_000_000, 60_000_000:
        luge.record("--profile-only", *options, flight, "early", f"steps={steps}", "sleep=20", "late")
        paths = luge.calls_by_path()
        assert (paths["main;early"], paths["main;churn;step"], paths["main;late"]) == (1, steps, 1)
        assert luge.row("usleep")["max_ns"] >= 20e6
        assert luge.is_whole() and luge.ask("info")["calls"] > steps
        assert [path.suffix for path in (folder / "luge.trace").iterdir()] == [".luge"]
        sizes.append(file_of(folder / "luge.trace").stat().st_size)
    assert sizes[1] < sizes[0] + 8000


def test_the_file_is_summed_while_the_program_runs(luge, folder, flight):
    # Each sleep lets the events before it settle, and the last steps make the file due for a cut.
    steps = ["steps=15000000", "sleep=1500"] * 2 + ["steps=30000000"]
    with waiting(luge, "--profile-only", "--all", flight, *steps, "wait") as (_, pid):
        await_sums(folder)
        assert luge.run("snapshot", str(pid)).status == 0
        assert luge.calls("snapshot.trace")["step"] == 60_000_000
    assert luge.calls()["step"] == luge.row("step")["timed_calls"] == 60_000_000
    assert luge.row("churn")["timed_calls"] == 3


def test_a_quiet_thread_is_summed_and_stays_in_its_call(luge, folder, flight):
    with waiting(luge, "--profile-only", "--all", flight, "quiet", "sleep=6500", "steps=30000000", "wait") as (_, pid):
        await_sums(folder)
        assert luge.row("idle")["total_ns"] > 2.5e9
        assert luge.run("snapshot", str(pid)).status == 0
        assert {row["name"]: row for row in luge.rows("snapshot.trace")}["idle"]["total_ns"] > 6e9
    assert luge.row("idle")["calls"] == 1 and luge.row("idle")["total_ns"] > 6e9


def test_nothing_is_lost_when_all_is_killed(luge, folder, flight):
    steps = "steps=15000000", "sleep=1500", "steps=15000000", "late", "kill"
    assert run([luge.path, "record", "--profile-only", "--all", flight, *steps], folder).status == -signal.SIGKILL
    calls = luge.calls()
    assert (calls["step"], calls["late"]) == (struct.unpack("l", (folder / "steps").read_bytes())[0], 1)


def test_ended_threads_and_processes_are_joined(luge, folder, flight):
    sizes = []
    for count in 300, 1500:
        luge.record("--profile-only", flight, f"threads={count}", f"forks={count}")
        assert luge.calls()["short_thread"] == luge.calls("--process", "flight")["short_thread"] == 2 * count
        sizes.append(file_of(folder / "luge.trace").stat().st_size)
    assert sizes[1] < sizes[0] + 8000
    processes = luge.ask("info")["processes"]
    assert sum(1 + process["merged"] for process in processes) == 1501
    assert sum(1 + thread["merged"] for process in processes for thread in process["threads"]) == 3001
    joined = luge.run("stats", "--process", str(max(processes, key=lambda process: process["merged"])["pid"]))
    assert joined.status == 1 and "choose them by name" in joined.err


def test_an_idle_thread_is_told_from_the_main_one_among_joined_ones(luge, flight):
    luge.record("--profile-only", flight, "quiet", "threads=300", "request=300")
    [process] = luge.ask("info")["processes"]
    assert luge.calls("--thread", str(process["pid"]))["handle_request"] == 1
    assert "Idle time is left out" in luge.run("stats").out


def test_a_few_threads_can_be_chosen_by_id(luge, flight):
    luge.record("--profile-only", flight, "quiet", "threads=3", "early")
    [process] = luge.ask("info")["processes"]
    calls = [luge.calls("--thread", str(thread["tid"])) for thread in process["threads"]]
    assert sorted((each["early"], each["rare"], each["short_thread"]) for each in calls) == [
        (0, 0, 1), (0, 0, 1), (0, 0, 1), (0, 100, 0), (1, 0, 0)]


def test_waits_are_judged_as_on_a_timeline(luge, build):
    program = build("waits.cpp")
    for shape, request in [("relative", None), ("run_one", None), ("reader", None), ("sleep", "request_sleep"),
                           ("future", "request_future")]:
        luge.record("--profile-only", program, shape)
        rows = [row for row in luge.rows(*(["--under", request] if request else []))
                if row["blocked_ns"] and "mutex" not in row["name"]]
        share = sum(row["idle_ns"] for row in rows) / sum(row["blocked_ns"] for row in rows)
        assert share == 0 if request else share > 0.9, shape


def test_diff_reads_it_beside_a_timeline(luge, flight):
    luge.record("-o", "old", flight, "steps=1000", "request=5")
    luge.record("-o", "new", "--profile-only", flight, "steps=1000", "request=500")
    outcome = luge.run("diff", "old", "new", "--fail-over", "50%")
    assert outcome.status == 3 and "usleep" in outcome.out


def test_what_needs_a_timeline_says_so(luge, flight):
    luge.record("--profile-only", flight, "early")
    for words in ["calls"], ["why", "early"], ["last"], ["ranks"], ["threads"], ["view", "--no-open"], \
                 ["export", "-o", "x.json"], ["stats", "--lines"], ["stats", "--to", "1ms"], \
                 ["tree", "--min-duration", "1us"]:
        outcome = luge.run(*words)
        assert outcome.status == 1 and "has only sums" in outcome.err, words
    assert "a profile only" in luge.run("info").out
    both = luge.run("record", "--profile-only", "--last", "1M", "true")
    assert both.status == 125 and "choose one" in both.err


def test_a_second_reading_of_a_long_trace_takes_the_sums_beside_it(luge, folder, flight):
    def figures(*words):
        rows = luge.ask(*words)["rows"]
        # Sampled frames may be alike in name and time, so only its whole path tells one from another.
        for row in rows:
            row["path"] = f"{rows[row['parent']]['path'] if row.get('depth') else ''};{row['module']}:{row['name']}"
        keys = "path", "calls", "timed_calls", "total_ns", "self_ns", "p99_ns", "max_ns", "blocked_ns", "idle_ns"
        return sorted(([row.get(key) for key in keys] for row in rows), key=lambda row: row[:2])

    def bytes_read(*words):
        log = output_of(["sh", "-c", '"$@" >/dev/null; cat /proc/$$/io', "sh", luge.path, *words], folder)
        return int(log.split()[1])

    luge.record("--all", flight, "quiet", "steps=41000000", "request=20")
    trace = file_of(folder / "luge.trace")
    questions = [["stats", "--skip", "churn"], ["stats", "--under", "churn"], ["tree"], ["stats"]]
    fresh = []
    for words in questions:
        (folder / INDEX).unlink(missing_ok=True)
        fresh.append(figures(*words))
    assert (folder / INDEX).stat().st_size < 100_000
    for words, expected in zip(questions, fresh):
        assert figures(*words) == [pytest.approx(row, abs=100) for row in expected], words
    assert bytes_read("stats") < trace.stat().st_size / 4 < bytes_read("stats", "--under", "churn")

    (folder / INDEX).write_bytes((folder / INDEX).read_bytes()[:-60])
    assert luge.calls()["step"] == 41_000_000
    with trace.open("r+b") as file:
        file.seek(trace.stat().st_size // 2)
        file.write(b"damage")
    assert "damaged" in luge.run("stats").err
