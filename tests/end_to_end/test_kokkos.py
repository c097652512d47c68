"""Kokkos's kernels, regions, copies and allocations show under their labels."""

import re
from pathlib import Path

import pytest

from c_api import HERE
from running import output_of, run, tool

HEADERS = Path("/usr/include/trilinos")


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    if not (HEADERS / "Kokkos_Core.hpp").exists():
        pytest.skip("libtrilinos-kokkos-dev is not installed")
    folder = tmp_path_factory.mktemp("kokkos")
    output_of([tool("g++"), "-O2", f"-I{HEADERS}", HERE / "programs/kokkos.cpp", "-o", "app", "-ltrilinos_kokkoscore"],
              folder)
    return folder / "app"


def test_labels(luge, folder, app):
    traced = luge.run("record", "-q", app)
    assert traced == run([app], folder) and luge.is_whole()
    rows = {(row["module"], row["name"]): row["calls"] for row in luge.rows("--kinds", "phase")}
    assert rows.items() >= {
        ("kokkos region", "timestep"): 10, ("kokkos parallel_for", "update"): 10,
        ("kokkos parallel_reduce", "energy"): 10, ("kokkos parallel_scan", "offsets"): 1,
        ("kokkos deep_copy", "pressure to saved"): 10, ("kokkos section", "all steps"): 1}.items()
    paths = luge.calls_by_path()
    assert paths["main;solve();timestep;update"] == 10

    def values(name):
        return [row["args"] for row in luge.ask("calls", "--only", name)["rows"]]

    assert [each["value"] for each in values("pressure to saved") if each] == [800_000, "Host", "Host"] * 10
    assert values("pressure") == [{"bytes": 800_000, "space": "Host"}] * 2
    assert values("solved") == [{}]
    in_use = [each["value"] for each in values("kokkos Host bytes")]
    assert max(in_use) >= 1_600_000 and in_use[-1] == 0


@pytest.mark.parametrize("way", ["variable", "--kokkos-tools-library=./tool.so", "library", "callback-before",
                                 "callback-after"])
def test_the_users_own_tool_comes_first(luge, folder, app, way):
    (folder / "tool.c").write_text('int puts(const char*); void kokkosp_profile_event(char* label) { puts(label); }')
    output_of([tool("gcc"), "-shared", "-fPIC", "tool.c", "-o", "tool.so"], folder)
    command = [app, way]
    env = {"KOKKOS_PROFILE_LIBRARY": "./tool.so"} if way == "variable" else {}
    plain = output_of(command, folder, env)
    assert "solved" in plain and luge.record(*command, env=env) == plain


def linked_in(folder, *flags):
    output_of([tool("g++"), "-O2", *flags, HERE / "programs/kokkos_linked_in.cpp", "-o", "app"], folder)
    (folder / "tool.c").write_text('int puts(const char*); void kokkosp_push_profile_region(char* x) { puts("tool"); }')
    output_of([tool("gcc"), "-shared", "-fPIC", "tool.c", "-o", "tool.so"], folder)


def gaps(luge):
    return [gap["what"] for gap in luge.ask("info")["gaps"] if "Kokkos" in gap["what"]]


@pytest.mark.parametrize("flags", [[], ["-no-pie", "-DUNSET_OPTION"], ["-rdynamic", "-s"], ["-s"]])
def test_the_programs_tool_comes_first_where_kokkos_is_linked_in(luge, folder, flags):
    linked_in(folder, *flags)
    assert luge.record("./app", "callback") == "callback\n"
    assert luge.record("./app", "library") == "tool\n"
    assert luge.record("./app", "none", env={"KOKKOS_PROFILE_LIBRARY": "./tool.so"}) == "tool\n"
    assert luge.record("./app", "none") == ""
    assert (luge.calls()["region"], len(gaps(luge))) == ((0, 1) if flags == ["-s"] else (1, 0))


def test_a_stripped_program_can_opt_in_as_the_gap_says(luge, folder):
    linked_in(folder, "-s")
    luge.record("./app", "none")
    [library] = re.findall(r"KOKKOS_TOOLS_LIBS=(\S+)", gaps(luge)[0])
    luge.record("./app", "none", env={"KOKKOS_PROFILE_LIBRARY": library})
    assert luge.calls()["region"] == 1 and gaps(luge) == []
