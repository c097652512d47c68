"""A program that would lead its process group untraced does so traced, and is still a part of its job."""

import contextlib
import os
import signal
import subprocess

import pytest

from attaching import status_of
from faults import eventually, shell_words
from running import PATIENCE_S, run, started, tool
from terminals import CTRL_C, CTRL_Z, DEFAULT_SIGNALS, Terminal, is_stopped

LEADS = ["/usr/bin/python3", "-Sc", "import os; print(os.getpid() == os.getpgrp())"]


@pytest.fixture
def terminal(folder):
    with contextlib.closing(Terminal(folder)) as opened:
        opened.expect("prompt> ")
        yield opened


@pytest.mark.parametrize("script", ['set -m; "$@"; :', '"$@"; :', 'exec "$@"'], ids=["job", "no_job", "session"])
def test_it_leads_its_group_if_it_would_untraced(luge, folder, script):
    shell = ["bash", "-c", script, "bash"]
    assert run([*shell, luge.path, "record", "-q", *LEADS], folder).out == run([*shell, *LEADS], folder).out


def test_it_kills_its_group_and_the_rest_of_the_pipeline(luge, folder):
    # The output ends only when every process that holds it has.
    program = ["bash", "-c", "sleep 600 >&3 & read line < gate; kill -- -$$; echo lived >&3"]
    record = shell_words([luge.path, "record", "-q", *program])
    script = f'exec 3>&1; set -m; {record} | {{ echo > gate; exec sleep 600; }}; echo "${{PIPESTATUS[@]}}"'
    os.mkfifo(folder / "gate")
    with started([*DEFAULT_SIGNALS, "bash", "-c", script], folder) as shell:
        assert shell.communicate(timeout=PATIENCE_S)[0] == "143 143\n"
    eventually(luge.is_whole)


def test_signals_that_luge_cannot_catch_reach_the_whole_group(luge, folder):
    with started([luge.path, "record", "-q", "sh", "-c", "sleep 600 & echo $!; wait"], folder) as recorder:
        child = int(recorder.stdout.readline())
        for _ in range(3):
            os.killpg(recorder.pid, signal.SIGSTOP)
            eventually(lambda: is_stopped(child))
            os.killpg(recorder.pid, signal.SIGCONT)
            eventually(lambda: status_of(child, "State").startswith("S"))
        os.killpg(recorder.pid, signal.SIGKILL)
        recorder.communicate(timeout=PATIENCE_S)
    assert not luge.is_whole()


def test_a_stop_is_ignored_where_no_shell_could_end_it(luge, folder):
    command = [*DEFAULT_SIGNALS, luge.path, "record", "-q", "sh", "-c", "kill -TSTP 0; echo went on"]
    with started(command, folder, err=subprocess.STDOUT) as recorder:
        assert recorder.communicate(timeout=PATIENCE_S)[0] == "went on\n"


def test_a_running_job_gets_the_terminal_from_fg(luge, folder, terminal):
    os.mkfifo(folder / "gate")
    script = "echo ready $PPID.; read line < gate; read line; echo got $line; read line"
    terminal.type(shell_words([luge.path, "record", "-q", "sh", "-c", script]) + " &\n")
    recorder = int(terminal.expect(r"ready (\d+)\."))
    terminal.type("fg\n")
    eventually(lambda: os.tcgetpgrp(terminal.keyboard) != terminal.shell)
    (folder / "gate").write_text("\n")
    terminal.type("word\n")
    terminal.expect("got word")
    assert not is_stopped(recorder)
    terminal.type(CTRL_C)
    assert terminal.last_status() == 128 + signal.SIGINT


def test_a_pipeline_shares_its_terminal_and_its_end(luge, terminal):
    first = "read line; echo $line; read line < gate; read line; kill -- -$$; sleep 600"
    # A shell that Ctrl-Z meets in `vfork` never stops, with Luge or without.
    second = "read piped; read typed < /dev/tty; echo got $piped $typed; echo > gate; exec sleep 600"
    record = shell_words([luge.path, "record", "-q", "bash", "-c", first])
    terminal.type(f"mkfifo gate; {record} | {shell_words(['sh', '-c', second])}\none\ntwo\n")
    terminal.expect("got one two")
    terminal.type(CTRL_Z)
    terminal.expect("Stopped")
    assert terminal.last_status() == 128 + signal.SIGTSTP
    terminal.type("fg\n\n")
    assert terminal.last_status() == 128 + signal.SIGTERM


