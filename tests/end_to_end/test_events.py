"""`luge record --events`, against planted numbers of events and against `perf stat`."""

import csv
import ctypes
import os
import re
import shutil
import struct
from pathlib import Path

import pytest

from attaching import ask, attached, target, wait_until
from c_api import link_flags
from confined import CONFINED
from flights import waiting
from kernel import PERF_EVENT_OPEN, need_perf_events
from running import PATIENCE_S, output_of, run, tool
from toolchains import need_toolchain

NOBODY = 65534
# The first use of a page of code or of the stack is a fault too.
STRAY_FAULTS = 8
USER_FAULTS = "page-faults:u"


def kernel_counts(kind, config, flags):
    descriptor = ctypes.CDLL(None).syscall(PERF_EVENT_OPEN, struct.pack("IIQ24xQ16x", kind, 64, config, flags),
                                           0, -1, -1, 0)
    if descriptor >= 0:
        os.close(descriptor)
    return descriptor >= 0


def has_hardware_counters():
    return kernel_counts(0, 0, 0x60)


def need_kernel_mode():
    if not kernel_counts(1, 9, 0):
        pytest.skip("this user may not observe the kernel")


@pytest.fixture(autouse=True)
def events_are_possible():
    need_toolchain("events")
    need_perf_events()


@pytest.fixture
def planted(build):
    return build("events.c", "-Wl,-z,now")


def counts(luge, part, *arguments, event=USER_FAULTS):
    return {row["name"]: row["events"][event][part] for row in luge.ask("stats", *arguments)["rows"]}


def by_path(luge, *arguments, event=USER_FAULTS):
    rows = luge.ask("tree", *arguments)["rows"]
    for row in rows:
        row["path"] = (rows[row["parent"]]["path"] + ";" if row["depth"] else "") + row["name"]
    return {row["path"]: row["events"][event] for row in rows}


def whole(luge, *arguments, event=USER_FAULTS):
    return luge.ask("stats", *arguments)["events"][event]["total"]


def assert_faults(found, **expected):
    assert all(0 <= found[name] - faults <= STRAY_FAULTS for name, faults in expected.items()), \
        {name: found[name] for name in expected}


@pytest.mark.parametrize("options", [[], ["--all"], ["--profile-only"], ["--last", "64M"]], ids=" ".join)
def test_page_faults_are_exact_in_every_kind_of_recording(luge, planted, options):
    luge.record("--events", USER_FAULTS, *options, planted, "long", "brief", "family")
    assert_faults(counts(luge, "self"), touches=4600, touches_none=0, fills=0, brief_even=2000, brief_odd=1000,
                  brief_none=0, brief_calls=0)
    assert_faults(counts(luge, "total"), fills=2000, long_calls=5000, brief_calls=3000, in_thread=700, in_child=900)
    assert sum(counts(luge, "self").values()) == pytest.approx(whole(luge), abs=STRAY_FAULTS)
    assert "page-faults" not in luge.run("stats", "--format", "csv").err


def test_short_timed_calls_keep_their_faults_on_their_own_paths(luge, planted):
    luge.record("--events", USER_FAULTS, "--all", planted, "brief")
    totals = {path.removeprefix("main;brief_calls;"): events["total"] for path, events in by_path(luge).items()}
    assert_faults(totals, brief_even=2000, brief_odd=1000, brief_none=0)


def test_counted_functions_have_their_faults(luge, planted):
    luge.record("--events", USER_FAULTS, planted, "hot")
    rows = {row["name"]: row for row in luge.rows()}
    assert all(rows[name]["timed_calls"] < rows[name]["calls"] for name in ("hot_store", "hot_fill_once"))
    assert_faults(counts(luge, "total"), hot_store=1000, hot_calls=5000)
    # Only samples tell these two callers of memset apart.
    for name, faults in ("hot_fill_once", 1000), ("hot_fill_thrice", 3000):
        found = rows[name]["events"][USER_FAULTS]
        assert abs(found["total"] - faults) <= 3 * found["total_error"] + 100, (name, found)


def test_a_phase_has_the_faults_within_it(luge, build):
    luge.record("--events", USER_FAULTS, build("events.c", "-DWITH_PHASES", *link_flags(luge.path)), "phases")
    assert_faults(counts(luge, "self"), load=400, touches=1100)
    assert_faults(counts(luge, "total"), load=1400)
    luge.record("--events", USER_FAULTS, "--kinds", "phase", "./events", "phases")
    assert_faults(counts(luge, "total"), load=1400)


def test_a_static_program_has_its_faults(luge, build):
    luge.record("--events", USER_FAULTS, build("events.c", "-static"), "long")
    assert_faults(counts(luge, "self"), touches=3000, touches_none=0)


