"""OpenMP on the real runtimes: LLVM's libomp through OMPT, gcc's libgomp, and gcc's code on libomp."""

import csv
import re
import signal
from collections import Counter
from pathlib import Path

import pytest

from running import output_of, run, tool
from toolchains import need_adapter

PROGRAMS = Path(__file__).resolve().parent / "programs"
SOURCE = PROGRAMS / "openmp.c"
# Spinning threads would take the cores from each other.
PASSIVE = {"OMP_WAIT_POLICY": "passive"}


@pytest.fixture(scope="module", params=["libomp", "libgomp", "gcc-on-libomp"])
def program(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    need_adapter(request.config.getoption("luge"), "gomp" if request.param == "libgomp" else "ompt")
    compiler = tool("clang" if request.param == "libomp" else "gcc")
    output_of([compiler, "-O2", "-g", "-fopenmp", "-c", SOURCE], folder)
    library = "-l:libomp.so.5" if request.param == "gcc-on-libomp" else "-fopenmp"
    output_of([compiler, "openmp.o", library, "-o", request.param], folder)
    return folder / request.param


def trace(luge, program, way, *options, env={}):
    """Records the program, which must do what it does untraced."""
    env = {**PASSIVE, **env}
    traced = luge.run("record", "-q", "--all", *options, program, way, env=env)
    assert traced.status == 3 and traced == run([program, way], luge.folder, env)
    assert luge.is_whole() and luge.ask("info")["gaps"] == []


def construct(name):
    return re.sub(" (at|in) .*", "", name)


def constructs(luge):
    counts = Counter()
    for name, calls in luge.calls("--kinds", "openmp").items():
        counts[construct(name)] += calls
    return counts


def callers(luge, function):
    """How often the function is called under each chain of constructs."""
    counts = Counter()
    for path, calls in luge.calls_by_path().items():
        *outer, last = path.split(";")
        if last == function:
            counts[tuple(construct(name) for name in outer if name.startswith("omp "))] += calls
    return counts


def place(comment):
    lines = SOURCE.read_text().splitlines()
    return f"at openmp.c:{1 + next(index for index, line in enumerate(lines) if f'/* {comment} */' in line)}"


def assert_nested(luge):
    """A call that outlives its caller would show as a path without calls. The limit hides sampled frames."""
    tree = luge.ask("tree", "--kinds", "function,openmp", "--min-duration", "1ns")["rows"]
    assert [row["name"] for row in tree if row["calls"] == 0] == []


def test_regions_work_sharing_and_barriers(luge, program):
    trace(luge, program, "regions")
    calls, counts = luge.calls(), constructs(luge)
    assert (counts["omp parallel"], counts["omp share"], counts["omp critical wait"]) == (6, 18, 15)
    # Each thread passes three barriers in a round. On libomp, only the primary has the last of a region.
    assert counts["omp barrier"] + counts["omp implicit barrier"] == 45 + (18 if program.name == "libgomp" else 6)
    under = Counter()
    for chain, count in callers(luge, "add").items():
        under[chain[chain.index("omp share") + 1:]] += count
    assert under in {
        "libomp": [{("omp for",): 90, ("omp sections",): 10, (): 30}],
        "libgomp": [{("omp for",): 60, ("omp sections",): 10, (): 60}],
        # Later versions report gcc's sections as a loop.
        "gcc-on-libomp": [{("omp for",): 60, (): 70}, {("omp for",): 70, (): 60}],
    }[program.name]
    assert_nested(luge)
    if program.name != "gcc-on-libomp":  # gcc gives both calls of the runtime one line
        assert (calls[f"omp parallel {place('first')}"], calls[f"omp parallel {place('second')}"]) == (5, 1)
    assert {row["module"] for row in luge.rows("--kinds", "function")} == {program.name}
    # `regions` ends with a tail call to the runtime.
    assert all(";regions;" in path for path in luge.calls_by_path() if "omp parallel" in path)


def test_regions_are_kept_apart_without_symbols(luge, program, folder):
    output_of([tool("strip"), program, "-o", "stripped"], folder)
    trace(luge, folder / "stripped", "regions", "--kinds", "openmp")
    regions = {name: calls for name, calls in luge.calls().items() if name.startswith("omp parallel")}
    assert len(regions) >= 2 and sum(regions.values()) == 6
    assert all(name.startswith("omp parallel in stripped+0x") for name in regions)


def test_nested_regions(luge, program):
    trace(luge, program, "nested")
    assert (constructs(luge)["omp parallel"], constructs(luge)["omp share"]) == (3, 6)
    assert_nested(luge)
    rows = luge.ask("threads")["rows"]
    assert sorted((row["runs"], row["thread_num"]) for row in rows) == [(1, 0), (1, 1), (2, 0), (2, 1)]


def test_a_failed_test_of_a_lock_is_no_wait(luge, program):
    trace(luge, program, "locks")
    assert constructs(luge)["omp lock wait"] == 7
    assert all(chain[-1] == "omp share" for chain in callers(luge, "add"))


def test_tasks(luge, program):
    trace(luge, program, "tasks")
    counts = constructs(luge)
    assert (counts["omp task"], counts["omp taskwait"], counts["omp taskloop"]) == (176 + 8 + 4 + 3, 88, 1)
    assert sum(calls for chain, calls in callers(luge, "add").items() if chain[-1:] == ("omp task",)) == 40
    assert_nested(luge)
    for row in luge.ask("threads")["rows"]:
        assert min(value for key, value in row.items() if key.endswith("_ns")) >= 0
    if program.name != "libgomp":
        steps = {}
        for point in luge.ask("calls", "--only", "omp task queued")["rows"]:
            steps.setdefault(point["args"]["id"], []).append(point["args"]["step"])
        assert list(steps.values()) == [["start", "end"]] * counts["omp task"]


def test_untied_tasks(luge, program):
    trace(luge, program, "untied")
    in_tasks = Counter()
    for chain, calls in callers(luge, "add").items():
        in_tasks[chain[-1:]] += calls
    assert in_tasks == {("omp task",): 300, (): 1}
    # clang cuts each into three parts.
    assert constructs(luge)["omp task"] == (3 * 150 if program.name == "libomp" else 150)
    assert all(call["ending"] == "returned" for call in luge.ask("calls", "--kinds", "openmp")["rows"])


def test_cancellation(luge, program):
    trace(luge, program, "cancelled", env={"OMP_CANCELLATION": "true"})
    assert constructs(luge)["omp share"] == 6
    assert all(call["ending"] == "returned" for call in luge.ask("calls", "--kinds", "openmp")["rows"])


def test_ordered_waits_are_named_after_the_program(luge, program):
    trace(luge, program, "ordered")
    assert constructs(luge)["omp ordered wait"] >= 9
    assert all(" at openmp.c:" in name for name in luge.calls("--only", "omp ordered wait*"))


def test_teams(luge, program):
    trace(luge, program, "teams")
    assert constructs(luge)["omp teams"] == (program.name != "libgomp")
    assert constructs(luge)["omp parallel"] == luge.calls()["add"] == 2
    assert_nested(luge)


def test_exports_are_read_by_others(luge, program, folder):
    trace(luge, program, "tasks")
    assert luge.run("export", "--format", "otf2", "-o", "tasks.otf2").status == 0
    printed = output_of([tool("otf2-print"), "-Werror", "tasks.otf2"], folder)
    assert len(re.findall(r'ENTER .*"omp task at', printed)) == constructs(luge)["omp task"]


def test_threads_names_the_slow_one_and_leaves_idle_time_out(luge, program):
    trace(luge, program, "uneven")
    rows = luge.ask("threads")["rows"]
    regions = luge.ask("calls", "--only", "omp parallel*")["rows"]
    in_regions = sum(region["duration_ns"] for region in regions)
    for number in range(3):
        own = [row for row in rows if row["thread_num"] == number]
        assert sum(row["runs"] for row in own) == 2
        assert sum(row["startup_ns"] + row["work_ns"] + row["barrier_wait_ns"] for row in own) == in_regions
    assert sum(row["work_ns"] for row in rows if row["thread_num"] == 2) >= 120e6
    assert {row["thread_num"] for row in rows if row["awaited"]} == {2}
    for barrier in luge.ask("calls", "--only", "omp implicit barrier*")["rows"]:
        end = barrier["start_ns"] + barrier["duration_ns"]
        assert any(0 <= end - region["start_ns"] <= region["duration_ns"] for region in regions)

    assert "the others wait most for thread 2" in luge.run("threads").out
    table = list(csv.DictReader(luge.run("threads", "--format", "csv").out.splitlines()))
    assert [int(row["WorkNs"]) for row in table] == [row["work_ns"] for row in rows]
    between = f"{regions[1]['start_ns'] - 1}ns"
    for option in ("--from", "--to"):
        assert [row["runs"] for row in luge.ask("threads", option, between)["rows"]] == [1, 1, 1]
    assert luge.ask("threads", "--under", "uneven")["rows"] == rows
    assert luge.ask("threads", "--thread", str(rows[1]["tid"]))["rows"][0] == rows[1]
    assert "no parallel region passes the filters" in luge.run("threads", "--only", "main").err


def test_a_kill_inside_a_region(luge, program):
    assert luge.run("record", "-q", program, "killed", env=PASSIVE).status == -signal.SIGKILL
    assert [row["thread_num"] for row in luge.ask("threads")["rows"]] == [0, 1, 2]


def test_kinds_can_leave_openmp_out(luge, program):
    trace(luge, program, "regions", "--kinds", "function")
    assert luge.calls()["add"] == 130
    outcome = luge.run("threads")
    assert outcome.status == 1 and "no OpenMP regions" in outcome.err


def test_a_users_own_tool_is_started(luge, program, build):
    env = {"OMP_TOOL_LIBRARIES": str(build("ompt_tool.c", "-shared", "-fPIC"))}
    outcome = luge.run("record", "-q", program, "regions", env=env)
    assert outcome == run([program, "regions"], luge.folder, env)
    assert ("own tool started: 1" in outcome.out) == (program.name != "libgomp")


def test_fortran(luge, folder):
    output_of([tool("gfortran"), "-O2", "-fopenmp", PROGRAMS / "openmp.f90", "-o", "fortran"], folder)
    assert luge.record("./fortran", env=PASSIVE).split() == ["5053"]
    assert constructs(luge) == {"omp parallel": 1, "omp share": 3, "omp for": 3, "omp lock wait": 3,
                                "omp barrier": 3, "omp implicit barrier": 6}
    assert luge.calls()["omp parallel in MAIN__._omp_fn.0"] == 1


def test_a_wait_at_ordered_depend_is_charged_to_the_thread_with_that_iteration(luge, folder, program):
    compiler = tool("clang" if program.name == "libomp" else "gcc")
    output_of([compiler, "-O2", "-g", "-fopenmp", "-c", PROGRAMS / "doacross.c"], folder)
    library = "-l:libomp.so.5" if program.name == "gcc-on-libomp" else "-fopenmp"
    output_of([compiler, "doacross.o", library, "-o", "doacross"], folder)
    luge.record("./doacross", env=PASSIVE)
    rows = luge.ask("threads")["rows"]
    calls = luge.ask("calls")["rows"]

    def own(row, name):
        return [call for call in calls if call["tid"] == row["tid"] and construct(call["name"]) == name]
    assert [len(own(row, "omp ordered source")) for row in rows] == [2, 2, 2]
    for earlier, row in zip(rows, rows[1:]):
        waits, sources = own(row, "omp ordered wait"), own(earlier, "omp ordered source")
        assert [wait["args"] for wait in waits] == [source["args"] for source in sources]
        assert row["lock_wait_ns"] == sum(wait["duration_ns"] for wait in waits)
        assert waits[0]["start_ns"] + waits[0]["duration_ns"] >= own(rows[0], "work")[0]["start_ns"] + 200e6
        late = [wait for wait, source in zip(waits, sources) if wait["start_ns"] < source["start_ns"]]
        assert earlier["late_iterations"] == len(late)
        assert earlier["caused_wait_ns"] >= sum(wait["duration_ns"] for wait in late)


def test_a_pause_is_not_work(luge, folder, build):
    need_adapter(luge.path, "gomp")
    luge.record(build("openmp_pause.c", "-fopenmp", "-D_GNU_SOURCE", f"-I{PROGRAMS.parents[2]}/include"), env=PASSIVE)
    region, off, on = luge.ask("calls", "--only", "omp parallel*", "--only", "luge: *[sm]ed")["rows"]
    paused = on["start_ns"] - off["start_ns"]
    assert paused >= 100e6
    assert all(0 <= row["work_ns"] <= region["duration_ns"] - paused for row in luge.ask("threads")["rows"])