@pytest.mark.parametrize("way", [[], ["raw"]], ids=["functions", "syscall"])
@pytest.mark.parametrize("traced", [False, True], ids=["untraced", "traced"])
def test_the_first_command_of_a_pipeline_can_lead_its_group(luge, folder, build, terminal, way, traced):
    os.mkfifo(folder / "gate")
    first = shell_words([*([luge.path, "record", "-q"] if traced else []), build("group_leader.c"), *way])
    terminal.type(f"{first} | sh -c 'true > gate; exec cat > facts'\ntyped\n")
    assert terminal.last_status() == 0
    facts = (folder / "facts").read_text().splitlines()
    assert len(facts) == 16 and [fact for fact in facts if not fact.endswith(": 1")] == []
    assert not traced or luge.is_whole()


def test_a_pipeline_has_the_group_that_proc_shows(luge, folder, terminal):
    os.mkfifo(folder / "gate")
    script = """import os
open("gate").read()
fields = open("/proc/self/stat").read().split()
print(os.getpgrp(), os.getpgid(os.getpid()), os.tcgetpgrp(0), fields[4], fields[7])"""
    (folder / "ids.py").write_text(script)
    terminal.type(shell_words([luge.path, "record", "-q", "/usr/bin/python3", "-S", "ids.py"])
                  + " | sh -c 'true > gate; exec cat > ids'\n")
    assert terminal.last_status() == 0
    ids = (folder / "ids").read_text().split()
    assert len(ids) == 5 and len(set(ids)) == 1


def test_pgrep_finds_the_rest_of_its_pipeline(luge, folder, terminal):
    os.mkfifo(folder / "gate")
    first = ["sh", "-c", f"read line < gate; exec {tool('pgrep')} -g 0"]
    terminal.type(shell_words([luge.path, "record", "-q", *first])
                  + " | sh -c 'echo $$ > pid; echo > gate; exec cat > found'\n")
    assert terminal.last_status() == 0
    assert (folder / "pid").read_text().strip() in (folder / "found").read_text().split()


def test_a_script_in_a_pipeline_ends_with_its_group_at_once(luge, folder, terminal):
    os.mkfifo(folder / "gate")
    record = shell_words([luge.path, "record", "-q", "bash", "-c", "read line < gate; kill -- -$$; true > lived"])
    terminal.type(f"{record} | sh -c 'echo > gate; exec sleep 600'\n")
    assert terminal.last_status() == 128 + signal.SIGTERM
    assert luge.is_whole() and not (folder / "lived").exists()


def test_a_command_that_makes_itself_a_leader_keeps_the_terminal_of_its_pipeline(luge, terminal):
    program = [tool("timeout"), "600", "sh", "-c", "read line; echo $$ got $line; read line"]
    terminal.type(shell_words([luge.path, "record", "-q", *program]) + " | cat\none\n")
    reader = int(terminal.expect(r"(\d+) got one"))
    terminal.type(CTRL_Z)
    eventually(lambda: is_stopped(reader))
    terminal.expect("Stopped")
    assert terminal.last_status() == 128 + signal.SIGTSTP
    terminal.type("fg\ntwo\n")
    assert terminal.last_status() == 0 and luge.is_whole()


@pytest.mark.parametrize("rest", ["", " | cat"], ids=["alone", "pipeline"])
@pytest.mark.parametrize("script", [[], ["sh", "-c", 'exec "$@"', "sh"]], ids=["program", "script"])
def test_it_can_start_a_session(luge, terminal, rest, script):
    record = shell_words([luge.path, "record", "-q", *script, tool("setsid"), "-w", "echo"])
    terminal.type(f"{record} sum=$((40 + 2)){rest}\n")
    assert terminal.expect(r"sum=42|setsid: ") == "sum=42"
    assert terminal.last_status() == 0