def test_filters_agree(luge, planted):
    luge.record("--events", USER_FAULTS, planted, "long", "naps", "brief", "family")
    everything = counts(luge, "total")
    assert counts(luge, "total", "--only", "fills") == {"fills": everything["fills"]}
    assert counts(luge, "total", "--skip", "touches")["long_calls"] == everything["long_calls"]
    assert whole(luge, "--under", "long_calls") == everything["long_calls"]
    assert_faults(counts(luge, "self", "--under", "family"), touches=900)
    assert_faults({path: events["self"] for path, events in by_path(luge, "--callers", "touches").items()},
                  **{"touches;long_calls": 3000, "touches;in_thread": 700})

    [naps], [thread] = (luge.ask("calls", "--only", name)["rows"] for name in ("naps", "in_thread"))
    assert_faults(counts(luge, "self", "--thread", str(thread["tid"])), touches=700)
    middle = f"{naps['start_ns'] + naps['duration_ns'] // 2}ns"
    assert_faults(counts(luge, "self", "--to", middle), touches=3000)
    assert_faults(counts(luge, "self", "--from", middle), touches=1600, brief_odd=1000)
    assert whole(luge, "--to", middle) + whole(luge, "--from", middle) == whole(luge)


def test_a_flight_recording_has_the_faults_of_its_window(luge, planted):
    luge.record("--events", USER_FAULTS, "--last", "2s", planted, "long", "pause", "pause", "pause", "brief")
    found = counts(luge, "self")
    assert "touches" not in found
    assert_faults(found, brief_even=2000, brief_odd=1000)


def test_faults_survive_the_cuts_of_a_profile_only_recording(luge, planted):
    with waiting(luge, "--events", USER_FAULTS, "--profile-only", "--all", planted, "long", "pause", "hot",
                 "wait", "long") as (_, pid):
        assert luge.run("snapshot", str(pid)).status == 0
        assert_faults(counts(luge, "self", "snapshot.trace"), touches=3000)
    assert_faults(counts(luge, "total"), touches=6000, fills=4000, hot_store=1000)
    assert luge.run("scrub", "-o", "scrubbed.trace").status == 0
    assert counts(luge, "total", "scrubbed.trace") == counts(luge, "total")


def test_descendants_that_are_recorded_in_the_background(luge, planted, folder):
    os.mkfifo(folder / "go")
    luge.record("--events", USER_FAULTS, "sh", "-c", f"(read line <go; {planted} long naps) &")
    (folder / "go").write_text("\n")
    wait_until(lambda: luge.ask("info")["complete"])
    assert_faults(counts(luge, "self"), touches=3000)
    assert "(unknown code)" not in counts(luge, "self", "--under", "long_calls")
    assert luge.row("usleep")["blocked_ns"] > 0 and luge.calls("--kinds", "sched")["blocked"] > 0


def test_after_attaching(luge, planted, folder):
    with target([planted, "brief", "wait", "long", "wait"], folder) as program:
        with attached(luge, program.pid, "--events", USER_FAULTS):
            assert ask(program)
        program.communicate("\n", PATIENCE_S)
    assert "brief_odd" not in counts(luge, "self")
    assert_faults(counts(luge, "self"), touches=3000)


def test_events_in_the_kernel(luge, planted):
    need_kernel_mode()
    luge.record("--events", "context-switches,page-faults,page-faults:k", planted, "naps", "read", "long")
    assert_faults(counts(luge, "total", event="page-faults:k"), reads_into=800, long_calls=0)
    assert_faults(counts(luge, "total", event="page-faults"), reads_into=800, long_calls=5000)
    # Each time off the CPU begins with a switch, and the kernel reports those separately.
    [naps] = luge.ask("calls", "--only", "naps")["rows"]
    during = ["--from", f"{naps['start_ns']}ns", "--to", f"{naps['start_ns'] + naps['duration_ns']}ns"]
    intervals = sum(luge.calls("--kinds", "sched", *during).values())
    assert counts(luge, "total", event="context-switches")["naps"] == pytest.approx(intervals, abs=3)
    assert intervals >= 25


def test_the_time_of_a_fault_in_a_moved_instruction_is_the_functions(luge, planted):
    need_kernel_mode()
    luge.record("--all", "--sample", "10000", planted, "many")
    row = luge.row("brief_even")
    assert row["kernel_ns"] > row["cpu_ns"] / 4 > 0


def perf_stat(folder, event, *command):
    output_of([tool("perf"), "stat", "-x,", "-o", "perf.csv", "-e", event, *command], folder)
    [line] = [line for line in (folder / "perf.csv").read_text().splitlines() if event in line]
    return float(line.split(",")[0])


