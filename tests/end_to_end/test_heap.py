"""`luge record --heap` and `luge heap`, against a program's own books and against valgrind."""

import csv
import json
import os
import re
import signal
import sys
import time
from pathlib import Path

import pytest

from attaching import ask, attached, target, wait_until
from running import output_of, run, started, tool

SOURCE = Path(__file__).resolve().parent / "programs/heap.cpp"
PLANTED = ("--under", "planted*")


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("heap")
    output_of([tool("g++"), "-O2", "-g", "-w", "-c", SOURCE, "-o", "heap.o"], folder)
    return folder / "heap.o"


def link(compiled, *libraries):
    output_of([tool("g++"), compiled, "-pthread", "-o", "heap", "-Wl,--no-as-needed", *libraries], compiled.parent)
    return compiled.with_name("heap")


def installed(luge, library):
    path = Path(output_of([tool("g++"), f"-print-file-name={library}"], luge.folder).strip())
    if not path.is_absolute():
        pytest.skip(f"{library} is not installed")
    return path


@pytest.fixture
def program(compiled, folder):
    return link(compiled).rename(folder / "heap")


def figures(luge, *options):
    """In the form of the program's books."""
    answer = luge.ask("heap", "--show", "peak", *PLANTED, *options)
    return {"allocations": answer["allocated"]["blocks"], "bytes": answer["allocated"]["bytes"],
            "peak": answer["peak"]["bytes"], "live": answer["live"]["bytes"], "blocks": answer["live"]["blocks"],
            "failures": answer["failures"]["blocks"]}


def by_function(luge, measure, *options):
    rows = luge.ask("heap", "--show", measure, "--only", "planted*", "--depth", "1", *options)["rows"]
    sums = {}
    for row in rows:
        sums[row["path"][0]["name"]] = sums.get(row["path"][0]["name"], 0) + row["bytes"]
    return sums


def path_of(luge, size):
    [row] = [row for row in luge.ask("heap", "--show", "leaks")["rows"] if row["bytes"] == size]
    return row["path"]


def line_with(text):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


def test_every_figure_and_path_is_the_programs_own(luge, program):
    books = json.loads(luge.record("--heap", program, "blocks"))
    assert figures(luge) == books
    assert luge.is_whole()
    answer = luge.ask("heap", "--show", "temporary", "--under", "planted_churn")
    assert answer["temporary"]["blocks"] == 10_000
    assert luge.ask("heap", *PLANTED)["leaks"] == {"bytes": books["live"], "blocks": books["blocks"]}

    leak = path_of(luge, 20 * 123)
    assert [frame["name"].split("(")[0] for frame in leak[:4]] == ["leak_inlined", "tiny", "planted_leaks", "main"]
    assert [frame["line"] for frame in leak[:3]] == [line_with("the line of the leak"), line_with("void* tiny("),
                                                     line_with("the line of the loop")]
    assert leak[0]["file"] == str(SOURCE) and leak[-1]["name"] == "_start"
    assert [frame["name"] for frame in path_of(luge, 55)].count("planted_depth") == 701
    assert {"planted_handler", "raises", "main"} <= {frame["name"] for frame in path_of(luge, 71)}
    assert path_of(luge, 72)[0]["name"] == "planted_fiber"
    assert [(frame["name"], frame["line"]) for frame in path_of(luge, 73)[:3]] == \
        [(name, line_with(f" {name}() {{")) for name in ("jumps_to_malloc", "jumps_on", "planted_jumps")]
    assert by_function(luge, "peak")["planted_resizes"] == 3_000_000
    table = output_of([luge.path, "heap"], luge.folder)
    assert re.search(rf"2\.40 KB +20 +leak_inlined.*heap\.cpp:{line_with('the line of the leak')}\n +tiny", table)


