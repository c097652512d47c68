"""OpenCL's calls, kernels and copies, for real on PoCL."""

import csv
import signal
import sqlite3
from pathlib import Path

import pytest

from devices import SOURCES, compare, end_of, gaps, gpu_calls, launches, queues
from faults import eventually
from linking import Linker
from perfetto_engine import PERFETTO_QUERY, need_perfetto
from running import PATIENCE_S, output_of, run, started, tool
from test_view import viewing
from toolchains import need_adapter, need_toolchain

POCL = Path("/etc/OpenCL/vendors/pocl.icd")

pytestmark = pytest.mark.skipif(not POCL.exists(), reason="PoCL is not installed")

# The call, its operation, and that one's values.
TOUR = [
    ("clEnqueueWriteBuffer", "copy host to device", {"direction": "host to device", "bytes": 65536}),
    ("clEnqueueNDRangeKernel", "step_up", {"global": "8x6x1", "local": "4x2x1"}),
    ("clEnqueueNDRangeKernel", "step_up", {"global": "5x1x1"}),
    ("clEnqueueTask", "churn", {"global": "1x1x1", "local": "1x1x1"}),
    ("clEnqueueCopyBuffer", "copy device to device", {"direction": "device to device", "bytes": 1000}),
    ("clEnqueueFillBuffer", "fill", {"bytes": 200}),
    ("clEnqueueWriteImage", "copy host to device", {"direction": "host to device", "bytes": 128}),
    ("clEnqueueSVMMemcpy", "copy", {"direction": "unknown", "bytes": 300}),
    ("clEnqueueNativeKernel", "native kernel", {}),
    ("clEnqueueMapBuffer", "map", {"bytes": 64}),
    ("clEnqueueUnmapMemObject", "unmap", {}),
    ("clEnqueueReadBufferRect", "copy device to host", {"direction": "device to host", "bytes": 72}),
]
ARROWS = sorted((call, operation) for call, operation, _ in TOUR)


@pytest.fixture
def program(luge, monkeypatch):
    need_adapter(luge.path, "opencl")
    monkeypatch.setenv("OCL_ICD_VENDORS", str(POCL))
    monkeypatch.setenv("POCL_DEVICES", "pthread")
    monkeypatch.setenv("POCL_MAX_PTHREAD_COUNT", "1")
    return Linker(luge).compile("gcc", SOURCES / "opencl.c", "-O2", "-lOpenCL", "-lluge")[0]


@pytest.fixture
def tour(luge, program):
    assert luge.record(program, "tour") == "steps 53\nerrors -53 -36 (nil)\n"


def queue_tracks(luge):
    assert luge.run("export", "-o", "run.db").status == 0
    return sqlite3.connect(luge.folder / "run.db").execute("select name from tracks where type = 'queue'").fetchall()


def test_a_queue_without_profiling(luge, tour):
    calls, operations = gpu_calls(luge)
    launched = launches(calls)
    found = []
    for operation in operations:
        values = operation["args"]
        call = launched[values.pop("correlation")]
        assert (values.pop("thread"), values.pop("device"), call["args"]["queue"]) == (call["tid"], 0, 1)
        assert call["start_ns"] < operation["start_ns"]
        if call["name"] in ("clEnqueueWriteImage", "clEnqueueMapBuffer", "clEnqueueReadBufferRect"):  # they block
            assert end_of(operation) < end_of(call)
        found.append((call["name"], operation["name"], values))
    assert found == TOUR
    assert calls[0]["name"] == "clGetPlatformIDs"
    assert {(call["name"], call["args"]["result"]) for call in calls[-3:]} == {
        ("clEnqueueNDRangeKernel", "CL_INVALID_WORK_DIMENSION"), ("clEnqueueReadBuffer", "CL_INVALID_COMMAND_QUEUE"),
        ("clCreateBuffer", "CL_INVALID_BUFFER_SIZE")}

    # PoCL's kernel is a function too, which is timed by another clock.
    churn = next(row for row in operations if row["name"] == "churn")
    [inside] = luge.ask("calls", "--only", "_pocl_kernel_churn_workgroup")["rows"]
    slack = 100_000 + next(call["duration_ns"] for call in calls if call["name"] == "clEnqueueTask")
    assert churn["start_ns"] - slack <= inside["start_ns"] and end_of(inside) <= end_of(churn) + slack

    assert {"kind": "gpu", "module": "opencl", "calls": 2}.items() <= luge.row("step_up").items()
    assert [name.split(" on ")[0] for name in queues(luge)] == ["OpenCL queue 1"]
    # Every function of the loader has a wrapper, and the adapter's own calls do not show.
    assert luge.is_whole() and gaps(luge) == []
    assert not {"clGetEventInfo", "clReleaseEvent", "clGetKernelInfo"} & set(luge.calls())


