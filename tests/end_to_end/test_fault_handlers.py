"""What runtimes and debuggers see of a fault. The behaviour cases named fault_* look at the handler's context."""

import re
import resource
import signal
from pathlib import Path

import pytest

from attaching import ask, attached, luges_mappings, target
from running import output_of, run, tool

OCAML = """
let depth = ref 0
let rec plain n = 1 + plain (n + 1)
let rec through_c n = let digits = String.length (string_of_int n) in incr depth; digits + through_c (n + 1)
let attempt f = try print_int (f 0) with Stack_overflow -> print_endline "caught"
let () = Gc.minor ()  (* OCaml 4 forgets what was allocated just before an overflow *)
let () = attempt plain; attempt through_c; attempt plain; prerr_int (!depth + 1)  (* this formats one too *)
"""


def limited(option, limit, *command):
    return ["sh", "-c", f'ulimit {option} {limit} && exec "$@"', "sh", *command]


@pytest.mark.parametrize("mode", [[], ["--all"]])
def test_ocaml_catches_its_stack_overflow(luge, folder, mode):
    (folder / "deep.ml").write_text(OCAML)
    output_of([tool("ocamlopt"), "deep.ml", "-o", "deep"], folder)
    command = limited("-s", 512, "./deep")
    plain, traced = run(command, folder), luge.run("record", "-q", *mode, "--", *command)
    assert (traced.status, traced.out) == (plain.status, plain.out) == (0, "caught\n" * 3)
    assert luge.is_whole() and luge.calls()["caml_format_int"] == int(traced.err)


def frames_in_core(folder, command, program):
    """The functions and lines of the innermost frames."""
    assert run(limited("-c", "unlimited", *command), folder).status == -signal.SIGSEGV
    [core] = folder.glob("core*")
    said = output_of([tool("gdb"), "-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex", "echo TRACE\\n",
                      "-ex", "bt 8", program, core], folder)
    core.unlink()
    return re.findall(r"^#\d+ +(?:\w+ in )?(\S+) \(.*?(?::(\d+))?$", said.split("TRACE\n")[1], re.M)


@pytest.mark.parametrize("way", ["at_entry", "at_exit", "in_call", "in_jump", "counted", "overflow"])
def test_gdb_names_the_function_and_its_callers_in_a_core_file(luge, folder, build, way):
    if not re.fullmatch(r"core[^/]*\n", Path("/proc/sys/kernel/core_pattern").read_text()):
        pytest.skip("kernel.core_pattern sends core files elsewhere")
    if resource.getrlimit(resource.RLIMIT_CORE)[1] != resource.RLIM_INFINITY:
        pytest.skip("the size of core files is limited")
    program = build("crashes.c", "-g")
    command = limited("-s", 256, program, way)
    plain = frames_in_core(folder, command, program)
    traced = frames_in_core(folder, [luge.path, "record", "-q", "--", *command], program)
    assert plain[0][0] == way
    assert [frame for frame in traced if not frame[0].startswith("luge_")][:5] == plain[:5]


def test_a_handler_from_before_the_attachment(luge, folder, build):
    with target([build("attach/checked_faults.c")], folder) as process:
        untraced = ask(process)
        assert untraced == "17 at 2, its own"
        with attached(luge, process.pid):
            assert [ask(process), ask(process)] == [untraced] * 2
        assert luge.calls()["load"] == 2
        assert ask(process) == untraced


def test_a_handler_that_outlasts_one_attachment_and_returns_in_the_next(luge, folder, build):
    with target([build("attach/checked_faults.c")], folder) as process:
        untraced = ask(process)
        with attached(luge, process.pid):
            assert ask(process, "wait") == "waiting"
        assert luges_mappings(process.pid) == []
        assert ask(process) == untraced
        with attached(luge, process.pid):
            assert ask(process, "wait") == "waiting"
        with attached(luge, process.pid):
            assert ask(process) == untraced
        assert ask(process) == untraced