@pytest.mark.parametrize("arguments", [["blocks"], ["fork"], ["killed", "3000"]], ids=str)
def test_the_stored_totals_are_those_of_the_events(luge, program, arguments):
    luge.run("record", "--heap", program, *arguments)
    for measure in ("peak", "live", "leaks", "allocations", "temporary"):
        stored, replayed = (luge.ask("heap", "--show", measure, *options) for options in ([], ["--process", "*"]))
        assert sorted(stored.pop("rows"), key=str) == sorted(replayed.pop("rows"), key=str)
        assert stored == replayed


@pytest.mark.parametrize("library", ["libjemalloc.so", "libjemalloc.a", "libtcmalloc_minimal.so",
                                     "libtcmalloc_minimal.a", "libmimalloc.so"])
def test_other_allocators(luge, compiled, library):
    program = link(compiled, installed(luge, library), "-ldl")
    books = json.loads(luge.record("--heap", program, "blocks"))
    assert figures(luge) == books
    assert not any("hooked" in gap["what"] for gap in luge.ask("info")["gaps"])
    # mimalloc aborts where the others throw.
    assert luge.run("record", "--heap", program, "look").status == run([program, "look"], luge.folder).status


@pytest.mark.parametrize("flags", [[], ["--cfg", "bump"]], ids=["system", "own"])
def test_rust(luge, flags):
    output_of([tool("rustc"), "-g", "-A", "warnings", *flags, SOURCE.with_name("own_heap.rs")], luge.folder)
    luge.record("--heap", "./own_heap")
    answer = luge.ask("heap", "--under", "own_heap::planted")
    assert answer["allocated"] == {"bytes": 20 * 1300, "blocks": 40}
    assert answer["leaks"] == {"bytes": 5000, "blocks": 5}


def test_mappings_and_the_break(luge, program):
    books = json.loads(luge.record("--heap", program, "mappings"))
    assert figures(luge) == books
    assert figures(luge, "--pool", "brk")["live"] == 8000
    assert figures(luge, "--pool", "reserved")["live"] == (10_000 - 7) * 4096


def test_an_allocator_of_the_programs_own(luge, program):
    books = json.loads(luge.record("--allocator", "arena_get(_, size)", "--allocator", "arena_put(_,block)",
                                   program, "arena"))
    assert figures(luge) == figures(luge, "--pool", "own") == books
    assert "--allocator 'absent(size)' matched nothing" in \
        luge.run("record", "--allocator", "absent(size)", program, "arena").err


@pytest.mark.parametrize("option, value, cause", [
    ("--allocator", "arena_get", "needs a function and its parameters"),
    ("--allocator", "arena_get(bytes)", "'bytes', which is not size"),
    ("--allocator", "arena_get(_,_)", "needs a `size`"),
    ("--allocator", "arena_get(size,size)", "twice"),
    ("--heap-sample", "0", "from 1 to 1G"),
])
def test_bad_options(luge, option, value, cause):
    outcome = luge.run("record", option, value, "true")
    assert outcome.status == 125 and cause in outcome.err


def test_a_trace_without_a_heap(luge):
    luge.record("true")
    assert "record it with `luge record --heap`" in luge.run("heap").err


def test_a_program_without_hooks_gets_no_all_clear(luge, build):
    static = build("heap_corners.cpp", "-static")
    luge.record("--heap", "-o", "alone", static, "small")
    for command in (["heap", "alone"], ["diff", "alone", "alone", "--fail-if", "leaks>0%"]):
        outcome = luge.run(*command)
        assert outcome.status == 1 and "knows nothing of the heap" in outcome.err
    luge.record("--heap", "-o", "mixed", "sh", "-c", f"{static} small; true")
    for command in (["heap", "mixed"], ["diff", "--heap", "mixed", "mixed"]):
        outcome = luge.run(*command, "--format", "json")
        assert json.loads(outcome.out)["complete"] is False and "the heap of mixed is not complete" in outcome.err


@pytest.mark.parametrize("start", ["context", "bare", "generated", "lying"])
def test_a_path_ends_with_its_fiber(luge, build, start):
    assert luge.record("--heap", build("heap_fibers.c", "-g", "-fno-omit-frame-pointer"), start) == "done\n"
    for size in (101, 102):
        path = [frame["name"] for frame in path_of(luge, size)]
        assert path[:-1] == ["planted_deep"] * 6 + ["planted_second"]