def test_the_total_is_that_of_perf_stat(luge, planted, folder):
    command = [planted, "long", "brief", "hot", "family"]
    luge.record("--events", USER_FAULTS, *command)
    # The loader has a few more for Luge's library.
    assert whole(luge) == pytest.approx(perf_stat(folder, USER_FAULTS, *command), rel=0.01)


def test_a_sampled_event_divides_as_planted(luge, planted):
    """The clock is sampled as a hardware event is. A host can take time that its guest counts, but adds none."""
    luge.record("--events", "task-clock:u", planted, "burn")
    found = counts(luge, "total", event="task-clock:u")
    assert 100e6 / 10 < found["burns_one"] and 300e6 / 10 < found["burns_three"]
    assert found["burns_one"] + found["burns_three"] <= luge.ask("info")["duration_ns"] * 1.01
    assert counts(luge, "total_error", event="task-clock:u")["burns_one"] > 0


def test_hardware_events_agree_with_perf_stat(luge, planted, folder):
    if not has_hardware_counters():
        pytest.skip("this machine has no hardware counters")
    luge.record("--events", "cycles:u,instructions:u", planted, "long", "long", "long", "long")
    expected = perf_stat(folder, "instructions:u", planted, "long", "long", "long", "long")
    assert whole(luge, event="instructions:u") == pytest.approx(expected, rel=0.2)
    assert 0.05 < luge.row("touches_none")["ratios"]["instructions_per_cycle"]["self"] < 10


def test_hardware_events_are_refused_without_counters(luge, planted, folder):
    if has_hardware_counters():
        pytest.skip("this machine has hardware counters")
    outcome = luge.run("record", "--events", "page-faults,instructions", planted, "wait")
    assert (outcome.status, outcome.out) == (125, "") and not (folder / "luge.trace").exists()
    assert re.fullmatch("luge: .*'instructions'.*counters.*page-faults.*\n", outcome.err)


@pytest.mark.parametrize("words, cause", [
    (["--events", "page-fault"], "did you mean 'page-faults'"), (["--events", "no-such-thing"], "knows no event"),
    (["--events", "faults:x"], "modifiers"), (["--events", " , "], "needs a list"),
    (["--events", "faults", "--sample", "off"], "leave out --sample off")])
def test_bad_events_are_refused(luge, planted, words, cause):
    outcome = luge.run("record", *words, planted, "wait")
    assert (outcome.status, outcome.out) == (125, "") and cause in outcome.err


def test_refused_where_perf_event_open_is(luge, planted, folder):
    outcome = run([*CONFINED, luge.path, "record", "--events", "page-faults", planted, "wait"], folder)
    assert (outcome.status, outcome.out) == (125, "") and "seccomp" in outcome.err


@pytest.mark.skipif(os.geteuid() != 0, reason="other users need root")
def test_an_ordinary_user_gets_user_mode(luge, planted, folder):
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() != "2":
        pytest.skip("kernel.perf_event_paranoid is not 2")
    for part in "bin", "lib":
        shutil.copytree(luge.path.parents[1] / part, folder / part, symlinks=True)
    os.chown(folder, NOBODY, NOBODY)
    record, env = [folder / "bin/luge", "record", "-q", "--events"], {"XDG_CACHE_HOME": str(folder)}
    outcome = run([*record, "context-switches", planted], folder, env, NOBODY)
    assert outcome.status == 125 and "CAP_PERFMON" in outcome.err
    assert run([*record, "page-faults", planted, "long"], folder, env, NOBODY).status == 0
    assert_faults(counts(luge, "self"), touches=3000)


def test_all_formats_have_events_and_ratios(luge, planted, folder):
    luge.record("--events", " Page-Faults:u, major-faults:u,", "--events", "faults:u", planted, "long")
    row = luge.row("touches")
    assert list(row["events"]) == ["Page-Faults:u", "major-faults:u"]
    faults, major = (events["self"] for events in row["events"].values())
    assert row["ratios"]["major_fault_percent"]["self"] == pytest.approx(100 * major / faults)
    for command in "stats", "tree":
        lines = csv.DictReader(luge.run(command, "--format", "csv").out.splitlines())
        assert [int(line["Self:Page-Faults:u"]) for line in lines if line["Name"] == "touches"] == [faults]
        assert re.search(f" {faults:,} .* touches\n", luge.run(command).out)
    assert luge.run("stats", "--sort", "page-faults").out.splitlines()[1].endswith(" touches")
    refusal = luge.run("stats", "--sort", "cycles")
    assert refusal.status == 2 and "major-faults:u" in refusal.err

    assert luge.run("export", "-o", "run.pb.gz").status == 0
    top = output_of([tool("go"), "tool", "pprof", "-top", "-sample_index=Page-Faults:u", "run.pb.gz"], folder)
    assert re.search(f"^ *{faults} .* touches$", top, re.M)
