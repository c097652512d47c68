"""__xray_customevent and __xray_typedevent are recorded from unmodified binaries."""

import pytest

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


def test_the_programs_own_handler_still_gets_them(luge, program):
    assert luge.record(program, "handle") == "handled hello\n"
    assert [row["args"] for row in own_rows(luge)] == [{"data": b"hello".hex()}]