@pytest.mark.parametrize("allocator", ["-DWRAPS", "libjemalloc_pic.a"])
def test_a_library_with_malloc_keeps_its_other_mappings(luge, build, allocator):
    flag = allocator if allocator.startswith("-") else installed(luge, allocator)
    library = build("heap_corners.cpp", "-DLIBRARY", "-shared", "-fPIC", "-Wl,-soname,libboth.so", flag,
                    output="libboth.so")
    luge.record("--heap", build("heap_corners.cpp", "-Wl,--no-as-needed,-rpath,$ORIGIN", library), "library")
    assert luge.ask("heap", "--pool", "mmap")["allocated"] == {"bytes": 16 << 20, "blocks": 1}
    assert by_function(luge, "leaks") == {"planted_library": (16 << 20) + 100}


def test_an_inherited_mapping_counts_once_it_is_resized(luge, build):
    luge.record("--heap", build("heap_corners.cpp"), "remap")
    assert by_function(luge, "leaks") == {"planted_remap": 1 << 20}


@pytest.mark.parametrize("window", [[], ["--profile-only"]], ids=str)
def test_exec_discards_what_is_live(luge, build, window):
    luge.record("--heap", *window, build("heap_corners.cpp"), "exec")
    assert figures(luge)["live"] == 400
    answer = luge.ask("heap", "--show", "live")
    assert answer["live"]["bytes"] < 3_000_000 <= answer["peak"]["bytes"]


@pytest.mark.parametrize("library", ["libstdc++.so", "libjemalloc.so", "libtcmalloc_minimal.so"])
def test_a_new_that_throws_has_failed(luge, build, library):
    program = build("heap_corners.cpp", "-Wl,--no-as-needed", installed(luge, library))
    luge.record("--heap", program, "throw")
    assert figures(luge)["failures"] == 1
    luge.record("--heap", program, "handler")
    assert by_function(luge, "leaks") == {"planted_handler": 77}
    assert {"planted_throw", "main"} <= {frame["name"] for frame in path_of(luge, 77)}


def test_a_child_has_books_of_its_own(luge, program):
    books = json.loads(luge.record("--heap", program, "fork"))
    parent, child = (str(process["pid"]) for process in luge.ask("info")["processes"])
    assert figures(luge, "--process", child) == books
    assert figures(luge, "--process", parent)["allocations"] == 0
    assert path_of(luge, 100)[0]["name"] == "main"


@pytest.mark.parametrize("options", [["--heap"], ["--heap-sample", "100"]], ids=["exact", "sampled"])
def test_the_program_sees_no_difference(luge, program, options):
    assert luge.record(*options, program, "look") == output_of([program, "look"], luge.folder)


def test_a_path_that_is_too_deep_keeps_its_inner_end(luge, program):
    luge.record("--heap", program, "deep", "10000")
    path = [frame["name"] for frame in path_of(luge, 55)]
    assert path == ["planted_depth"] * 4095 + ["(outer calls)"]


def test_samples_are_without_bias(luge, program):
    """Each sum rests on 4,000 samples or more, so a tenth is six standard errors."""
    rounds = 20_000
    luge.record("--heap-sample", "2K", program, "mixed", str(rounds))
    kept = {"planted_small": 960, "planted_medium": 3000, "planted_zeroed": 700, "planted_aligned": 500}
    assert by_function(luge, "leaks") == pytest.approx({name: rounds * size for name, size in kept.items()}, rel=0.1)
    assert by_function(luge, "bytes")["planted_moved"] == pytest.approx(rounds * 1000, rel=0.1)
    assert figures(luge)["allocations"] == pytest.approx(rounds * 45, rel=0.1)
    assert "samples cannot tell" in luge.run("heap", "--show", "temporary").err


