"""C++, Java, Python and Fortran take the same tour of the interface, and must leave the same trace.

The programs check the errors of misuse themselves.
"""

import shutil
from collections import Counter

import pytest

from linking import PROGRAMS, ROOT, Linker, events, lies_within, thread_names
from running import output_of, run, tool

TOURS = PROGRAMS / "bindings"
SLED = "größe 🛷"
EXPECTED = [
    ("outer", "call", {}),
    ("count", "annotation", {"value": -3}),
    ("ratio", "annotation", {"value": 0.5}),
    ("label", "annotation", {"value": SLED}),
    ("empty", "annotation", {"value": ""}),
    ("raw", "annotation", {"value": "00ff"}),
    *[("inner", "call", {})] * 3,
    *[("descend", "call", {})] * 3,
    ("handover", "call", {}),
    ("job", "flow", {"id": 7, "step": "start"}),
    ("job", "flow", {"id": 7, "step": "step"}),
    ("job", "flow", {"id": 7, "step": "end"}),
    (SLED, "instant", {}),
    ("depth", "counter", {"value": 2.5}),
    ("packet", "instant", {"data": "dead00"}),
    ("request", "instant",
     {"id": -7, "size": 2**64 - 1, "share": 0.25, "path": SLED, "digest": "0102", "at": "0xbeef"}),
    ("resumed", "instant", {}),
    ("chosen", "instant", {}),
    ("late", "instant", {}),
]


def outline(rows):
    return [(row["name"], row["role"], row["args"]) for row in rows]


def check_tour(luge, trace):
    rows = events(luge, trace)
    assert outline(rows) == EXPECTED
    assert outline(events(luge, "early.trace")) == EXPECTED[:-1]
    assert luge.ask("info", trace)["complete"]

    def named(name):
        return [row for row in rows if row["name"] == name]

    [outer], [handover], (first, second, third) = named("outer"), named("handover"), named("descend")
    assert all(row["ending"] != "unfinished" for row in rows)
    assert all(lies_within(row, outer) for row in named("inner") + named("raw"))
    assert lies_within(third, second) and lies_within(second, first) and lies_within(first, outer)
    assert all(lies_within(row, handover) for row in named("job"))
    names = thread_names(luge, trace)
    assert [names[row["tid"]] for row in named("job")] == ["conductor", "helper", "helper"]


@pytest.mark.parametrize("source", ["tour.cpp", "Tour.java", "tour.py", "tour.f90"])
def test_tour(luge, folder, source):
    tour = Linker(luge).by_suffix(TOURS / source)

    assert run([*tour, "unrecorded"], folder) == run(["true"], folder)
    assert not list(folder.glob("*.trace"))

    assert run([*tour, "tracer"], folder) == run(["true"], folder)
    check_tour(luge, "tour.trace")

    shutil.rmtree(folder / "early.trace")
    luge.record("-o", "recorded.trace", "--", *tour, "recorded")
    check_tour(luge, "recorded.trace")


@pytest.mark.parametrize("source", ["phases.cpp", "Phases.java", "phases.py", "phases.f90"])
def test_example(luge, folder, source):
    assert output_of(Linker(luge).by_suffix(ROOT / "examples" / source), folder) == "The longest walk has 178 steps.\n"
    rows = events(luge, "phases.trace")
    assert Counter(row["name"] for row in rows) == {"search": 1, "limit": 1, "walk": 1000, "record": 19}
    assert [row["args"] for row in rows if row["name"] == "record"][-1] == {"number": 871, "steps": 178}


@pytest.mark.parametrize("source, path", [("phases.cpp", "main;search;steps_to_one(long);walk"),
                                          ("phases.f90", "main;MAIN__;search;steps_to_one.0;walk")])
def test_functions_of_a_binding_stay_out_of_the_tree(luge, source, path):
    luge.record("--all", "--module", "phases", "--", *Linker(luge).by_suffix(ROOT / "examples" / source))
    paths = luge.calls_by_path()
    assert {one: calls for one, calls in paths.items() if "walk" in one} == {path: 1000}


