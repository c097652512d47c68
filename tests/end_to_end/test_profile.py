"""Where the time went: the profile against what programs measure of themselves, and its views against each other."""

import json
import os
import re
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from attaching import require_ptrace
from confined import CONFINED
from kernel import need_perf_events
from running import output_of, run, started, tool

PLANTED = Path(__file__).parent / "programs/planted.c"
NOBODY = 65534


def stages_in(output):
    return {name: int(time_ns) for name, time_ns in map(str.split, output.splitlines())}


def paths_of(luge, *options):
    """Each row gets its `path`, and its time on the CPU with its callees'."""
    rows = luge.ask("tree", *options)["rows"]
    for row in rows:
        row["path"] = (rows[row["parent"]]["path"] + ";" if row["depth"] else "") + row["name"]
        row["total_cpu_ns"] = row["cpu_ns"] or 0
    for row in reversed(rows):
        if row["depth"]:
            rows[row["parent"]]["total_cpu_ns"] += row["total_cpu_ns"]
    return rows


def cpu_of(rows, pattern):
    return sum(row["total_cpu_ns"] for row in rows if re.search(pattern + "$", row["path"]))


def expect_planted_profile(luge, stages):
    """The program's clock includes what Luge adds to a stage, which is little beside these calls."""
    rows = paths_of(luge)
    for stage in "calls_tiny", "calls_both", "computes", "scans", "asks_kernel":
        assert 0.6 < cpu_of(rows, f"main;{stage}") / stages[stage] < 1.15, stage
    assert cpu_of(rows, "calls_tiny;tiny") > 0.85 * cpu_of(rows, "calls_tiny")
    assert cpu_of(rows, "calls_both;small") / cpu_of(rows, "calls_both") == pytest.approx(2 / 3, abs=0.17)
    in_libc = [row for row in rows if row["module"] == "libc.so.6"]
    assert cpu_of(in_libc, "scans;[^;]*") > 0.85 * cpu_of(rows, "scans")
    asking = [row for row in in_libc if "fstatat" in row["name"]]
    assert sum(row["kernel_ns"] for row in asking) > 0.6 * cpu_of(rows, "asks_kernel")
    assert 250e6 < sum(row["blocked_ns"] for row in in_libc if "sigsuspend" in row["name"]) < 600e6

    report = luge.ask("stats")
    assert sum(row["self_ns"] or 0 for row in report["rows"]) == report["traced_ns"]
    for row in report["rows"]:
        assert row["cpu_ns"] + row["blocked_ns"] + row["waiting_ns"] == row["self_ns"]


@pytest.mark.parametrize("options", [[], ["--all"], ["--overhead", "5"], ["--last", "1G"], ["--profile-only"]],
                         ids=" ".join)
def test_time_is_where_it_was_planted(luge, build, options):
    need_perf_events()
    expect_planted_profile(luge, stages_in(luge.record(*options, build("planted.c"))))
    if "--overhead" not in options:
        assert (luge.row("tiny")["calls"], luge.row("small")["calls"]) == (4_000_000, 1_000_000)


@pytest.mark.parametrize("options", [[], ["--last", "1G"], ["--profile-only"]], ids=" ".join)
def test_calls_from_counted_functions_are_under_them(luge, build, options):
    luge.record(*options, build("rare_callees.c"))
    assert luge.row("push")["timed_calls"] < 30_000_000
    rows = {row["path"]: row for row in paths_of(luge) if row["calls"] and row["name"] not in ("push", "pop", "open")}
    assert {path: row["calls"] for path, row in rows.items() if path.startswith("main;")} == {
        "main;push;grow": 300, "main;push;grow;note": 300, "main;push;check": 10,
        "main;pop;grow": 600, "main;pop;grow;note": 600, "main;pop;write": 30,
        "main;pop;forward": 6, "main;pop;forward;check": 6,
        "main;check": 1, "main;grow": 1, "main;grow;note": 1}
    assert rows["main;push;grow"]["calls_error"] == 0


def test_likewise_without_perf_events(luge, build, folder):
    outcome = run([*CONFINED, luge.path, "record", build("planted.c")], folder)
    assert outcome.status == 0 and "perf_event" not in outcome.err
    expect_planted_profile(luge, stages_in(outcome.out))


def test_likewise_without_the_privilege_to_sample_the_kernel(luge, build, folder):
    if os.geteuid() != 0:
        pytest.skip("the other tests already run without privileges")
    for part in "bin", "lib":
        shutil.copytree(luge.path.parents[1] / part, folder / part, symlinks=True)
    program = build("planted.c")
    folder.chmod(0o777)
    outcome = run([folder / "bin/luge", "record", program], folder, {"XDG_CACHE_HOME": str(folder)}, NOBODY)
    assert outcome.status == 0, outcome.err
    expect_planted_profile(luge, stages_in(outcome.out))