@pytest.mark.parametrize("window", [[], ["--last", "10ms"], ["--profile-only"]], ids=str)
def test_what_grows_and_what_was_live_at_a_time(luge, program, window):
    with started([luge.path, "record", "-q", "--heap", *window, "--time", "planted_churn", program, "serve"],
                 luge.folder) as recorder:
        assert recorder.stdout and recorder.stdout.readline()
        start = time.monotonic()
        for _ in range(5):
            ask(recorder)
            # Each pause is a good part of the run so far, however long the machine has held that up.
            time.sleep(0.02 + (time.monotonic() - start) / 4)
        ask(recorder)
        recorder.communicate()
    growing = by_function(luge, "growing")
    assert list(growing) == ["planted_hoard"] and 200_000 <= growing["planted_hoard"] <= 300_000
    if window:
        return
    second = sorted(call["start_ns"] for call in luge.ask("calls", "--only", "planted_churn")["rows"])[1]
    assert luge.ask("heap", "--at", f"{second + 10_000_000}ns", "--under", "planted_hoard")["live"]["blocks"] == 100


@pytest.mark.parametrize("window", [[], ["--last", "256K"], ["--last", "20ms"], ["--profile-only"]], ids=str)
def test_after_a_kill(luge, program, window):
    outcome = luge.run("record", "--heap", *window, program, "killed", "5000")
    books = json.loads(outcome.out)
    assert luge.ask("heap")["leaks"] is None
    # Of summed events, a filter gets its part of the whole peak.
    assert figures(luge) == {**books, "peak": pytest.approx(books["peak"], abs=103 if window else 0)}
    if window == ["--profile-only"]:
        return
    [held] = luge.ask("last")["heap"]
    assert [(row["path"][0]["name"], row["bytes"]) for row in held["rows"][:2]] == \
        [("planted_hoard", 5_000_000), ("planted_table", 2_000_000)]
    assert re.search(r"held 6\.\d\d MB.*4\.77 MB +5,000 +planted_hoard", luge.run("last").out, re.DOTALL)
    if window == ["--last", "256K"]:
        assert sum(path.stat().st_size for path in luge.folder.glob("luge.trace/*.luge")) < 400_000


def test_threads_in_a_flight_recording(luge, program):
    books = json.loads(luge.record("--heap", "--last", "128K", program, "blocks"))
    assert figures(luge) == books
    assert "summed over all threads" in luge.run("heap", "--thread", "heap").err


def test_the_recorder_is_killed_too(luge, program):
    with started([luge.path, "record", "-q", "--heap", program, "serve"], luge.folder) as recorder:
        assert recorder.stdout and recorder.stdout.readline()
        wait_until(lambda: ask(recorder) and '"planted_hoard"' in luge.run("heap", "--format", "json").out)
        books = json.loads(ask(recorder))
        os.killpg(recorder.pid, signal.SIGKILL)
        recorder.wait()
    assert figures(luge) == books


def test_attaching(luge, program):
    with target([program, "serve"], luge.folder) as process:
        before = {"allocations": 0, "bytes": 0, "live": 0, "blocks": 0}
        for unmatched in (1, 0):
            with attached(luge, process.pid, "--heap"):
                books = json.loads(ask(process))
            found = figures(luge)
            assert {key: found[key] for key in before} == {key: books[key] - before[key] for key in before}
            assert luge.ask("heap")["unmatched_releases"] == unmatched
            before = {key: value for key, value in json.loads(ask(process)).items() if key in before}


