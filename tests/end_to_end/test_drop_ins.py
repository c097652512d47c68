"""Luge's ROCTx, rocprofiler-systems and NVTX libraries record what programs tell them."""

import os
import re
import shutil
from pathlib import Path

import pytest

from linking import PROGRAMS, Linker, events, lies_within, thread_names
from running import output_of, tool

SOURCES = PROGRAMS / "drop_ins"


def by_name(rows):
    return {row["name"]: row for row in rows}


@pytest.mark.parametrize("library, exports", [
    ("libppamltracer.so.0", "ppaml_"),
    ("librocprofiler-sdk-roctx.so.0", "roctx"),
    ("librocprofiler-sdk-roctx.so.1", "roctx"),
    ("libroctx64.so.4", "roctx|ROCTX_4.1"),
    ("librocprof-sys-user.so.0", "(rocprofsys|omnitrace)_user_"),
    ("librocprof-sys-user.so.1", "(rocprofsys|omnitrace)_user_"),
    ("libomnitrace-user.so.1", "(rocprofsys|omnitrace)_user_"),
    ("luge/libluge-nvtx.so", "InitializeInjectionNvtx2"),
])
def test_library_is_a_quiet_guest(luge, folder, library, exports):
    path = Linker(luge).prefix / "lib" / library
    symbols = output_of([tool("nm"), "-D", "--defined-only", "--format=just-symbols", path], folder).split()
    assert symbols and all(re.match(exports, symbol) for symbol in symbols)
    dynamic = re.findall(r"(NEEDED|SONAME|RUNPATH) +(\S+)", output_of([tool("objdump"), "-p", path], folder))
    assert ("SONAME", path.name) in dynamic and ("NEEDED", "libluge.so.1") in dynamic
    allowed = {"NEEDED": r"libluge\.so|libc\.so|ld-linux", "RUNPATH": r"(\$ORIGIN[./]*:?)+$", "SONAME": ""}
    assert all(re.match(allowed[tag], value) for tag, value in dynamic)


@pytest.mark.parametrize("flags", [["-lrocprofiler-sdk-roctx"], ["-DOLD", "-lroctx64"]], ids=["current", "old"])
def test_roctx(luge, folder, flags):
    program = Linker(luge).compile("gcc", SOURCES / "roctx.c", *flags)
    output_of(program, folder)
    luge.record("--", *program)
    rows = events(luge)
    assert [(row["name"], row["role"]) for row in rows] == [
        ("outer", "call"), ("inner", "call"), ("mark", "instant"), ("handover", "call"), ("helping", "call"),
        ("roctxNameHipDevice", "instant")]
    assert {row["module"] for row in rows} == {"roctx"}
    row = by_name(rows)
    assert lies_within(row["mark"], row["inner"]) and lies_within(row["roctxNameHipDevice"], row["outer"])
    assert lies_within(row["helping"], row["handover"]) and lies_within(row["handover"], row["outer"])
    assert row["roctxNameHipDevice"]["args"] == {"name": "left", "device": 3}
    assert thread_names(luge)[row["helping"]["tid"]] == "helper"


def test_roctx_range_outlives_many_others(luge):
    luge.record("--", *Linker(luge).compile("gcc", SOURCES / "roctx.c", "-lrocprofiler-sdk-roctx"), "brief")
    assert luge.row("brief")["calls"] == 140_000
    row = by_name(events(luge, "--skip", "brief"))
    assert lies_within(row["helping"], row["handover"]) and lies_within(row["handover"], row["outer"])


