"""A program that confines itself by instructions of its own fares like one that uses the C library."""

import pytest

from attaching import ask, attached, target
from kernel import need_perf_events
from running import output_of, run, tool
from sandboxed import PROGRAMS, assert_exact, build_sandboxes, gaps

WAYS = {
    "inline": [],
    "wrapper": ["-DWRAPPER", PROGRAMS / "own_call.c"],
    "library": ["-DWRAPPER", "-L.", "-lown", "-Wl,-rpath,$ORIGIN"],
}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    def build(flags):
        folder = tmp_path_factory.mktemp("own-calls")
        output_of([tool("gcc"), "-shared", PROGRAMS / "own_call.c", "-o", "libown.so"], folder)
        return build_sandboxes(folder, "-include", PROGRAMS / "without_libc.h", *flags)
    return {way: build(flags) for way, flags in WAYS.items()}


@pytest.mark.parametrize("way, mode", [
    ("inline", "no-new-code"), ("inline", "threads"), ("inline", "strict"), ("inline", "clone-vfork"),
    ("inline", "clone-vm"), ("inline", "clone-fork"), ("inline", "shared-storage"), ("inline", "no-counter"),
    ("wrapper", "bare"), ("wrapper", "all-threads"), ("wrapper", "traps"), ("wrapper", "dispatch"),
    ("wrapper", "arch-prctl"),
])
def test_sandbox(luge, programs, way, mode):
    assert_exact(luge, programs[way], mode)
    assert "could not be hooked" not in gaps(luge)


@pytest.mark.parametrize("mode", ["seccomp", "prctl", "strict", "no-counter", "exec", "exec-at", "fork", "vfork",
                                  "shared-storage"])
def test_int_0x80(luge, folder, build, mode):
    program = build("legacy_calls.c", "-fno-pie", "-no-pie", "-Wl,-z,now")
    if run([program, "supported"], folder).status != 0:
        pytest.skip("the kernel or the container refuses the system calls of i386")
    assert_exact(luge, program, mode)
    assert gaps(luge).count("could not be hooked") == 0
    assert {path for path in luge.calls_by_path() if path.endswith(";work")} <= {"main;work", "work"}


def test_in_a_library_that_is_not_traced(luge, programs):
    assert_exact(luge, programs["library"], "strict", options=["--module", "sandboxes"])


def test_a_filter_lasts_through_exec(luge, programs):
    assert_exact(luge, programs["wrapper"], "exec-with-few-calls", programs["inline"], "workers")


def test_filters_that_failed_take_nothing_away(luge, programs, folder):
    assert_exact(luge, programs["wrapper"], "failed-filters")
    assert [row["args"]["path"] for row in luge.ask("calls", "--only", "fsync")["rows"]] == [f"{folder}/file"]


def test_one_without_room_for_a_probe_is_reported(luge, folder):
    (folder / "tight.c").write_text("""
        __attribute__((noipa)) long number(void) { return 39; }
        int main(void) { __asm__ volatile("call number; syscall" ::: "rax", "rcx", "r11"); }""")
    output_of([tool("gcc"), "-O2", "tight.c", "-o", "tight"], folder)
    luge.record("./tight")
    assert "in tight could not be hooked" in gaps(luge)


def test_an_exec_by_generated_code_is_reported(luge, build):
    need_perf_events()
    hidden_exec = build("hidden_exec.c")
    luge.record("sh", "-c", '"$@"; :', "sh", hidden_exec, tool("pwd"), tool("uname"))
    untraced = [gap["what"].split()[0] for gap in luge.ask("info")["gaps"] if "ran untraced" in gap["what"]]
    assert sorted(untraced) == ["pwd", "uname"]


def test_a_process_that_has_forked_survives_when_luge_leaves(luge, build, folder):
    with target([build("attach/raw_forks.c")], folder) as process:
        with attached(luge, process.pid):
            assert ask(process) == "7"
        assert ask(process) == "7" and luge.calls()["in_child"] == 1


def test_attaching_after_the_counter_was_forbidden(luge, build, folder):
    with target([build("attach/confined_thread.c"), "counter"], folder) as process:
        for _ in range(2):
            with attached(luge, process.pid):
                assert ask(process) == "no counter"
            assert ask(process) == "no counter" and luge.calls()["leaf"] == 1000