def test_times_agree_with_the_programs_events(luge, program):
    verdicts = list(compare(luge, luge.record(program, "timed")))
    assert len(verdicts) == 6 and [text for is_right, text in verdicts if not is_right] == []
    assert [is_right for is_right, _ in compare(luge, "churn\t4\t1000\n")][:2] == [False, False]


def test_the_program_sees_no_difference(luge, program, folder):
    untraced = output_of([program, "curious"], folder)
    assert "profiling -7" in untraced and "profiling 0" in untraced
    assert luge.record(program, "curious") == untraced
    assert luge.calls()["step_up"] == 2 * untraced.count("properties") == 16 and luge.is_whole()


def test_each_queue_of_many_threads_keeps_one_track(luge, program):
    luge.record(program, "crowd", env={"POCL_MAX_PTHREAD_COUNT": "3"})
    calls, operations = gpu_calls(luge)
    assert {(row["args"]["correlation"], row["args"]["thread"]) for row in operations} == {
        (correlation, call["tid"]) for correlation, call in launches(calls).items()}
    assert len(operations) == 8000 and len(queue_tracks(luge)) == 4 and luge.is_whole()


def test_a_device_that_runs_commands_inside_their_calls(luge, program):
    luge.record(program, "tour", env={"POCL_DEVICES": "basic"})
    assert [row["name"] for row in gpu_calls(luge)[1]] == [operation for _, operation, _ in TOUR]


def test_a_command_may_overtake_another(luge, program):
    luge.record(program, "overtake")
    assert [row["name"] for row in gpu_calls(luge)[1]] == ["native kernel"]
    assert gaps(luge) == ["the driver never gave the times of 1 operation launched on a device"]


def test_what_counts_for_a_pause_is_the_launch(luge, program):
    luge.record(program, "paused")
    assert [row["name"] for row in gpu_calls(luge)[1]] == ["step_up"] * 2
    assert luge.ask("info")["lost_events"] == 0


def test_a_kernel_is_reported_while_the_program_asks_nothing(luge, program, folder):
    with started([luge.path, "record", "-q", program, "silent"], folder) as recorder:
        eventually(lambda: " churn [gpu]" in luge.run("stats", "-n", "1000").out)
        recorder.communicate("\n", PATIENCE_S)


def test_kinds_can_leave_it_out(luge, program):
    luge.record("--kinds", "function", program, "tour")
    assert "gpu" not in {row["kind"] for row in luge.rows()} and queues(luge) == []


@pytest.mark.parametrize("salvaged", [False, True], ids=["alone", "with_recorder"])
def test_a_crash_loses_only_what_had_not_run_and_says_so(luge, program, folder, salvaged):
    with started([luge.path, "record", "-q", program, "killed"], folder) as recorder:
        pid = int(recorder.stdout.readline())
        if salvaged:
            # Half comes from the file and the journal, and half from the rings.
            eventually(lambda: " step_up [gpu]" in luge.run("stats", "-n", "1000").out)
            recorder.send_signal(signal.SIGSTOP)
        print(file=recorder.stdin, flush=True)
        if salvaged:
            eventually(lambda: ") Z " in Path(f"/proc/{pid}/stat").read_text())
            recorder.kill()
        assert recorder.wait(PATIENCE_S) == -signal.SIGKILL
    calls, operations = gpu_calls(luge)
    assert len(launches(calls)) == 13
    assert [(row["name"], row["args"]["thread"]) for row in operations] == [("step_up", pid)] * 10
    assert "the driver never gave the times of 3 operations launched on a device" in gaps(luge)
    assert luge.ask("info")["lost_events"] == 3 and len(queue_tracks(luge)) == 1


def test_perfetto(luge, tour, folder):
    need_perfetto(folder)
    assert luge.run("export", "-o", "run.pftrace").status == 0
    arrows = output_of([PERFETTO_QUERY, "run.pftrace", """SELECT call.name, operation.name FROM flow
        JOIN slice a ON a.id = slice_out JOIN slice call ON call.id = a.parent_id
        JOIN slice b ON b.id = slice_in JOIN slice operation ON operation.id = b.parent_id
        JOIN track ON track.id = operation.track_id WHERE track.name LIKE 'OpenCL queue 1 on %'"""], folder)
    assert sorted(tuple(line.split("\t")) for line in arrows.splitlines()[1:]) == ARROWS


