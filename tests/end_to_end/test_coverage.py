"""`luge coverage` agrees with gcov, and says `never` only where it knows."""

import json
import os
import re

import pytest

from linking import PROGRAMS, Linker
from running import output_of, run, started, tool

SHOP = "coverage/shop.cpp"


def coverage(luge, *arguments):
    return {row["name"]: row for row in luge.ask("coverage", *arguments)["rows"]}


def named(rows, verdict):
    return {name.split("(")[0] for name, row in rows.items() if row["coverage"] == verdict}


@pytest.fixture
def gcov(build, folder):
    """For each symbol of a second, instrumented build: its file, its line, and how often it ran."""
    output_of([build(SHOP, "-O0", "--coverage", output="counted")], folder)
    report = json.loads(output_of([tool("gcov"), "--json-format", "--stdout", *folder.glob("*.gcda")], folder))
    return {function["name"]: (os.path.normpath(file["file"]), function["start_line"], function["execution_count"])
            for file in report["files"] for function in file["functions"]}


def test_an_unoptimised_program_has_the_functions_and_counts_of_gcov(luge, build, gcov):
    luge.record(build(SHOP, "-O0", "-g"))
    rows = [row for row in luge.ask("coverage")["rows"] if row["file"]]
    # Of two constructors or destructors with the same code, either may give its symbol.
    found = {re.sub(r"([CD])1(?=[EI])", r"\g<1>2", row["symbol"]): (row["file"], row["line"], row["calls"])
             for row in rows}
    assert len(gcov) > 50
    assert {name: found.pop(re.sub(r"([CD])1(?=[EI])", r"\g<1>2", name)) for name in gcov} == gcov
    assert all(file.startswith("/usr/") for file, _, _ in found.values())  # gcov omits what the compiler writes
    assert all(row["coverage"] == ("ran" if row["calls"] else "never") and row["has_all_calls"]
               for row in rows if row["symbol"] in gcov)


@pytest.mark.parametrize("flags", [["g++", "-O2"], ["g++", "-O2", "-flto"], ["g++", "-O2", "-gsplit-dwarf"],
                                   ["clang++", "-O2"]], ids=" ".join)
def test_an_optimised_program_never_contradicts_gcov(luge, folder, gcov, flags):
    output_of([tool(flags[0]), *flags[1:], "-g", "-pthread", PROGRAMS / SHOP, "-o", "shop"], folder)
    luge.record("./shop")
    rows = coverage(luge, "--source", "shop.cpp")
    for name, row in rows.items():
        counts = [count for file, line, count in gcov.values() if (file, line) == (row["file"], row["line"])]
        assert row["coverage"] != "never" or 0 in counts, name
        assert row["coverage"] != "ran" or any(count >= row["calls"] for count in counts), name
    assert {"refund", "Basket::spill"} <= named(rows, "never") and "complain" in named(rows, "uncalled")
    assert {"at_start", "in_thread", "Basket::fill"} <= named(rows, "ran")
    assert [(row["calls"], row["has_all_calls"]) for name, row in rows.items() if "tiny" in name] == [(1000000, True)]
    assert [row["reason"] for name, row in rows.items() if name.startswith("price")] == ["inlined into main"]


def test_without_debug_information_inlining_is_not_ruled_out(luge, build):
    luge.record(build(SHOP))
    rows = coverage(luge)
    assert not named(rows, "never") and {"price", "unused"} <= named(rows, "uncalled") and "main" in named(rows, "ran")


def test_many_traces_add_up_and_a_child_counts(luge, build):
    program = build(SHOP, "-g")
    luge.record("-o", "one", program, "refund")
    luge.record("-o", "two", "--profile-only", program, "fork")
    assert "in_child" in named(coverage(luge, "one"), "never") and "refund" in named(coverage(luge, "two"), "never")
    rows = coverage(luge, "one", "two")
    assert {"in_child", "refund"} <= named(rows, "ran") and "unused" in named(rows, "never")
    assert rows["tiny(int)"]["calls"] == 2000000


@pytest.mark.parametrize("options", [["--delay", "150ms"], ["--depth", "1"], ["--inside", "at_start"],
                                     ["--all", "--last", "64K"]], ids=" ".join)
def test_what_was_not_recorded_is_unknown(luge, build, options):
    luge.record(*options, build(SHOP, "-g"), "sleep")
    answer = luge.ask("coverage")
    assert answer["doubts"] and {row["coverage"] for row in answer["rows"]} <= {"ran", "unknown"}


def test_a_run_that_goes_on_is_unknown(luge, build, folder):
    command = [build(SHOP, "-g"), "wait"]
    with started([luge.path, "record", "-q", "--last", "64M", *command], folder) as recorder:
        assert "waiting\n" in recorder.stdout
        assert luge.run("snapshot", str(recorder.pid), "-o", "early").status == 0
        recorder.communicate()
    assert not named(coverage(luge, "early"), "never")
    assert "unused" in named(coverage(luge), "never")


def test_what_was_not_traced_is_unknown(luge, build):
    program = build(SHOP, "-g")
    luge.record("--sample", "off", "--skip", "at_start", "--skip", "close_down", program)
    rows = coverage(luge)
    assert {"at_start", "close_down", "complain"} <= named(rows, "unknown") and "unused" in named(rows, "never")
    luge.record("-o", "other", "--skip-module", "shop", program, "refund")
    assert not named(coverage(luge, "luge.trace", "other"), "never")


def test_a_resolver_and_a_pause(luge, build):
    library = build("coverage/early.c", "-g", "-O0", "-DLIBRARY", "-shared", "-fPIC", output="libearly.so")
    program = Linker(luge).compile("gcc", PROGRAMS / "coverage/early.c", "-g", library, "-lluge")
    luge.record(*program)
    assert named(coverage(luge, "--module", "libearly.so"), "never") == {"fancy"}
    luge.record(*program, "pause")
    assert not named(coverage(luge), "never")


def test_a_rebuilt_program_is_refused(luge, build):
    luge.record(build(SHOP, "-g"))
    build(SHOP, "-g", "-O1")
    outcome = luge.run("coverage")
    assert outcome.status == 1 and "has changed since it was recorded" in outcome.err


def test_lcov_and_genhtml_read_it(luge, build, folder):
    luge.record(build(SHOP, "-g"))
    rows = luge.ask("coverage", "--source", "shop.cpp")["rows"]
    ran, never = (sum(row["coverage"] == verdict for row in rows) for verdict in ("ran", "never"))
    assert luge.run("coverage", "--source", "shop.cpp", "-o", "run.info").status == 0
    assert "price" not in (folder / "run.info").read_text()
    outcome = run([tool("genhtml"), "--demangle-cpp", "-o", "html", "run.info"], folder)
    assert (outcome.status, outcome.err) == (0, "") and f"({ran} of {ran + never} functions)" in outcome.out
    [page] = folder.glob("html/**/shop.cpp.func.html")
    assert re.search(r">refund\(\)</a></td>\s*<td class=\"coverFnLo\">0<", page.read_text())


def test_table_and_csv(luge, build):
    luge.record(build(SHOP, "-g"))
    table = luge.run("coverage", "--show", "never", "--only", "refund", "--only", "main").out
    assert table.startswith("Of 2 functions, 1 ran, 1 never did") and re.search(r"never .* shop.cpp:\d+ +refund", table)
    assert '\n"main","ran",1,1,"shop",' in luge.run("coverage", "--format", "csv").out
