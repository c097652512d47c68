"""Where functions get their names: each kind of symbol table, and debug files, also after the recording."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from attaching import require_ptrace
from running import output_of, run, started, tool
from symbols import function_addresses, strip, unnamed


@pytest.fixture
def garden(build):
    return lambda *flags: build("garden.c", "-g", build("orchard.c", "-c", output="orchard.o"), *flags)


def objcopy(program, *arguments):
    output_of([tool("objcopy"), *arguments], program.parent)


def split_off_debug_file(program, debug_file):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    objcopy(program, "--only-keep-debug", program, debug_file)
    strip(program)


def place_by_build_id(program, debug_folder):
    build_id = re.search(r"Build ID: (\w+)", output_of([tool("readelf"), "-n", program], program.parent))[1]
    return debug_folder / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"


def test_stripped_program_has_exported_names_and_addresses(luge, garden):
    program = garden("-rdynamic")
    water = unnamed(program, function_addresses(program)["water"])
    strip(program)
    luge.record(program)
    calls = luge.calls()
    assert (calls["plant_bean"], calls[water], calls["water"]) == (3, 3, 0)


def test_mini_debug_info(luge, folder, garden):
    program = garden()
    split_off_debug_file(program, folder / "symbols")
    objcopy(program, "--strip-debug", "symbols")
    output_of([tool("xz"), "symbols"], folder)
    objcopy(program, "--add-section", ".gnu_debugdata=symbols.xz", program)
    luge.record(program)
    assert luge.calls()["water"] == 3


def test_debug_file_by_build_id(luge, folder, garden):
    program = garden()
    split_off_debug_file(program, place_by_build_id(program, folder / "debug"))
    luge.record("--only", "water", program, env={"LUGE_DEBUG_PATH": f"{folder}/elsewhere:{folder}/debug"})
    assert luge.calls("--kinds", "function") == {"water": 3}


@pytest.mark.parametrize("place", [".", ".debug", "debug"])
def test_debug_file_by_debug_link(luge, folder, garden, place):
    program = garden("-Wl,--build-id=none")
    split_off_debug_file(program, folder / place / "symbols")
    objcopy(program, f"--add-gnu-debuglink={place}/symbols", program)
    luge.record(program, env={"LUGE_DEBUG_PATH": f"{folder}/debug"})
    assert luge.calls()["water"] == 3


def test_debug_file_of_another_build_is_ignored(luge, folder, garden):
    split_off_debug_file(garden("-O0"), folder / "stale")
    program = garden()
    strip(program)
    place = place_by_build_id(program, folder / "debug")
    place.parent.mkdir(parents=True)
    shutil.move(folder / "stale", place)
    env = {"LUGE_DEBUG_PATH": f"{folder}/debug"}
    luge.record(program, env=env)
    names = luge.calls("--kinds", "function", env=env)
    assert names and all(name.startswith("garden+0x") for name in names)


def test_debug_file_installed_after_recording(luge, folder, garden):
    program = garden()
    water = unnamed(program, function_addresses(program)["water"])
    split_off_debug_file(program, place_by_build_id(program, folder / "debug"))
    luge.record(program)
    assert luge.calls()[water] == 3
    calls = luge.calls(env={"LUGE_DEBUG_PATH": f"{folder}/debug"})
    assert (calls["water"], calls[water]) == (3, 0)


def test_names_outlast_the_program(luge, garden):
    program = garden()
    luge.record(program)
    program.unlink()
    assert luge.calls()["water"] == 3


def test_cxx_names_are_demangled(luge, build):
    luge.record(build("mangled.cpp"))
    calls = luge.calls()
    assert calls["shop::Basket<int>::add(int)"] == calls["shop::Basket<char>::add(char)"] == 1


def compiled(folder, compiler, sources, *flags):
    for name, text in sources.items():
        (folder / name).write_text(text)
    output_of([tool(compiler), *sources, "-o", "program", *flags], folder)
    return folder / "program"


@pytest.mark.parametrize("flags", [["-g"], []], ids=["dwarf", "symbols"])
def test_static_functions_of_one_name_are_apart(luge, folder, flags):
    (folder / "shared.h").write_text("static inline void helper(void) {}\n")
    step = '#include "shared.h"\nstatic volatile int s; static void step(void) { helper(), s++; }\n'
    program = compiled(folder, "gcc", {
        "slow.c": step + "void slow(void) { step(), step(), step(); }",
        "fast.c": step + "void slow(void); int main(void) { slow(); for (int i = 0; i < 50; i++) step(); }"}, *flags)
    luge.record(program)
    assert luge.calls("--only", "step") == {"step [in slow.c]": 3, "step [in fast.c]": 50}
    assert luge.ask("why", "step [in slow.c]")["calls"] == 3 and "name one" in luge.run("why", "step").err
    if flags:
        assert luge.calls()["helper"] == 53


def test_a_folded_function_is_found_under_any_of_its_names(luge, folder):
    body = "(int x) { return s * x + 7; }\n"
    program = compiled(folder, "gcc", {"fold.c": f"""volatile int s; int erase_disk{body} int read_sensor{body}
        int main(int argc, char** argv) {{ read_sensor(1), read_sensor(2); if (argc > 5) erase_disk(1); }}"""},
                       "-ffunction-sections", "-fuse-ld=gold", "-Wl,--icf=all")
    luge.record("--only", "read_sensor", program)
    [row] = luge.rows("--only", "read_sensor")
    assert (row["calls"], sorted([row["name"], *row["folded"]])) == (2, ["erase_disk", "read_sensor"])
    assert "erase_disk [folded with read_sensor]" in luge.run("stats", "--only", "erase_disk").out


def test_fortran_names_read_as_in_a_debugger(luge, folder):
    program = compiled(folder, "gfortran", {"heat.f90": """module solver
        contains
        subroutine relax()
        call sweep()
        contains
        subroutine sweep()
        end subroutine
        end subroutine
        end module
        subroutine scale_by(n)
        end subroutine
        program heat
        use solver
        call relax()
        call scale_by(12)
        call sweep()
        contains
        subroutine sweep()
        end subroutine
        end"""}, "-g")
    luge.record("--args", "scale_by@N", program)
    assert luge.calls().keys() >= {"heat", "solver::relax", "solver::relax::sweep", "heat::sweep", "scale_by"}
    assert luge.calls("--only", "__solver_MOD_relax") == {"solver::relax": 1}
    assert [row["args"] for row in luge.ask("calls", "--only", "scale_by_")["rows"]] == [{"N": 12}]


def test_a_very_long_name_is_demangled(luge, folder):
    types = [f"Type{number}" for number in range(600)]
    program = compiled(folder, "g++", {"long.cpp": "".join(f"struct {name};" for name in types) + f"""
        template <typename...> void wide() {{}}
        int main() {{ wide<{", ".join(types)}>(); }}"""})
    luge.record(program)
    assert luge.calls("--only", "wide*") == {f"void wide<{', '.join(types)}>()": 1}


@pytest.mark.parametrize("flags", [[], ["-no-pie", "-fno-pie"]], ids=["pie", "fixed"])
def test_a_stripped_region_is_named_after_the_function_that_starts_it(luge, folder, flags):
    program = compiled(folder, "gcc", {"region.c": """volatile int s;
        __attribute__((noipa)) void relax(void) {
        #pragma omp parallel num_threads(2)
            s++;
        }
        int main(void) { relax(); }"""}, "-O2", "-fopenmp", "-rdynamic", "-s", *flags)
    luge.record(program)
    assert [name for name in luge.calls() if re.fullmatch(r"omp parallel in relax\+0x\w+", name)]


def test_processes_with_one_id_stay_apart_in_exports(luge, folder, build):
    if run([tool("unshare"), "-Urpf", "true"], folder).status != 0:
        pytest.skip("this user cannot make namespaces")
    command = f"unshare -Urpf {build('flight.c')}"
    luge.record("--all", "sh", "-c", f"{command} requests=4 & {command} requests=5; wait; {command} requests=6")
    assert luge.run("export", "-o", "t.json").status == 0
    events = json.loads((folder / "t.json").read_text())["traceEvents"]
    for key in "pid", "tid":
        counts = Counter(event[key] for event in events if event.get("name") == "handle_request")
        assert sorted(counts.values()) == [4, 5, 6]


def test_debuginfod_gives_names_lines_and_types(luge, folder, garden):
    program = garden()
    split_off_debug_file(program, folder / "served/garden.debug")
    build_id = "".join(place_by_build_id(program, folder).with_suffix("").parts[-2:])
    luge.record(program)
    assert luge.calls()["water"] == 0
    if run([tool("unshare"), "-Urn", "true"], folder).status != 0:
        pytest.skip("this user cannot make namespaces")
    # The server listens on every address that it finds, so it gets a network with nothing but loopback.
    script = f"""set -e
        {tool("ip")} link set lo up
        DEBUGINFOD_URLS= {tool("debuginfod")} -F -p 8002 -d server.sqlite served >server.log 2>&1 &
        trap "kill -9 $!" EXIT
        until DEBUGINFOD_CACHE_PATH=$(mktemp -d -p .) debuginfod-find debuginfo {build_id} >&2; do sleep 0.2; done
        {luge.path} stats --only water --format json
        DEBUGINFOD_CACHE_PATH=$PWD/second {luge.path} record -q -o typed --args water {program} >&2"""
    env = {"DEBUGINFOD_URLS": "http://127.0.0.1:8002", "DEBUGINFOD_CACHE_PATH": str(folder / "cache"), "no_proxy": "*"}
    rows = json.loads(output_of(["unshare", "-Urn", "sh", "-c", script], folder, env))["rows"]
    [row] = [row for row in rows if row["calls"]]
    assert (row["calls"], Path(row["file"]).name) == (3, "garden.c") and row["line"] > 0
    assert luge.calls("typed")["water"] == 3 and luge.ask("info", "typed")["gaps"] == []


def share_of_samples(luge, pattern):
    rows = [row for row in luge.ask("stats")["rows"] if row["cpu_ns"]]
    return sum(row["cpu_ns"] for row in rows if re.search(pattern, row["name"])) / sum(row["cpu_ns"] for row in rows)


@pytest.mark.parametrize("option", ["--perf-basic-prof", "--perf-prof"])
def test_nodes_compiled_functions_have_names(luge, folder, option):
    (folder / "a.js").write_text("""
        function hotLoop(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 31 + i) % 1000003; return s }
        while (process.cpuUsage().user < 1e6) hotLoop(3e6)
        console.log(process.pid)""")
    pid = luge.record("--kinds", "sample", tool("node"), option, "a.js").strip()
    Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    assert share_of_samples(luge, "hotLoop") > 0.4


def test_javas_compiled_methods_are_named_from_the_map_that_it_writes_last(luge, folder):
    (folder / "Hot.java").write_text("""public class Hot {
        static long spin(int n) { long s = 0; for (int i = 0; i < n; i++) s = (s * 31 + i) % 1000003; return s; }
        static long drive() { return spin(1000) + 1; }
        public static void main(String[] words) {
            long sum = 0;
            for (int i = 0; i < 300000; i++) sum += drive();
            System.out.println(ProcessHandle.current().pid() + " " + sum);
        }}""")
    output_of([tool("javac"), "Hot.java"], folder)
    pid = luge.record("--kinds", "sample", tool("java"), "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit",
                      "-XX:+PreserveFramePointer", "-XX:-Inline", "Hot").split()[0]
    Path(f"/tmp/perf-{pid}.map").unlink()
    assert share_of_samples(luge, r"Hot\.spin") > 0.4
    callers = [row for row in luge.ask("tree", "--callers", "*Hot.spin*")["rows"] if row["depth"] == 1]
    assert "Hot.drive" in max(callers, key=lambda row: row["total_ns"])["name"]


@pytest.mark.parametrize("line", ["%lx 40 made code\n", "0x%lx\t0x40\tmade code \r\n", "%lx  40  made code"])
def test_a_map_is_read_however_its_lines_are_spaced_and_ended(luge, build, line):
    pid = luge.record("--kinds", "sample", build("made_code.c"), line).strip()
    Path(f"/tmp/perf-{pid}.map").unlink()
    assert share_of_samples(luge, "^made code$") > 0.5


@pytest.mark.parametrize("way", ["fixed", "remapped"])
def test_text_that_was_moved_to_anonymous_memory_has_names(luge, build, way):
    luge.record("--kinds", "sample", build("moved_text.c"), way)
    assert share_of_samples(luge, "^churn$") > 0.5


def test_a_replaced_binary_has_names(luge, folder, build):
    require_ptrace()
    program = build("moved_text.c", "-g")
    with started([program, "forever"], folder) as process:
        process.stdout.readline()
        build("flight.c", "-g", output="new").rename(program)
        luge.record("--kinds", "sample", "--pid", str(process.pid), "--duration", "500ms")
        process.kill()
    assert share_of_samples(luge, "^churn$") > 0.5


def test_a_stripped_program_without_unwind_tables_is_named(luge, folder):
    (folder / "bare.c").write_text("volatile int sink; int main(void) {" + "sink++;" * 200 + "}")
    for flags, is_named in (["-fno-asynchronous-unwind-tables"], True), ([], False):
        output_of([tool("gcc"), "-s", *flags, "bare.c", "-o", "bare"], folder)
        assert ("nearly all functions of bare are missing" in luge.run("record", "./bare").err) == is_named
