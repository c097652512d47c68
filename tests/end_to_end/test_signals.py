"""Signals reach the program once, whoever they are sent to, and a terminal works as it does untraced."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from attaching import status_of
from faults import eventually, shell_words
from running import PATIENCE_S, run, started
from terminals import CTRL_C, CTRL_D, CTRL_Z, DEFAULT_SIGNALS, Terminal, is_stopped

# Luge takes pending signals from the lowest up, so it has passed on the others once this one arrives.
LAST_SIGNAL = signal.SIGRTMAX


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to_luge", "to_group"])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGWINCH", "SIGRTMIN"])
def test_signal_arrives_once(luge, folder, build, send, name):
    number = signal.Signals[name]
    program = [build("signals.c"), str(number.value), str(LAST_SIGNAL.value)]
    with started([*DEFAULT_SIGNALS, luge.path, "record", "-q", *program], folder) as recorder:
        assert recorder.stdout.readline().startswith("ready")
        for _ in range(5):
            send(recorder.pid, number)
            assert recorder.stdout.readline() == "caught\n"
            recorder.send_signal(LAST_SIGNAL)
            assert recorder.stdout.readline() == "caught\n"
        assert recorder.communicate("counts\n", PATIENCE_S)[0] == "counts: 5 5.\n"
    assert recorder.returncode == 5
    assert luge.calls()["count"] == 10


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP"])
def test_signal_to_luge_ends_the_program(luge, folder, build, name):
    with started([*DEFAULT_SIGNALS, luge.path, "record", "-q", build("waits.c")], folder) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        recorder.send_signal(signal.Signals[name])
        assert recorder.wait(PATIENCE_S) == -signal.Signals[name]
    assert luge.ask("info")["processes"][0]["end"]["signal"] == name
    assert luge.is_whole()


@pytest.mark.parametrize("afterwards", ["sleep 0.2", ":"])
def test_signal_for_the_parent_reaches_the_parent(luge, folder, afterwards):
    record = shell_words([luge.path, "record", "-q", "sh", "-c", f"kill -USR1 $PPID; {afterwards}"])
    script = f"trap 'echo parent got it' USR1; {record}; echo status $?"
    assert run([*DEFAULT_SIGNALS, "sh", "-c", script], folder).out == "parent got it\nstatus 0\n"


def test_signals_still_arrive_when_the_witness_is_killed(luge, folder, build):
    program = [build("signals.c"), str(signal.SIGUSR1.value)]
    with started([*DEFAULT_SIGNALS, luge.path, "record", "-q", *program], folder) as recorder:
        pid = recorder.stdout.readline().split()[1]
        children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children")
        if not children.exists():
            pytest.skip("the kernel does not list children")
        (witness,) = set(children.read_text().split()) - {pid}
        os.kill(int(witness), signal.SIGKILL)
        for _ in range(3):
            recorder.send_signal(signal.SIGUSR1)
            assert recorder.stdout.readline() == "caught\n"
        assert recorder.communicate("counts\n", PATIENCE_S)[0] == "counts: 3.\n"
    assert recorder.returncode == 5


@pytest.fixture
def terminal(folder):
    with contextlib.closing(Terminal(folder)) as opened:
        opened.expect("prompt> ")
        yield opened


def test_interactive_program_with_ctrl_c_and_ctrl_z(luge, build, terminal):
    program = [build("signals.c"), str(signal.SIGINT.value), str(signal.SIGCONT.value)]
    terminal.type(shell_words([luge.path, "record", "-q", *program]) + "\n")
    pid = int(terminal.expect(r"ready (\d+) terminal"))
    for stops in range(3):
        terminal.type(CTRL_C)
        terminal.expect("caught")
        terminal.type("counts\n")
        assert terminal.expect(r"counts: ([\d ]+)\.") == f"{stops + 1} {stops}"
        terminal.type(CTRL_Z)
        terminal.expect("Stopped")
        assert terminal.last_status() == 128 + signal.SIGTSTP
        eventually(lambda: is_stopped(pid))
        terminal.type("fg\n")
        terminal.expect("caught")
    terminal.type("counts\n")
    assert terminal.expect(r"counts: ([\d ]+)\.") == "3 3"
    terminal.type(CTRL_D)
    assert terminal.last_status() == 5
    assert luge.is_whole()


def test_a_stop_right_after_a_wake_up_holds(luge, folder, build, request):
    if not request.config.getoption("long"):
        pytest.skip("a stress run, for --long")
    # A group in a session of its own would ignore SIGTSTP.
    with subprocess.Popen([*DEFAULT_SIGNALS, luge.path, "record", "-q", build("signals.c")], cwd=folder, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0) as recorder:
        try:
            pid = int(recorder.stdout.readline().split()[1])
            for attempt in range(1500):
                os.killpg(recorder.pid, signal.SIGCONT)
                until = time.perf_counter() + attempt % 60 * 5e-6
                while time.perf_counter() < until:
                    pass
                os.killpg(recorder.pid, signal.SIGTSTP)
                time.sleep(0.02)  # the witness looks at this interval, so it may wake Luge too
                eventually(lambda: is_stopped(pid))
        finally:
            recorder.stdin.close()
            while recorder.poll() is None:
                os.killpg(recorder.pid, signal.SIGCONT)
                time.sleep(0.05)


def test_luge_goes_on_when_the_program_alone_is_woken(luge, build, terminal):
    program = [build("signals.c"), str(signal.SIGCONT.value)]
    terminal.type(shell_words([luge.path, "record", "-q", *program]) + " < <(sleep 600) &\n")
    pid = int(terminal.expect(r"ready (\d+) "))
    recorder = int(status_of(pid, "PPid"))
    os.kill(pid, signal.SIGTSTP)
    eventually(lambda: is_stopped(recorder))
    os.kill(pid, signal.SIGCONT)
    eventually(lambda: not is_stopped(recorder))
    terminal.expect("caught")
    os.kill(pid, signal.SIGTERM)
    eventually(luge.is_whole)
    assert luge.calls()["count"] == 1


def test_a_program_that_stops_itself_gives_the_terminal_back(luge, terminal):
    terminal.type(shell_words([luge.path, "record", "-q", "sh", "-c", "kill -STOP $$; exit 7"]) + "\n")
    terminal.expect("Stopped")
    terminal.type("fg\n")
    assert terminal.last_status() == 7


def test_ctrl_c_keeps_every_call(luge, build, terminal):
    terminal.type(shell_words([luge.path, "record", "-q", build("endings.cpp"), "wait"]) + "\n")
    terminal.expect(r"ready\r")
    terminal.type(CTRL_C)
    assert terminal.last_status() == 128 + signal.SIGINT
    assert luge.calls()["step"] == 1_000_003
    assert luge.ask("info")["processes"][0]["end"] == {"how": "signal", "signal": "SIGINT"}
    assert luge.is_whole()
