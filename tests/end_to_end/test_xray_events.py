"""__xray_customevent and __xray_typedevent are recorded from unmodified binaries."""

import pytest

from attaching import ask, attached, changed_files, target
from c_api import HERE, own_rows
from running import output_of, tool

CUSTOM = "xray custom event"


@pytest.fixture(params=["clang-14 -O0", "clang-14 -O2", "clang-19 -O0", "clang-19 -O2"])
def program(request, folder):
    compiler, level = request.param.split()
    output_of([tool(compiler), level, "-fxray-instrument", HERE / "programs/xray_events.c", "-o", "events"], folder)
    return folder / "events"


def test_events_arrive_whole_and_do_no_harm(luge, program):
    assert luge.record(program) == output_of([program], luge.folder) == "10 15\n"
    assert [(row["name"], row["kind"], row["args"]) for row in own_rows(luge)] == [
        (CUSTOM, "custom", {"data": b"hello".hex()}),
        ("xray typed event 7", "typed", {"type": 7, "data": b"abc".hex()}),
        ("xray typed event 9", "typed", {"type": 9, "data": b"ab".hex()}),
        (CUSTOM, "custom", {"data": b"x".hex()}),
        (CUSTOM, "custom", {"data": "... (cut from 8 bytes)"}),
        (CUSTOM, "custom", {"data": "00" * 65536 + "... (cut from 70000 bytes)"}),
        (CUSTOM, "custom", {"data": b"wxyz".hex()}),
    ]
    assert luge.calls_by_path()["main;pointer_first;xray typed event 7"] == 1

    luge.record("--kinds", "typed", program)
    assert luge.calls() == {"xray typed event 7": 1, "xray typed event 9": 1}


@pytest.mark.parametrize("compiler", ["clang-14", "clang-19"])
def test_a_first_argument_is_logged_where_the_program_asks(luge, folder, compiler):
    (folder / "logs.c").write_text("""
        volatile long sink;
        __attribute__((noinline, xray_always_instrument, xray_log_args(1))) void logs(long x, long y) { sink = x + y; }
        __attribute__((noinline, xray_always_instrument)) void silent(long x) { logs(x, 1); sink++; }
        int main(void) { silent(41); logs(-2, 0); }""")
    output_of([tool(compiler), "-O2", "-fxray-instrument", "logs.c", "-o", "logs"], folder)

    def calls(*options):
        luge.record(*options, "./logs")
        rows = luge.ask("calls", "--only", "logs", "--only", "silent")["rows"]
        return [(row["name"], row["args"]) for row in rows]

    assert calls() == [("silent", {}), ("logs", {"arg1": 41}), ("logs", {"arg1": -2})]
    assert calls("--args", "logs@long x,long y")[1] == ("logs", {"x": 41, "y": 1})
    assert calls("--inside", "logs") == [("logs", {})] * 2


def test_events_of_a_running_process(luge, folder):
    (folder / "lines.c").write_text("""
        #include <stdio.h>
        __attribute__((noinline, xray_always_instrument)) void event(void) { __xray_customevent("line", 4); }
        int main(void) { do event(), puts("sent"), fflush(stdout); while (getchar() != EOF); }""")
    output_of([tool("clang-19"), "-O2", "-fxray-instrument", "lines.c", "-o", "lines"], folder)
    with target([folder / "lines"], folder) as process:
        with attached(luge, process.pid):
            assert ask(process) == ask(process) == "sent"
        assert ask(process) == "sent" and changed_files(process.pid) == set()
    assert luge.calls()[CUSTOM] == 2


def test_the_programs_own_handler_still_gets_them(luge, program):
    assert luge.record(program, "handle") == "handled hello\n"
    assert [row["args"] for row in own_rows(luge)] == [{"data": b"hello".hex()}]
