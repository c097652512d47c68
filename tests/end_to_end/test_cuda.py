"""CUDA without a GPU: the real runtime and CUPTI as far as they go, and beyond that a stand-in for CUPTI.

The stand-in tests the adapter's own logic. Only scripts/check-gpu tests it against a driver.
"""

import csv
import signal

import pytest

from devices import SOURCES, build_cuda_program, end_of, gaps, gpu_calls, launches, nvcc, queues
from linking import ROOT, Linker
from running import run
from toolchains import need_adapter

NO_DEVICES = {"CUDA_VISIBLE_DEVICES": "-1"}
MISSING = "CUDA's calls, kernels and copies are missing"
KERNEL = "scale(float*, int)"


@pytest.fixture
def cupti(luge):
    """The real library, and the flags for its headers."""
    need_adapter(luge.path, "cuda")
    toolkit = nvcc().parents[1]
    for place in toolkit, toolkit / "extras/CUPTI":
        if (library := place / "lib64/libcupti.so").exists():
            return library.resolve(), [f"-I{toolkit}/include", f"-I{place}/include"]
    pytest.skip("the toolkit has no libcupti")


@pytest.fixture
def activities(luge, build, cupti):
    real, includes = cupti
    stand_in = build("gpu/stand_in.c", *includes, "-shared", "-fPIC", f'-DREAL_CUPTI="{real}"', output="libcupti.so")
    return Linker(luge).compile("gcc", SOURCES / "activities.c", "-Wno-unused-parameter", *includes, stand_in,
                                "-lluge")[0]


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_a_program_fails_as_it_does_untraced(luge, folder, runtime):
    program = build_cuda_program(folder, runtime)
    environments = [NO_DEVICES]
    if (stub := nvcc().parents[1] / "lib64/stubs/libcuda.so").exists():  # a driver that refuses everything
        (folder / "libcuda.so.1").symlink_to(stub)
        environments.append({"LD_LIBRARY_PATH": str(folder)})
    for env in environments:
        untraced = run([program], folder, env)
        assert untraced.status == 3 and untraced.out.startswith("cudaGetDeviceCount(&devices) gave cudaError")
        assert luge.run("record", "-q", program, env=env) == untraced
        assert luge.calls()["main"] == 1 and luge.is_whole()


def test_the_check_says_that_there_is_no_gpu(luge, folder):
    nvcc()
    outcome = run([ROOT / "scripts/check-gpu", "--luge", luge.path], folder, NO_DEVICES)
    assert outcome.status == 77 and outcome.out.startswith("Nothing was checked: there is no GPU")


def test_the_real_cupti_is_found_and_its_refusal_reported(luge, build, cupti):
    assert luge.record(build("gpu/cupti_client.c", *cupti[1])) == "done\n"
    assert any(module["name"].startswith("libcupti.so") for module in luge.ask("info")["modules"])
    # With a driver, there is no refusal.
    if not any(module["name"].startswith("libcuda.so") for module in luge.ask("info")["modules"]):
        [gap] = gaps(luge)
        assert gap.startswith(f"{MISSING}, since CUPTI answers with CUPTI_ERROR_")


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_client_of_the_real_cupti_gets_its_usual_answers(luge, build, folder, cupti, when):
    real, includes = cupti
    program = build("gpu/cupti_client.c", *includes, "-DUSES_CUPTI", real, f"-Wl,-rpath,{real.parent}")
    assert luge.run("record", "-q", program, when) == run([program, when], folder)
    [gap] = gaps(luge)
    assert gap == f"{MISSING}, since the program uses CUPTI itself" or when == "after"