@pytest.mark.parametrize("flags", [["-lrocprof-sys-user"], ["-DOLD", "-lomnitrace-user"]], ids=["current", "old"])
def test_rocprofiler_systems(luge, folder, flags):
    program = Linker(luge).compile("gcc", SOURCES / "regions.c", *flags)
    output_of([*program, "1"], folder)
    luge.record("--", *program, "0")
    rows = events(luge)
    assert [row["name"] for row in rows] == [
        "first", "second", "named", "place.c:100", "annotated", "text", "noted", "small", "half", "beside", "restarted",
        "own", "restored"]
    assert {row["module"] for row in rows if row["role"] != "annotation"} == {"rocprofsys"}
    row = by_name(rows)
    assert lies_within(row["named"], row["second"]) and not lies_within(row["named"], row["first"])
    assert lies_within(row["text"], row["annotated"]) and lies_within(row["small"], row["annotated"])
    assert row["noted"]["args"] == {
        "text": "words", "small": -2, "medium": 4_000_000_000, "large": 2**64 - 1, "real": 0.5, "at": "0xbeef"}
    assert (row["small"]["args"], row["half"]["args"]) == ({"value": -2}, {"at": "0xbeef"})


def test_causal_macros_vanish_when_disabled(luge, folder):
    (folder / "off.c").write_text("#include <rocprofiler-systems/causal.h>\n"
                                  'int main(void) { ROCPROFSYS_CAUSAL_BEGIN("a") ROCPROFSYS_CAUSAL_PROGRESS }\n')
    output_of(Linker(luge).compile("gcc", folder / "off.c", "-DROCPROFSYS_CAUSAL_ENABLED=0"), folder)


@pytest.fixture
def nvtx_headers():
    nvcc = shutil.which("nvcc")
    homes = [os.environ.get("CUDA_HOME"), nvcc and Path(nvcc).resolve().parents[1], *Path("/usr/local").glob("cuda*")]
    for home in filter(None, homes):
        if Path(home, "include/nvtx3/nvToolsExt.h").exists():
            return Path(home, "include")
    pytest.skip("there are no NVTX 3 headers under CUDA_HOME, beside nvcc or in /usr/local/cuda*")


@pytest.mark.parametrize("launched", [True, False], ids=["record", "tracer"])
def test_nvtx(luge, folder, nvtx_headers, launched):
    linker = Linker(luge)
    flags = [] if launched else ["-DTRACER", "-lluge"]
    program = linker.compile("gcc", SOURCES / "nvtx.c", "-idirafter", nvtx_headers, *flags)
    if launched:
        luge.record("--", *program)
    else:
        output_of(program, folder, {"NVTX_INJECTION64_PATH": str(linker.prefix / "lib/luge/libluge-nvtx.so")})

    rows = events(luge)
    assert [(row["name"], row["role"], row["args"], row["role"] == "annotation" or row["module"])
            for row in rows] == [
        ("outer", "call", {}, "nvtx"),
        ("größe € 🛷", "call", {}, "nvtx"),
        ("handover", "call", {}, "nvtx"),
        ("helping", "instant", {}, "nvtx"),
        ("crossing", "call", {}, "nvtx"),
        ("block", "call", {}, "nvtx:disk"),
        ("payload", "annotation", {"value": -5}, True),
        ("category", "annotation", {"value": "reads"}, True),
        ("block", "instant", {"payload": 0.5, "category": 1}, "nvtx"),
        ("(unnamed)", "call", {}, "nvtx:disk"),
        ("(unnamed)", "instant", {"payload": 0.5}, "nvtx:disk"),
        ("(unnamed)", "instant", {}, "nvtx"),
    ]
    outer, _, handover, helping, crossing, block, _, _, mark, *_ = rows
    assert lies_within(helping, handover) and lies_within(handover, outer)
    assert lies_within(mark, block) and not lies_within(mark, crossing)
    assert thread_names(luge)[helping["tid"]] == "hélper"


def test_nvtx_in_cpp(luge, nvtx_headers):
    if not (nvtx_headers / "nvtx3/nvtx3.hpp").exists():
        pytest.skip("these NVTX headers have no C++ interface")
    luge.record("--", *Linker(luge).compile("g++", SOURCES / "nvtx_scoped.cpp", "-idirafter", nvtx_headers))
    assert [(row["name"], row["module"], row["args"]) for row in events(luge)] == [
        ("whole", "nvtx", {}), ("send", "nvtx:network", {}), ("sent", "nvtx:network", {"payload": 512})]