def test_likewise_in_a_pid_namespace(luge, build, folder):
    need_perf_events()
    inside = [tool("unshare"), "--pid", "--fork"]
    if run([*inside, "true"], folder).status != 0:
        pytest.skip("pid namespaces are not allowed")
    expect_planted_profile(luge, stages_in(luge.record(*inside, build("planted.c"))))


@pytest.mark.parametrize("wrapper", [[], CONFINED], ids=["plain", "confined"])
def test_likewise_when_attached(luge, build, folder, wrapper):
    require_ptrace()
    stages = "calls_tiny calls_both computes scans asks_kernel suspends"
    with started([build("planted.c"), stages, "waits"], folder) as program:
        while not Path(f"/proc/{program.pid}/syscall").read_text().startswith("0 "):
            time.sleep(0.01)
        attach = [*wrapper, luge.path, "record", "--pid", str(program.pid)]
        with started(attach, folder, err=subprocess.PIPE) as recorder:
            said = next(line for line in recorder.stderr if "planning probes" not in line)
            assert "attached" in said
            output = program.communicate("\n")[0]
            assert recorder.wait() == 0
    expect_planted_profile(luge, stages_in(output))


def test_where_nothing_can_sample_the_time_is_unattributed(luge, build, folder):
    outcome = run([*CONFINED, "--refuse", "ptrace", luge.path, "record", build("planted.c"), "calls_tiny"], folder)
    assert outcome.status == 0 and "ptrace" in outcome.err
    rows = paths_of(luge)
    assert cpu_of(rows, r"calls_tiny;\(unattributed\)") > 0.7 * cpu_of(rows, "calls_tiny")
    assert luge.row("tiny")["calls"] == 3_000_000


def test_a_time_range_has_its_own_time_and_calls(luge, build):
    luge.record(build("planted.c"), "calls_tiny calls_both")
    [stage] = luge.ask("calls", "--only", "calls_both")["rows"]
    times = ["--from", f"{stage['start_ns']}ns", "--to", f"{stage['start_ns'] + stage['duration_ns']}ns"]
    rows = {row["name"]: row for row in luge.ask("stats", *times)["rows"]}
    assert rows["small"]["cpu_ns"] / rows["tiny"]["cpu_ns"] == pytest.approx(2, rel=0.45)
    assert rows["tiny"]["calls"] == pytest.approx(1_000_000, rel=0.4) and rows["tiny"]["estimated_calls"]
    assert "calls_tiny" not in rows


def test_a_flight_recording_has_the_time_of_its_window(luge, build):
    luge.record("--last", "100ms", build("planted.c"), "calls_tiny calls_both")
    report = luge.ask("stats")
    # On a busy machine, a wait for a CPU elsewhere can take any share of so short a time.
    cpu_ns = Counter({row["name"]: row["cpu_ns"] for row in report["rows"]})
    assert report["overwritten"] and cpu_ns["small"] + cpu_ns["tiny"] > 0.8 * cpu_ns.total()


@pytest.mark.parametrize("options", [
    [], ["--under", "calls_both"], ["--under", "small"], ["--only", "*tiny"], ["--skip", "tiny"],
    ["--kinds", "function"], ["--kinds", "sample"], ["--min-duration", "1ms"], ["--from", "{start}", "--to", "{end}"],
], ids=" ".join)
def test_all_views_agree(luge, build, folder, options):
    luge.record(build("planted.c"), "calls_both scans computes")
    first, last = (call["start_ns"] + call["duration_ns"] // 2
                   for call in luge.ask("calls", "--only", "calls_both", "--only", "scans")["rows"])
    options = [word.format(start=f"{first}ns", end=f"{last}ns") for word in options]

    def by_name(pairs):
        sums = Counter()
        for name, value in pairs:
            sums[name] += value or 0
        return +sums
    stats, tree = luge.ask("stats", *options), luge.ask("tree", *options)
    self_ns = by_name((row["name"], row["self_ns"]) for row in stats["rows"])
    assert self_ns and stats["traced_ns"] == tree["traced_ns"]
    for field in "self_ns", "calls", "blocked_ns":
        assert by_name((row["name"], row[field]) for row in tree["rows"]) == \
            by_name((row["name"], row[field]) for row in stats["rows"])
    folded = output_of([luge.path, "export", "--format", "folded", *options], folder)
    leaves = by_name((leaf, int(value)) for leaf, value in re.findall(r"([^;\n]+?)(?: \[\w+\])? (\d+)\n", folded))
    assert leaves.total() == sum(row["total_ns"] for row in tree["rows"] if row["depth"] == 0)
    del leaves["(filtered out)"]
    assert leaves == self_ns
    compared = luge.ask("diff", "luge.trace", "luge.trace", *options)["rows"]
    # `diff` joins the clones of a function, and a sample may land in one of the C library's.
    assert by_name((row["name"], row["new_self_ns"]) for row in compared) == \
        by_name((re.sub(r"\.(isra|constprop|part)\..*", "", name), ns) for name, ns in self_ns.items())


