"""Imports of what XRay's runtime, the OTF2 bindings and ppamltracer write, whole and damaged."""

import os
import random
import re
import sqlite3
import struct
from collections import Counter
from pathlib import Path

import pytest

from running import output_of, tool

SOURCE = Path(__file__).resolve().parent / "programs/xray_logs.c"


def import_file(luge, *arguments):
    """Gives the warnings."""
    outcome = luge.run("import", *arguments)
    assert outcome.status == 0 and all(line.startswith("luge: ") for line in outcome.err.splitlines()), outcome
    return "\n".join(re.findall(r"warning: (.*)", outcome.err))


def query(luge, statement):
    output_of([luge.path, "export", "-o", "imported.db"], luge.folder)
    return sqlite3.connect(luge.folder / "imported.db").execute(statement).fetchall()


def calls(luge):
    return query(luge, "select name, start_ns, end_ns, ending from calls")


def xray_log(folder, compiler, mode, rounds, *flags):
    output_of([tool(compiler), "-O2", "-g", "-fxray-instrument", *flags, "-c", SOURCE], folder)
    output_of([tool(compiler), "--driver-mode=g++", "-fxray-instrument", "-pthread", "xray_logs.o", "-o", "app"],
              folder)
    output_of(["./app", mode, str(rounds)], folder, {"XRAY_OPTIONS": "xray_logfile_base=log."})
    [log] = folder.glob("log.*")
    return log


@pytest.mark.parametrize("compiler, reader", [("clang-14", "llvm-xray-14"), ("clang-19", "llvm-xray-19")])
@pytest.mark.parametrize("mode", ["basic", "fdr"])
def test_xray_agrees_with_llvm(luge, folder, compiler, reader, mode):
    log = xray_log(folder, compiler, mode, 500)
    assert import_file(luge, log, "--binary", "app") == ""
    text = output_of([tool(reader), "convert", "-f", "yaml", "--symbolize", "-m", "app", log], folder)
    [rate] = re.findall(r"cycle-frequency: +(\d+)", text)
    records = re.findall(r"function: (\w+),.* thread: (\d+),.* kind: function-(enter|exit|tail).*, tsc: (\d+)", text)
    first = min(int(ticks) for *_, ticks in records)
    theirs = sorted((int(tid), step == "enter", name, (int(ticks) - first) * 1e9 / int(rate))
                    for name, tid, step, ticks in records)
    ours = query(luge, "select tid, 1, name, start_ns from calls union all select tid, 0, name, end_ns from calls "
                       "order by 1, 2, 3, 4")
    assert [each[:3] for each in ours] == [each[:3] for each in theirs]
    assert all(abs(one[3] - other[3]) <= 1 for one, other in zip(ours, theirs))
    assert Counter(luge.calls_by_path()) == {
        "work": 2, "work;events": 2, "work;branch": 1000, "work;branch;leaf": 2000,
        **({"work;events;xray custom event": 2} if mode == "fdr" else {})}
    assert query(luge, "select count(*), sum(value) from arguments where key = 'arg1'") == [
        (2000, 4 * sum(range(500)) + 1000 * 1000000)]


@pytest.mark.parametrize("compiler", ["clang-14", "clang-19"])
def test_xray_events_without_a_binary(luge, folder, compiler):
    warnings = import_file(luge, xray_log(folder, compiler, "fdr", 3, "-DTYPED"))
    assert "--binary PROGRAM gives names" in warnings
    assert query(luge, "select distinct name, kind, module, arguments from timeline where role = 'instant'") == [
        ("xray custom event", "custom", "xray", "data=01ff7a7a"),
        ("xray typed event 7", "typed", "xray", "type=7 data=616263")]


def test_xray_ids_that_name_a_library(luge, folder):
    for name, flags in ("app", []), ("plugin", ["-shared", "-fPIC"]):
        (folder / f"{name}.c").write_text(f"__attribute__((xray_always_instrument)) void in_{name}(void) {{}}"
                                          "int main(void) {}")
        output_of([tool("clang-19"), "-fxray-instrument", *flags, f"{name}.c", "-o", name], folder)
    steps = [(0, 1), (0, 1 << 24 | 1), (1, 1 << 24 | 1), (1, 1)]
    records = [struct.pack("<HBBiQIIQ", 0, 0, kind, packed, time, 5, 4, 0) for time, (kind, packed) in enumerate(steps)]
    (folder / "run.xray").write_bytes(struct.pack("<HHIQ16x", 3, 0, 3, 10**9) + b"".join(records))
    warnings = import_file(luge, "run.xray", "--binary", "app")
    assert "repeat --binary" in warnings and "may not be" not in warnings
    assert set(luge.calls()) == {"in_app", "#1 of library 1"}
    assert import_file(luge, "run.xray", "--binary", "app", "--binary", "plugin") == ""
    assert {(row["name"], row["module"]) for row in luge.rows()} == {("in_app", "app"), ("in_plugin", "plugin")}


