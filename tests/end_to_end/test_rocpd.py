"""rocpd databases out and in, and rocprofv3's files for each rank. Nothing here has met an AMD device."""

import csv
import os
import sqlite3

import pytest

from devices import gaps, gpu_calls, launches, queues
from linking import PROGRAMS
from mpi_jobs import Mpi
from test_export import CALLS, INSTANTS, export  # noqa: F401
from toolchains import need_toolchain

KERNEL = "scale(float*)"


@pytest.fixture(autouse=True)
def with_sqlite():
    need_toolchain("sqlite")


def write_run(path, rank=0, then=""):
    script = (PROGRAMS / "rocprofv3_run.sql").read_text() + then
    for word, value in ("UUID", f"_0a_{rank}"), ("PID", str(40 + rank)), ('"RANK"', f'"{rank}"'):
        script = script.replace(word, value)
    database = sqlite3.connect(path)
    database.executescript(script)
    database.close()


def ask(path, query):
    return sqlite3.connect(path).execute(query).fetchall()


def test_export(export, folder):  # noqa: F811
    export("--format", "rocpd", "-o", "out/")
    path = folder / "out/here/100_results.db"
    assert ask(path, "select name, start - 5e6, end - 5e6 from regions order by id") == CALLS
    assert ask(path, "select extdata ->> 'message', timestamp - 5e6, timestamp - 5e6 from samples") == INSTANTS
    categories = dict(ask(path, "select name, category from regions"))
    assert (categories["main"], categories["load"]) == ("host", "MARKER_CORE_RANGE_API")
    assert ask(path, "select p.name from regions r join regions p on p.stack_id = r.parent_stack_id "
                     "where r.name = 'load'") == [("main",)]
    assert ask(path, "select name, total_duration from top limit 1") == [("main", 1.0)]
    for [view] in ask(path, "select name from sqlite_master where type = 'view'"):
        ask(path, f"select * from {view}")


def test_import(luge, folder):
    write_run(folder / "40_results.db")
    assert luge.run("import", "40_results.db").status == 0
    rows = luge.ask("calls", "--kinds", "phase")["rows"]
    assert [(row["name"], row["start_ns"], row["duration_ns"] or 0, row["tid"]) for row in rows] == [
        ("step", 0, 1000, 40), ("epoch", 250, 1250, None), ("done", 950, 0, 40)]
    calls, operations = gpu_calls(luge)
    assert calls[1]["args"] == {"dst": "0x1000", "sizeBytes": 4096, "correlation": 4}
    assert [(launches(calls)[row["args"]["correlation"]]["name"], row["name"], row["start_ns"], row["duration_ns"])
            for row in operations] == [("hipLaunchKernel", KERNEL, 220, 280), ("hipLaunchKernel", KERNEL, 400, 200),
                                       ("hipMemcpy", "copy device to host", 650, 200)]
    assert operations[2]["args"] == {"direction": "device to host", "bytes": 4096, "device": 3, "correlation": 4,
                                     "thread": 40}
    assert queues(luge) == ["HIP stream 0 on device 3"]
    assert [row["args"]["step"] for row in luge.ask("calls", "--only", "launch")["rows"]] == ["start", "end"] * 2
    assert luge.row(KERNEL)["total_ns"] == 480 and "left out 1 record of counters" in gaps(luge)
    assert "hunter2" not in luge.run("info").out

    assert luge.run("export", "--format", "rocpd", "-o", "back.db").status == 0
    assert ask(folder / "back.db", "select name, start, end, agent_type_index, queue_id, grid_x, grid_y, workgroup_x, "
                                   "lds_size, scratch_size, vgpr_count, accum_vgpr_count, sgpr_count from kernels")[0] \
        == (KERNEL, 9000220, 9000500, 3, 2, 1024, 2, 64, 512, 12, 8, 4, 16)
    assert ask(folder / "back.db", "select name, size, src_agent_type, dst_agent_type from memory_copies") == [
        ("MEMORY_COPY_DEVICE_TO_HOST", 4096, "GPU", "CPU")]


def test_importing_an_export_gives_the_same_calls(export, luge):  # noqa: F811
    export("--format", "rocpd", "-o", "run")
    assert "warning" not in luge.run("import", "run_results.db", "-o", "back").err

    def calls(trace):
        return [(row["name"], row["kind"], row["module"], row["pid"], row["tid"], row["start_ns"])
                for row in luge.ask("calls", trace)["rows"] if row["role"] == "call"]
    assert calls("back") == calls("luge.trace")


@pytest.mark.parametrize("files", [["0.db", "1.db"], ["merged.db", "merged.db"]], ids=["two", "merged"])
def test_ranks_come_in_together_and_go_out_apart(luge, folder, files):
    for rank, file in enumerate(files):
        write_run(folder / file, rank, "UPDATE rocpd_regionUUID SET start = start - PID + 40;")
    assert luge.run("import", *sorted(set(files))).status == 0
    assert [(row["pid"], row["start_ns"]) for row in luge.ask("calls", "--only", "step")["rows"]] == [(41, 0), (40, 1)]
    assert luge.calls("--rank", "1")[KERNEL] == 2
    for given, written in ("a/", "a/node01/41_results.db"), ("b.db", "b_rank1.db"), ("c%rank%", "c1_results.db"):
        assert luge.run("export", "--format", "rocpd", "-o", given).status == 0
        assert ask(folder / written, "select distinct pid from regions union select pid from kernels") == [(41,)]


def test_each_rank_of_a_job_has_its_own_files(luge, folder):
    (folder / "job.c").write_text("#include <mpi.h>\n#include <stdlib.h>\n"
                                  'int main() { MPI_Init(0, 0); system("true"); return MPI_Finalize(); }')
    mpi = Mpi("mpich", luge)
    mpi.record(2, mpi.build(folder / "job.c"))
    assert luge.run("export", "--format", "rocprof", "-o", "out/run").status == 0
    assert {name.split("_")[1] for name in os.listdir(folder / "out")} == {"rank0", "rank1"}
    for process in luge.ask("info")["processes"]:
        if process["rank"] is not None:
            with open(folder / f"out/run_rank{process['rank']}_function_trace.csv") as file:
                assert [(row["Domain"], int(row["Process_Id"])) for row in csv.DictReader(file)
                        if row["Function"] == "MPI_Init"] == [("mpi", process["pid"])]


@pytest.mark.parametrize("change, message", [
    ("DROP TABLE rocpd_metadataUUID", "has no tables of rocpd"),
    ("UPDATE rocpd_metadataUUID SET value = '4.0.0'", "has version 4.0.0 of rocpd's schema"),
    ("DROP TABLE rocpd_argUUID", "as a rocpd database: no such table"),
    ("DROP TABLE rocpd_argUUID; CREATE VIEW rocpd_argUUID AS SELECT 1", "prohibited"),
])
def test_a_fault_is_named(luge, folder, change, message):
    write_run(folder / "run.db", then=change)
    outcome = luge.run("import", "run.db")
    assert outcome.status == 1 and message in outcome.err and os.listdir(folder) == ["run.db"]
