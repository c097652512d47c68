"""However a program or its child ends, every call is kept, `info` says how, and the status is as untraced."""

import signal

import pytest

from running import PATIENCE_S, run, started

ENDINGS = {
    "return": {"how": "return", "code": 3},
    "exit": {"how": "exit", "code": 3},
    "_exit": {"how": "_exit", "code": 3},
    "_Exit": {"how": "_exit", "code": 3},
    "quick_exit": {"how": "quick_exit", "code": 3},
    "abort": {"how": "abort", "signal": "SIGABRT"},
    "assert": {"how": "abort", "signal": "SIGABRT"},
    "exception": {"how": "abort", "signal": "SIGABRT"},
    "fault": {"how": "signal", "signal": "SIGSEGV"},
    "overflow": {"how": "signal", "signal": "SIGSEGV"},
    "terminate": {"how": "signal", "signal": "SIGTERM"},
    "kill": {"how": "signal", "signal": "SIGKILL"},
    "exec": {"how": "exec"},
}


@pytest.mark.parametrize("who", [[], ["child"]], ids=["program", "child"])
@pytest.mark.parametrize("how", ENDINGS)
def test_ending(luge, folder, build, how, who):
    command = [build("endings.cpp"), how, *who]
    assert luge.run("record", "-q", "--", *command) == run(command, folder)

    calls = luge.calls()
    assert (calls["step"], calls["finish"]) == (1_000_003, 1)
    assert calls["exit_handler"] == (1 if how in ("return", "exit", "quick_exit") else 0)
    assert luge.is_whole()

    ended, *later = luge.ask("info")["processes"][len(who):]
    assert {key: ended["end"].get(key) for key in ENDINGS[how]} == ENDINGS[how]
    successors = [(process["pid"], process["command"], process["end"]["code"]) for process in later]
    assert successors == ([(ended["pid"], ["false"], 1)] if how == "exec" else [])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP], ids=lambda number: number.name)
def test_signal_to_luge_reaches_the_program(luge, folder, build, number):
    # Whatever started the tests may have left the signal ignored.
    command = ["env", "--default-signal", luge.path, "record", "-q", build("waits.c")]
    with started(command, folder) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        recorder.send_signal(number)
        assert recorder.wait(PATIENCE_S) == -number
    assert luge.ask("info")["processes"][0]["end"]["signal"] == number.name
    assert luge.is_whole()