def metadata(kind, layout, *fields):
    return struct.pack(f"<B{layout}", kind * 2 + 1, *fields).ljust(16, b"\xaa")


def flight_log(version, buffers):
    """Each buffer is its second, its first tick and its records."""
    log = struct.pack("<HHIQQQ", version, 1, 0xaaaaaaab, 500_000_000, 256, 0)
    for second, tick, records in buffers:
        body = b"".join([metadata(0, "i", 5), metadata(4, "QI", second, 0), metadata(9, "i", 4) * (version >= 3),
                         metadata(2, "HQ", 0, tick), *records])
        log += (body + metadata(1, "")).ljust(256, b"\xaa") if version == 1 else metadata(7, "Q", len(body)) + body
    return log


def step(kind, function, delta):
    return struct.pack("<II", function << 4 | kind << 1, delta)


@pytest.mark.parametrize("version", [1, 2, 3, 4, 5])
def test_every_version_of_the_flight_recorder(luge, folder, version):
    event = (metadata(5, "ii", 2, 0) if version == 5 else metadata(5, "iQ", 2, 115)) + b"hi"
    (folder / "log").write_bytes(flight_log(version, [
        (2, 200, [step(0, 3, 0), metadata(3, "Q", 1 << 33), step(1, 1, 100), step(0, 2, 0)]),
        (1, 100, [step(1, 9, 0), step(0, 1, 5), step(3, 2, 10), metadata(6, "Q", 42), event, step(2, 2, 10)])]))
    warnings = import_file(luge, "log")
    assert "1 exit without an entry" in warnings and "no exit for 1 call" in warnings and "middle of 1 call" in warnings
    assert calls(luge) == [("#1", 10, 1 << 34, "returned"), ("#2", 30, 50, "returned"), ("#3", 200, 1 << 34, "unwound"),
                           ("#2", 1 << 34, 1 << 34, "unfinished")]
    assert query(luge, "select start_ns, arguments from timeline where arguments is not null") == [
        (30, "arg1=42"), (30, "data=6869")]


def test_a_large_payload_is_cut_and_marked(luge, folder):
    (folder / "log").write_bytes(flight_log(5, [(0, 0, [metadata(5, "ii", 70000, 0), bytes(70000), step(0, 1, 1)])]))
    import_file(luge, "log")
    assert query(luge, "select length(value), cut_from from arguments") == [(65536, 70000)]
    assert [name for name, *_ in calls(luge)] == ["#1"]


def write_ppamltracer(folder, events):
    (folder / "run.otf").write_text("1:1\n")
    (folder / "run.0.def").write_text('DV1.c.5"salmon"\nDTRf4240\nDP1NM"main"\nDF1aG0NM"load"\nDF2G0NM"solve"\n')
    (folder / "run.1.events").write_text(events)


def test_overlapping_otf_phases(luge, folder):
    write_ppamltracer(folder, "3e8\n*1\nE1a\n3e9\n*1\nE2\n3ea\n*1\nL1a\n3ed\n*1\nL2\nE2\n3ee\n*1\nL0\n")
    assert import_file(luge, "run.otf") == ""
    expected = [("load", 0, 2000, "returned"), ("solve", 1000, 5000, "returned"), ("solve", 5000, 6000, "returned")]
    assert calls(luge) == expected
    output_of([tool("otfcompress"), "run.1.events", "run.0.def"], folder)
    assert import_file(luge, "run.otf") == "" and calls(luge) == expected


def test_otf2_of_the_python_bindings(luge, folder):
    otf2 = pytest.importorskip("otf2")
    with otf2.writer.open(str(folder / "run"), timer_resolution=1_000_000) as archive:
        define = archive.definitions
        node = define.system_tree_node("node")
        solve = define.region('solve "µ"', paradigm=otf2.Paradigm.USER)
        send = define.region("MPI_Send", paradigm=otf2.Paradigm.MPI)
        size = define.attribute("bytes", type=otf2.Type.UINT32)
        memory = define.metric("memory", value_type=otf2.Type.INT64, exponent=3)
        for rank in range(2):
            writer = archive.event_writer("main", group=define.location_group(f"rank {rank}", system_tree_parent=node))
            writer.enter(1000 + rank, solve)
            writer.parameter_int(1005, define.parameter("level", parameter_type=otf2.ParameterType.INT64), -rank)
            writer.enter(1010, send, attributes={size: 64})
            writer.leave(1020, send)
            writer.metric(1030, memory, -5)
            writer.leave(1040, solve)
    assert import_file(luge, "run/traces.otf2") == ""
    assert query(luge, "select name, kind, start_ns, end_ns, arguments from timeline where pid = 2") == [
        ('solve "µ"', "phase", 1000, 40000, None), ("level", "phase", 5000, 5000, "value=-1"),
        ("MPI_Send", "mpi", 10000, 20000, "bytes=64"), ("memory", "counter", 30000, 30000, "value=-5000.0")]
    assert [process["command"] for process in luge.ask("info")["processes"]] == [["rank 0"], ["rank 1"]]