def test_exports_and_the_counter(luge, program):
    luge.record("--heap", program, "hoard", "1000")
    folded = output_of([luge.path, "export", "--format", "folded", "--value", "leaks", *PLANTED], luge.folder)
    assert sorted(folded.splitlines()) == ["planted_hoard 1000000", "planted_table 2000000"]
    output_of([luge.path, "export", "--value", "peak", "-o", "peak.svg"], luge.folder)
    assert re.search(r"planted_table.*1\.91 MB", (luge.folder / "peak.svg").read_text())
    rows = list(csv.DictReader(luge.run("heap", "--show", "leaks", "--format", "csv").out.splitlines()))
    assert (rows[0]["Function"], rows[0]["Bytes"], rows[0]["File"]) == ("planted_table", "2000000", str(SOURCE))

    events = json.loads(output_of([luge.path, "export", "--format", "chrome", "--kinds", "counter"], luge.folder))
    values = [value for event in events["traceEvents"] if event.get("name") == "live bytes"
              for value in event["args"].values()]
    assert max(values) == luge.ask("heap")["peak"]["bytes"]

    output_of([luge.path, "scrub", "-o", "clean"], luge.folder)
    assert figures(luge, "clean") == figures(luge)
    assert SOURCE.parent.name not in luge.run("heap", "clean", "--format", "json").out

    output_of([luge.path, "export", "--value", "leaks", "-o", "leaks.pb.gz"], luge.folder)
    top = output_of([tool("go"), "tool", "pprof", "-top", "-lines", "-unit=B", "leaks.pb.gz"], luge.folder)
    assert "inuse_space" in top and re.search(rf"2000000B .* planted_table .*:{line_with('void planted_table')}", top)


def test_diff_and_its_gates(luge, program):
    luge.record("--heap", "-o", "old", program, "hoard", "1000")
    luge.record("--heap", "-o", "new", program, "hoard", "1100")
    rows = {row["name"]: row["own"] for row in luge.ask("diff", "--heap", "old", "new")["rows"]}
    assert rows["planted_hoard"]["leaks"] == {"old": 1_000_000, "new": 1_100_000, "noise": 0}
    assert re.search(r"\+97\.7 KB +\+97\.7 KB +\+97\.7 KB +\+100 +planted_hoard", luge.run("diff", "old", "new").out)
    for gate, status in [("planted_hoard:bytes>9%", 3), ("planted_hoard:bytes>11%", 0), ("planted_table:peak>0%", 0),
                         ("main:allocations>9%", 3), ("peak>2%", 3), ("peak>4%", 0), ("leaks>0%", 3),
                         ("absent:bytes>1%", 1)]:
        assert luge.run("diff", "old", "new", "--fail-if", gate).status == status, gate


def test_damage_costs_only_its_block(luge, program):
    books = json.loads(luge.record("--heap", program, "hoard", "3000"))
    [file] = luge.folder.glob("luge.trace/*.luge")
    data = bytearray(file.read_bytes())
    starts = [found.start() for found in re.finditer(b"\xf5Lg\xb1\x07\0\0\0", data)]
    data[starts[len(starts) // 2] + 60] ^= 1
    file.write_bytes(data)
    assert luge.ask("heap", *PLANTED)["complete"] is False
    assert books["allocations"] - 32_768 <= figures(luge)["allocations"] < books["allocations"]


REAL_PROGRAMS = {
    "sqlite3": [":memory:", "create table t as select value, hex(value * 7919) as h from generate_series(1, 3000);"
                "create index i on t(h); select count(distinct h) from t"],
    "lua5.4": ["-e", "collectgarbage('stop') local t = {} for i = 1, 5000 do t[i] = {i, ('x'):rep(i % 90)} end"],
    "xz": ["-T1", "-1", "-k", "-f", "input"],
}


@pytest.mark.parametrize("name", REAL_PROGRAMS)
def test_real_programs_agree_with_valgrind(luge, name):
    """Valgrind's own libraries change what the loader and the environment take, by a few blocks."""
    (luge.folder / "input").write_bytes(Path(sys.executable).read_bytes()[:100_000])
    command = [tool(name), *REAL_PROGRAMS[name]]
    text = run([tool("valgrind"), "--tool=dhat", "--dhat-out-file=/dev/null", *command], luge.folder).err
    luge.record("--heap", *command)
    answer = luge.ask("heap", "--pool", "malloc")
    for key, label in [("allocated", "Total"), ("peak", "At t-gmax")]:
        found = re.search(rf"{label}: +([\d,]+) bytes in ([\d,]+) blocks", text)
        assert found, text
        size, blocks = (int(number.replace(",", "")) for number in found.groups())
        assert answer[key]["bytes"] == pytest.approx(size, rel=0.002)
        assert answer[key]["blocks"] == pytest.approx(blocks, abs=3)