def test_records_become_operations(luge, activities, folder):
    luge.record(activities, "tour")
    calls, operations = gpu_calls(luge)
    assert [(call["name"], call["depth"], call["args"]) for call in calls[:2]] == [
        ("cudaLaunchKernel", 0, {"correlation": 4, "result": 0}),
        ("cuLaunchKernel", 1, {"result": 0})]
    found = []
    for operation in operations:
        call = launches(calls)[operation["args"].pop("correlation")]
        assert operation["args"].pop("thread") == call["tid"]
        # By the wall clock, it began after the call's end and was over before the next call.
        following = next(later for later in calls if later["start_ns"] > end_of(call))
        assert end_of(call) - 100_000 < operation["start_ns"] and end_of(operation) < following["start_ns"] + 100_000
        found.append((call["name"], operation["name"], round(operation["duration_ns"], -3), operation["args"]))
    assert found == [
        ("cudaLaunchKernel", KERNEL, 2_000_000, {"grid": "2x3x4", "block": "32x2x1", "shared_bytes": 128,
                                                 "private_bytes": 16, "registers": 40, "device": 1}),
        ("cudaMemcpy", "copy device to host", 300_000, {"direction": "device to host", "bytes": 5 << 32, "device": 1}),
        ("cudaMemcpyPeer", "copy device to device", 200_000,
         {"direction": "device to device", "bytes": 64, "from_device": 0, "to_device": 1, "device": 0}),
        ("cudaMemset", "fill", 100_000, {"bytes": 12, "device": 0})]
    assert queues(luge) == ["CUDA stream 7 on device 1", "CUDA stream 9 on device 0"]
    assert luge.is_whole() and gaps(luge) == []

    assert luge.run("export", "--format", "rocprof", "-o", "run").status == 0
    [kernel], [_, peer_copy], api = (list(csv.reader((folder / f"run_{name}_trace.csv").read_text().splitlines()[1:]))
                                     for name in ("kernel", "memory_copy", "hip_api"))
    assert (kernel[1], kernel[7], kernel[11:]) == ("Agent 2", KERNEL, "128 16 40 0 0 32 2 1 64 6 4".split())
    assert peer_copy[1:5] == ["MEMORY_COPY_DEVICE_TO_DEVICE", "2", "Agent 1", "Agent 2"]
    assert [row[0] for row in api[:2]] == ["CUDA_RUNTIME_API", "CUDA_DRIVER_API"] and api[0][4] == kernel[8]


def test_a_graph_has_many_records_to_a_launch(luge, activities):
    luge.record(activities, "graph")
    [call], operations = gpu_calls(luge)
    assert [(row["args"]["correlation"], row["args"]["thread"]) for row in operations] == [
        (call["args"]["correlation"], call["tid"])] * 1000
    assert luge.is_whole()


def test_capture_belongs_to_a_stream_and_not_to_a_thread(luge, activities):
    assert luge.run("record", activities, "capture").status == -signal.SIGKILL
    calls, operations = gpu_calls(luge)
    assert [(launches(calls)[row["args"]["correlation"]]["name"], row["args"]["thread"]) for row in operations] == [
        (name, calls[0]["tid"]) for name in ("cudaLaunchKernel", "cudaLaunchKernel", "cudaGraphLaunch")]
    assert gaps(luge) == []


def test_a_stream_is_one_track_in_whatever_order_its_records_come(luge, activities):
    assert luge.record(activities, "disorder") == "by thread 0\n"
    assert luge.calls()[KERNEL] == 100 and queues(luge) == ["CUDA stream 7 on device 1"]


def test_a_crash_loses_only_undelivered_records_and_says_so(luge, activities):
    assert luge.run("record", activities, "crash").status == -signal.SIGKILL
    assert luge.calls()[KERNEL] == 1
    assert "the driver never gave the times of 2 operations launched on a device" in gaps(luge)


def test_records_without_times_and_dropped_ones_are_counted(luge, activities):
    luge.record(activities, "losses")
    assert luge.calls()[KERNEL] == 1
    assert {gap["what"]: gap["lost_events"] for gap in luge.ask("info")["gaps"]} == {
        "CUPTI gave no times for some kernels or copies": 1, "CUPTI had no room for some kernels or copies": 5}


def test_the_adapter_steps_aside_for_the_programs_own_client(luge, activities, folder):
    untraced = run([activities, "own_client"], folder)
    assert untraced.out == "subscribed 0\nrecorded 0\nby thread 1\n"
    assert luge.run("record", "-q", activities, "own_client") == untraced
    assert (luge.calls()[KERNEL], luge.calls()["cudaLaunchKernel"]) == (1, 1)
    assert gaps(luge) == [f"{MISSING} from here on, since the program uses CUPTI itself"]