def test_an_otf_list_that_is_cut_between_lines_loses_no_thread(luge, folder, build):
    luge.record("--only", "slow", "--kinds", "function", build("hot.c"), "3")
    assert luge.run("export", "-o", "run.otf").status == 0
    (folder / "run.otf").write_text((folder / "run.otf").read_text().splitlines(keepends=True)[0])
    assert "is cut or damaged" in luge.run("import", "run.otf").err
    assert luge.calls()["slow"] == 300


def write_many_calls(folder, count):
    """As a basic log. A call of function N lasts N nanoseconds."""
    records = [struct.pack("<HBBiQIIQ", 0, 0, kind, call % 5 + 1, call * 10 + kind * (call % 5 + 1), 5, 4, 0)
               for call in range(count) for kind in (0, 1)]
    (folder / "run.xray").write_bytes(struct.pack("<HHIQ16x", 3, 0, 3, 10**9) + b"".join(records))


@pytest.mark.parametrize("anchor, victim", [
    ("run.xray", "run.xray"), ("run.otf", "run.1.events"), ("run.otf2", "run/0.evt")])
def test_a_cut_file_gives_the_calls_before_the_cut(luge, folder, anchor, victim):
    count = 40_000  # more than two chunks of OTF2
    write_many_calls(folder, count)
    import_file(luge, "run.xray")
    if anchor != "run.xray":
        output_of([luge.path, "export", "-o", anchor], folder)
    whole = (folder / victim).read_bytes()
    for size in len(whole) - 3, len(whole) * 2 // 3 + 1, 262144 + 5, 1001, 9, 0:
        size -= size > 0 and whole[size - 1] == ord("\n")
        (folder / victim).write_bytes(whole[:size])
        assert "cut" in import_file(luge, anchor).replace("empty", "cut")
        assert not luge.ask("info")["complete"]
        rows = luge.rows()
        assert abs(sum(row["calls"] for row in rows) / count - size / len(whole)) < 0.03
        assert all(row["max_ns"] <= int(row["name"][1:]) for row in rows)
        assert sum(row["calls"] * int(row["name"][1:]) - row["total_ns"] for row in rows) <= 5  # the one that was cut


@pytest.mark.parametrize("anchor", ["run.xray", "flight", "run.otf", "run.otf2"])
def test_any_damage_gives_a_trace_or_one_message(luge, folder, anchor):
    write_many_calls(folder, 20)
    (folder / "flight").write_bytes(flight_log(5, [(0, 0, [step(0, 1, 5), step(1, 1, 5)] * 9)] * 2))
    victims = [folder / anchor]
    if "otf" in anchor:
        import_file(luge, "run.xray")
        output_of([luge.path, "export", "-o", anchor], folder)
        victims = sorted({*folder.glob("run.*"), *folder.glob("run/*")} - {folder / "run.xray"})
    chance = random.Random(1)
    for victim in victims:
        whole = victim.read_bytes()
        for attempt in range(int(os.environ.get("ROUNDS", 10))):
            place = chance.randrange(len(whole))
            victim.write_bytes(whole[:place] + (chance.randbytes(4) + whole[place + 4:]) * (attempt % 2))
            outcome = luge.run("import", anchor)
            assert outcome.status in (0, 1) and all(line.startswith("luge: ") for line in outcome.err.splitlines())
            if outcome.status == 0:
                luge.ask("stats")
        victim.write_bytes(whole)


@pytest.mark.parametrize("name", ["junk", "junk.otf", "junk.otf2", "missing", "."])
def test_junk_leaves_the_earlier_trace_alone(luge, folder, name):
    write_many_calls(folder, 3)
    import_file(luge, "run.xray")
    if name.startswith("junk"):
        (folder / name).write_bytes(random.Random(2).randbytes(5000))
    before = sorted(folder.rglob("*"))
    outcome = luge.run("import", name)
    assert outcome.status == 1 and re.fullmatch(rf"luge: .*{name}.*\n", outcome.err)
    assert sorted(folder.rglob("*")) == before and luge.calls().total() == 3


@pytest.mark.parametrize("name", ["xray", "otf", "otf2"])
def test_an_empty_trace_goes_out_and_in(luge, folder, name):
    write_many_calls(folder, 0)
    assert import_file(luge, "run.xray") == "the source has no calls"
    output_of([luge.path, "export", "-o", f"empty.{name}"], folder)
    assert import_file(luge, f"empty.{name}") == "the source has no calls"


def test_an_exported_log_finds_its_map(luge, folder):
    write_ppamltracer(folder, "1\n*1\nE1a\n3\n*1\nL1a\n")
    import_file(luge, "run.otf")
    output_of([luge.path, "export", "-o", "out.xray"], folder)
    for options in [], ["--binary", "out.xray.map.elf"]:
        assert import_file(luge, "out.xray", *options) == "" and calls(luge) == [("load", 0, 2000, "returned")]
    assert "has no XRay map" in luge.run("import", "out.xray", "--binary", "/bin/true").err
