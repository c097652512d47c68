"""Each of Coz's macros becomes an event on the thread that passes it."""

from collections import Counter
from pathlib import Path

import pytest

from c_api import HERE
from running import output_of, tool

SOURCE = HERE / "programs/coz_points.c"


def build(folder, compiler, *flags):
    if not Path("/usr/include/coz.h").exists():
        pytest.skip("coz-profiler is not installed")
    output_of([tool(compiler), SOURCE.name, *flags, "-pthread", "-o", folder / "app"], SOURCE.parent)


def check_points(luge, folder, *options):
    output = luge.record(*options, "./app")
    assert output == output_of(["./app"], folder) and luge.is_whole()
    rows = luge.ask("calls", "--kinds", "phase", "--limit", "0")["rows"]
    assert Counter(row["name"] for row in rows) == {
        "request": 3000, "served": 1501, "thousand": 3000, f"coz_points.c:{output.split()[1]}": 1}
    assert {row["module"] for row in luge.rows("--kinds", "phase")} == {"coz"}
    for step, by_thread in ("start", [1500]), ("end", [500] * 3):
        points = [row for row in rows if row["role"] == "flow" and row["args"]["step"] == step]
        assert sorted(row["args"]["id"] for row in points) == list(range(1, 1501))
        assert list(Counter(row["tid"] for row in points).values()) == by_thread


@pytest.mark.parametrize("way", ["gcc -O0", "gcc -O2", "g++ -O2 -s -no-pie", "clang-19 -O0", "clang-19 -O2",
                                 "clang++-14 -O2 -w"])
def test_every_point_is_an_event(luge, folder, way):
    build(folder, *way.split())
    check_points(luge, folder)


@pytest.mark.parametrize("options", [["--only", "main"], ["--module", "libc.so.6"]])
def test_untraced_functions_have_their_points_too(luge, folder, options):
    build(folder, "gcc", "-O2")
    check_points(luge, folder, *options)


def test_a_library_that_has_counters_comes_first(luge, folder):
    (folder / "theirs.c").write_text("""
        #include <stdio.h>
        static size_t counts[4][2];
        void* _coz_get_counter(int type, const char* name) { return counts[type]; }
        __attribute__((destructor)) static void report(void) { printf("%zu\\n", counts[1][0]); }""")
    output_of([tool("gcc"), "-shared", "-fPIC", "theirs.c", "-o", "theirs.so"], folder)
    build(folder, "gcc", "-O2", "-Wl,--no-as-needed", folder / "theirs.so")
    assert luge.record("./app").split()[-1] == "4502"
    assert "served" not in luge.calls()