def test_a_few_short_calls_keep_their_measured_time(luge, build):
    luge.record("--args", "handle", build("short_requests.c", "-g"))
    for kind in range(0, 20, 4):
        where = f"--where=kind={kind}"
        stats, calls = luge.ask("stats", where), luge.ask("calls", where, "--only", "handle", "-n", "0")["rows"]
        assert len(calls) == 50
        assert stats["traced_ns"] + stats["luge_ns"] == pytest.approx(sum(call["duration_ns"] for call in calls), 0.01)


def test_a_table_shows_errors_and_states_and_sorts_by_them(luge, build):
    # At the rate that a machine with cheap samples gets, the error could be too small to show.
    luge.record("--sample", "1000", build("planted.c"), "calls_both suspends")
    head, first = luge.run("stats", "--sort", "blocked").out.splitlines()[:2]
    assert re.search(r"Self +± +CPU .*Blocked", head) and "sigsuspend" in first
    assert luge.rows("--sort", "cpu")[0]["name"] == "small"
    # An estimate of some 100 ms from some 100 samples has no tenths of a millisecond.
    [line] = [line for line in luge.run("stats").out.splitlines() if line.endswith(" small")]
    assert re.match(r" *[\d.]+% +~(\d+ ms|[\d.]+ s) ", line) and " 1,000,000 " in line


def line_of(words):
    return next(number for number, line in enumerate(PLANTED.read_text().splitlines(), 1) if words in line)


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=" ".join)
def test_lines_and_loops(luge, build, flags):
    luge.record(build("planted.c", "-g", *flags), "computes")
    report = luge.ask("stats", "--lines", "--under", "computes")
    first, second = report["rows"][:2]
    assert (first["line"], first["inlined"], first["name"]) == (line_of("hottest line"), "inlined", "computes")
    assert (second["line"], second["inlined"], Path(second["file"])) == (line_of("second line"), None, PLANTED)
    assert first["cpu_ns"] / report["cpu_ns"] == pytest.approx(0.75, abs=0.15)
    assert sum(row["cpu_ns"] for row in report["rows"]) == pytest.approx(report["cpu_ns"], rel=1e-6)
    [loop] = report["loops"]
    assert loop["line"] == line_of("hottest loop") and loop["cpu_ns"] > 0.95 * report["cpu_ns"]
    table = luge.run("stats", "--lines").out
    assert re.search(rf"planted.c:{first['line']} .* inlined, inlined in computes", table)


def test_lines_are_never_those_of_another_build(luge, build):
    luge.record(build("planted.c", "-g"), "computes")
    build("planted.c", "-g", "-O1")
    outcome = luge.run("stats", "--lines", "--only", "computes")
    assert outcome.status == 1 and "no longer the file that ran" in outcome.err


def test_samples_alone_make_a_profile(luge, build, folder):
    outcome = luge.run("record", build("planted.c", "-static"))
    assert outcome.status == 0 and "only sampled" in outcome.err
    stages, rows = stages_in(outcome.out), paths_of(luge)
    for stage in "calls_tiny", "computes", "scans":
        assert cpu_of(rows, f"main;{stage}") == pytest.approx(stages[stage], rel=0.25)
    assert luge.row("suspends")["total_ns"] > 250e6
    assert luge.row("tiny")["self_ns"] > luge.row("small")["self_ns"] > 0
    events = json.loads(output_of([luge.path, "export", "--format", "chrome"], folder))["traceEvents"]
    starts_us = {event["name"]: event["ts"] for event in events if event["ph"] == "B"}
    assert "computes" in starts_us
    # The very last sample may be one of the way out.
    assert "sigsuspend" in luge.run("last", "--to", f"{starts_us['sigsuspend'] + 1:.3f}us").out
    assert "has only samples" in luge.run("calls", "--only", "computes").err
    assert luge.ask("info")["sampler"] in ("perf_event", "ptrace")