def test_otf2(luge, tour, folder):
    otf2 = pytest.importorskip("otf2")
    assert luge.run("export", "-o", "run.otf2").status == 0
    printed = run([tool("otf2-print"), "--warnings-as-errors", "-A", "run.otf2"], folder)
    assert (printed.status, printed.err) == (0, "")
    with otf2.reader.open(str(folder / "run.otf2")) as archive:
        entered = [(event.region.name, event.time) for location, event in archive.events
                   if isinstance(event, otf2.events.Enter) and event.region.paradigm == otf2.Paradigm.OPENCL
                   and location.type == otf2.LocationType.ACCELERATOR_STREAM]
    assert entered == [(row["name"], row["start_ns"]) for row in gpu_calls(luge)[1]]


def test_rocprof(luge, tour, folder):
    assert luge.run("export", "--format", "rocprof", "-o", "run").status == 0

    def rows(name):
        with open(folder / f"run_{name}.csv") as file:
            return list(csv.DictReader(file, quoting=csv.QUOTE_NONNUMERIC))

    calls = {row["Correlation_Id"]: row for row in rows("hip_api_trace")}
    assert len(calls) == len(gpu_calls(luge)[0]) and {row["Domain"] for row in calls.values()} == {"OPENCL_API"}
    kernels, copies = rows("kernel_trace"), rows("memory_copy_trace")
    assert [(calls[row["Correlation_Id"]]["Function"], row["Kernel_Name"], row["Dispatch_Id"],
             *(row[f"{shape}_Size_{axis}"] for shape in ("Grid", "Workgroup") for axis in "XYZ"))
            for row in kernels] == [("clEnqueueNDRangeKernel", "step_up", 1, 8, 6, 1, 4, 2, 1),
                                    ("clEnqueueNDRangeKernel", "step_up", 2, 5, 1, 1, 0, 0, 0),
                                    ("clEnqueueTask", "churn", 3, 1, 1, 1, 1, 1, 1)]
    assert [(calls[row["Correlation_Id"]]["Function"], row["Direction"].removeprefix("MEMORY_COPY_"),
             *(int(row[f"{end}_Agent_Id"].removeprefix("Agent ")) for end in ("Source", "Destination")))
            for row in copies] == [
        ("clEnqueueWriteBuffer", "HOST_TO_DEVICE", 0, 1), ("clEnqueueCopyBuffer", "DEVICE_TO_DEVICE", 1, 1),
        ("clEnqueueWriteImage", "HOST_TO_DEVICE", 0, 1), ("clEnqueueSVMMemcpy", "NONE", 1, 1),
        ("clEnqueueReadBufferRect", "DEVICE_TO_HOST", 1, 0)]
    assert all(calls[row["Correlation_Id"]]["Start_Timestamp"] < row["Start_Timestamp"] for row in kernels + copies)
    assert {row["Name"]: row["TotalDurationNs"] for row in rows("kernel_stats")} == {
        name: luge.row(name)["total_ns"] for name in ("churn", "step_up")}
    domains = {row["Name"]: row["Calls"] for row in rows("domain_stats")}
    assert [domains[name] for name in ("KERNEL_DISPATCH", "MEMORY_COPY", "HIP_API")] == [3, 5, len(calls)]


def test_rocpd_out_and_in(luge, tour):
    need_toolchain("sqlite")
    assert luge.run("export", "--format", "rocpd", "-o", "run").status == 0

    def operations():
        calls, operations = gpu_calls(luge)
        return [(launches(calls)[row["args"]["correlation"]]["name"], row["name"], row["module"], row["duration_ns"],
                 row["args"].get("global"), row["args"].get("bytes"))
                for row in operations if {"global", "direction"} & row["args"].keys()]

    recorded = operations(), queues(luge)
    assert luge.run("import", "run_results.db").status == 0
    assert (operations(), queues(luge)) == recorded and len(recorded[0]) == 8


def test_viewer(luge, tour):
    operations = gpu_calls(luge)[1]
    churn = next(row for row in operations if row["name"] == "churn")
    with viewing(luge) as server:
        trace = server.indexed()
        [lane] = [lane for lane in trace["lanes"] if lane["type"] == "queue"]
        assert lane["title"].startswith("OpenCL queue 1 on ")
        rows = ",".join(f"{each['id']}:0-{each['rows'] - 1}" for each in trace["lanes"])
        arrows = server.ask("arrows", **{"from": 0, "to": trace["duration_ns"], "rows": rows})["arrows"]
        assert sorted(arrow["to"]["time"] for arrow in arrows if arrow["to"]["lane"][1:] == lane["id"][1:]) == [
            row["start_ns"] for row in operations]
        name = server.ask("names", match="churn")["matches"][0]
        call = server.ask("call", lane=lane["id"], depth=0, time=churn["start_ns"], name=name)
        assert call["duration_ns"] == churn["duration_ns"]
        assert {"key": "global", "value": "1x1x1"} in call["arguments"]
        assert server.calls()["step_up"] == 2