@pytest.mark.parametrize("compiler, flags", [("clang++", ["-std=c++20"]), ("g++", ["-std=c++17", "-fno-exceptions"])])
def test_cpp_header_in_other_dialects(luge, folder, compiler, flags):
    program = Linker(luge).compile(compiler, TOURS / "dialects.cpp", *flags, "-lluge")
    luge.record("--", *program)
    assert outline(events(luge)) == [("view", "instant", {"text": "abc", "none": ""}), ("bare", "instant", {})]


@pytest.mark.parametrize("mistake", ['type.record("text");', "type.record(1, 2);", 'luge::EventType<int> other("x");'])
def test_cpp_typed_events_are_checked_by_the_compiler(folder, mistake):
    def compiles(statement):
        (folder / "typed.cpp").write_text(
            f'#include <luge/luge.hpp>\nluge::EventType<int> type("x", "id");\nvoid f() {{ {statement} }}\n')
        return run([tool("g++"), "-std=c++11", "-fsyntax-only", f"-I{ROOT}/include", "typed.cpp"], folder).status == 0

    assert compiles("type.record(1);") and not compiles(mistake)


def test_jar_works_alone_and_leaves_no_files(luge, folder):
    linker = Linker(luge)
    (folder / "scratch").mkdir()
    jar = shutil.copy(linker.built("java", "share/java/luge.jar"), folder)
    tour = linker.java(TOURS / "Tour.java", jar, f"-Djava.io.tmpdir={folder}/scratch")

    output_of([*tour, "tracer"], folder, {"PATH": str(luge.path.parent)})
    check_tour(luge, "tour.trace")
    assert not list((folder / "scratch").iterdir())

    shutil.rmtree(folder / "early.trace")
    luge.record("-o", "recorded.trace", "--", *tour, "recorded")
    check_tour(luge, "recorded.trace")


def test_fortran_tells_once_of_an_error_that_no_status_takes(luge, folder):
    (folder / "careless.f90").write_text(
        'use luge\ncall luge_phase_stop("a")\ncall luge_phase_stop("b")\nprint "(a)", "on"\nend\n')
    outcome = run(Linker(luge).fortran(folder / "careless.f90"), folder)
    assert (outcome.status, outcome.out) == (0, "on\n")
    assert outcome.err.startswith("luge_phase_stop: ") and outcome.err.count("\n") == 1


def test_python_decorators(luge, folder):
    output_of(Linker(luge).python(TOURS / "decorators.py"), folder)
    rows = events(luge, "decorators.trace")
    assert Counter(row["name"] for row in rows) == {
        "fails": 1, "Shape.area": 1, "made": 1, "echo": 2, "between": 1, "nap": 2, "tick": 2}
    assert all(row["ending"] != "unfinished" for row in rows)
    [between] = [row for row in rows if row["name"] == "between"]
    assert [lies_within(between, row) for row in rows if row["name"] == "echo"] == [True, False]
    # The naps overlap: each holds the tick of its own task and of the other.
    ticks = [row for row in rows if row["name"] == "tick"]
    assert all(lies_within(tick, row) for row in rows if row["name"] == "nap" for tick in ticks)


def test_python_package_installs_offline_and_stands_alone(luge, folder):
    prefix = Linker(luge).built("python", "lib/python/luge").parents[2]
    python = tool("python3")
    if run([python, "-c", "import pip"], folder).status != 0:
        pytest.skip("pip is not installed")
    output_of([python, "-m", "pip", "install", "--isolated", "--no-index", "--no-cache-dir", "--target", "site",
               ROOT / "bindings/python"], folder, {"LUGE_BUILD": str(prefix), "PYTHONDONTWRITEBYTECODE": "1"})
    env = {"PYTHONPATH": str(folder / "site")}

    output_of([python, TOURS / "tour.py", "tracer"], folder, env)
    check_tour(luge, "tour.trace")
    maps = output_of([python, "-c", "import luge, ppamltracer; print(open('/proc/self/maps').read())"], folder, env)
    assert "site/luge/lib/libluge.so.1" in maps and "site/luge/lib/libppamltracer.so.0" in maps
    assert str(prefix) not in maps
    assert output_of([folder / "site/luge/bin/luge", "--version"], folder) == luge.run("--version").out
    assert (folder / "site/luge/py.typed").exists()
