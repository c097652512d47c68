"""--args: the arguments and results of chosen functions."""

from pathlib import Path
from unittest.mock import ANY

import pytest

from running import output_of, tool

SOURCE = Path(__file__).parent / "programs/arguments.cpp"


def recorded(luge, name):
    return [row["args"] for row in luge.ask("calls", "--only", name)["rows"]]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_types_come_from_dwarf(luge, folder, compiler, level):
    output_of([tool(compiler), "-g", "-w", level, SOURCE, "-o", "program"], folder)
    luge.record("--args", "*", "./program")
    assert recorded(luge, "numbers") == [
        {"count": -3, "small": 200, "large": 1 << 40, "flag": 1, "colour": "kBlue", "result": (1 << 40) + 197}]
    [reals] = recorded(luge, "reals")
    assert reals == {"ratio": 0.1, "between": 7, "scale": 2.5, "result": pytest.approx(7.25)}
    assert [(call["name"], call["result"]) for call in recorded(luge, "text")] == [
        ('héllo, "world"', "found"), ("0x10", "found"), ("xxx...", "found"), ("x" * 1024 + "...", "found")]
    assert recorded(luge, "many") == [{**dict(zip("abcdefg", range(1, 8))), "h": "eighth", "result": 129}]
    assert recorded(luge, "structures") == [
        {"point.x": 3, "point.y": -4, "large.words": ANY, "mixed.weight": 1.5, "mixed.id": 9, "last": 11, "result": 20}]
    assert recorded(luge, "returns_large") == [{"seed": 21, "result.words": ANY}]
    assert recorded(luge, "takes_string") == [{"copy": "abc", "after": 8, "result": 11}]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_parameters_that_the_compiler_has_removed_are_unknown(luge, folder, compiler):
    (folder / "pruned.c").write_text("""
        volatile long sum;
        static __attribute__((noinline)) int add(int unused, int step, int times) {
            for (int i = 0; i < times; i++) sum += step;
            return times;
        }
        int main(int argc, char** argv) { add(11, 22, argc + 32), add(12, 22, argc + 33); }""")
    output_of([tool(compiler), "-g", "-O2", "pruned.c", "-o", "program"], folder)
    luge.record("--args", "add", "./program")
    assert recorded(luge, "add") == [{"unused": None, "step": None, "times": n, "result": None} for n in (33, 34)]


def test_the_result_of_a_tail_call_is_the_callers(luge, build):
    luge.record("--args", "tail_caller", build("arguments.cpp", "-g", "-w"))
    assert recorded(luge, "tail_caller") == [{"value": 4, "result": 15}]


def test_the_result_of_a_tail_call_to_an_untraced_module_is_unknown(luge, build):
    luge.record("--args", "leaves_its_module", build("arguments.cpp", "-g", "-w"))
    assert recorded(luge, "leaves_its_module") == [{"digits": "42", "result": None}]
    assert recorded(luge, "callee") == [{}]


def test_types_can_be_given_where_there_is_no_dwarf(luge, build):
    outcome = luge.run("record", "--args", "reals@float ratio, int, double -> double", "--args", "callee",
                       build("arguments.cpp", "-w"))
    assert recorded(luge, "reals") == [{"ratio": 0.1, "arg2": 7, "arg3": 2.5, "result": pytest.approx(7.25)}]
    [registers] = recorded(luge, "callee")
    assert (registers["arg1"], registers["result"]) == (5, 15)
    assert "no debug information for callee" in outcome.err


def test_a_library_call_can_have_them_and_is_not_demoted(luge, build):
    program = build("imports.c", "-fno-builtin", "-lm")
    luge.record("--library-calls", "strlen", "--args", "strlen@str text->ulong", program)
    assert recorded(luge, "strlen") == [{"text": "some text", "result": 9}] * 20_000


@pytest.mark.parametrize("spec, message", [("f@integer n", "the types are int, uint"), ("@int", "names no function"),
                                           ("f@int a b", "is not a type"), ("f@" + "int," * 40, "too many")])
def test_bad_specs(luge, spec, message):
    outcome = luge.run("record", "--args", spec, "true")
    assert outcome.status == 125 and message in outcome.err


def test_types_add_to_a_default_call_and_spoil_none_of_its_values(luge, build):
    address = luge.record("--args", "connect@int fd,ptr address,int size,str beyond", "--args", "write@int fd,str text",
                          build("system_calls.c", "-w"), "sockets").strip()
    assert recorded(luge, "connect")[0]["peer"] == address
    assert recorded(luge, "write")[-1]["text"].startswith(address)
