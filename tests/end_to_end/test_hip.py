"""HIP's runtime calls, on the real libamdhip64 with its devices hidden."""

from pathlib import Path

import pytest

from running import run

PLATFORM = "-D__HIP_PLATFORM_AMD__"
NO_DEVICES = {"ROCR_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "-1"}

pytestmark = pytest.mark.skipif(not Path("/usr/include/hip/hip_runtime_api.h").exists(),
                                reason="HIP's headers are not installed")


def trace(luge, program):
    """The calls of HIP in a program that must do what it does untraced, and its output."""
    outcome = luge.run("record", "-q", program, env=NO_DEVICES)
    assert outcome == run([program], luge.folder, NO_DEVICES)
    calls = luge.ask("calls", "--kinds", "gpu")["rows"]
    assert {(call["module"], call["depth"], call["ending"]) for call in calls} == {("hip", 0, "returned")}
    return calls, outcome.out


def test_calls_results_and_arguments(luge, build):
    calls, out = trace(luge, build("hip.cpp", PLATFORM, "-lamdhip64"))
    results = [f"{call['name']} {call['args']['result']}" for call in calls if "result" in call["args"]]
    assert results[:-1] == out.splitlines()
    assert results[0] == "hipGetDeviceCount hipErrorNoDevice"
    assert luge.calls()["hipGetErrorName"] == len(out.splitlines())

    arguments = {call["name"]: call["args"] for call in calls}
    shape = {"grid_x": 2, "grid_y": 3, "grid_z": 4, "block_x": 5, "block_y": 6, "block_z": 7, "shared_bytes": 96}
    for name, expected in {
        "hipMalloc": {"bytes": 5 << 32},
        "hipMemcpy": {"bytes": 100, "direction": "hipMemcpyHostToDevice"},
        "hipMemcpy2DAsync": {"width": 48, "height": 7, "direction": "hipMemcpyDeviceToHost"},
        "hipMemset3DAsync": {"value": -2, "width": 11, "height": 12, "depth": 13},
        "hipLaunchKernel": {"kernel": "scale(float*, int)", **shape},
        "hipModuleLaunchKernel": shape,
    }.items():
        assert expected.items() <= arguments[name].items()
    assert [int(each["stream"], 16) for each in arguments.values() if "stream" in each] == [2] * 4

    # Every function of the library has a wrapper and room for its hook, and none has probes.
    assert luge.is_whole() and luge.ask("info")["gaps"] == []
    assert {row["module"] for row in luge.rows("--kinds", "function")} == {"hip"}
    assert any(path.endswith("main;finish;hipDeviceSynchronize") for path in luge.calls_by_path())


def test_arguments_reach_the_library_unchanged(luge, build, folder):
    library = build("hip_echo.cpp", PLATFORM, "-shared", "-fPIC", output="libecho.so")
    calls, out = trace(luge, build("hip_echo.cpp", PLATFORM, "-DPROGRAM", library))
    assert out.splitlines()[0] == "1.5 -2.25"
    arguments = {call["name"]: call["args"] for call in calls}
    assert int(arguments["hipMalloc"]["address"], 16) == 0x1000
    assert arguments["hipModuleLaunchKernel"]["kernel"] == "saxpy"
    assert arguments["hipGetDevicePropertiesR0600"] == {"device": 4, "result": "hipSuccess"}
    assert "1 function that Luge does not know and leaves out, such as hipOfTomorrow" in luge.run("info").out
