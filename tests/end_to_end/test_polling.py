"""Without perf_event_open, samples come from ptrace stops. The program must notice none of them."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from confined import CONFINED
from faults import eventually
from running import PATIENCE_S, output_of, run, started, tool

# The runtime's waits for the recorder count as stops too, and a static program has none.
STATIC = "-static"


def recording(luge, *program):
    return [*CONFINED, luge.path, "record", "-q", "--sample", "10000", *program]


def faults_in(output):
    counts = dict(line.split() for line in output.splitlines())
    assert counts
    return {kind: count for kind, count in counts.items() if count != "0"}


def status_field(pid, name):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{name}:"))


def test_a_busy_thread_is_stopped(luge, build, folder):
    stops = output_of(recording(luge, build("polling/busy.c", STATIC), "0.3"), folder).split()[1]
    assert int(stops) >= 10


@pytest.mark.parametrize("name, flags", [
    ("transfers", []), ("transfers", [STATIC]), ("waits", []), ("signals", []), ("endings", [STATIC]), ("endings", []),
    ("batches", []), ("sleeper", [STATIC]),
], ids=str)
def test_the_program_notices_nothing(luge, build, folder, name, flags):
    assert faults_in(output_of(recording(luge, build(f"polling/{name}.c", *flags)), folder)) == {}


def test_nor_where_its_descriptors_cannot_be_borrowed_as_in_docker(luge, build, folder):
    record = [luge.path, "record", "-q", "--sample", "10000", build("polling/batches.c", STATIC)]
    assert faults_in(output_of([*CONFINED, "--refuse", "pidfd_getfd", *record], folder)) == {}


@pytest.mark.parametrize("linking", [STATIC, "-static-pie"])
def test_a_static_program_unwinds_from_the_rest_of_a_call(luge, build, folder, linking):
    assert faults_in(output_of(recording(luge, build("polling/cancels.cpp", linking)), folder)) == {}


def test_a_wait_on_an_io_uring_is_never_cut_short(luge, build, folder):
    program = build("polling/rings.c", STATIC)
    if not output_of([program], folder):
        pytest.skip("io_uring is not allowed here")
    output = output_of(recording(luge, program), folder)
    assert output.startswith("early ")
    assert faults_in(output) == {}


@pytest.mark.parametrize("way", ["path", "descriptor", "script"])
def test_a_set_uid_program_gets_its_privileges(luge, build, folder, way):
    if os.geteuid() != 0 or os.statvfs(folder).f_flag & os.ST_NOSUID or status_field("self", "NoNewPrivs") != "0":
        pytest.skip("only root can make a program that changes its user, and only where that is allowed")
    user, owner = 65534, 65533
    program = build("polling/privileged_exec.c", STATIC)
    privileged = shutil.copy(program, folder / "privileged")
    os.chown(privileged, owner, owner)
    os.chmod(privileged, 0o4755)
    if way == "script":
        (folder / "script").write_text(f"#!{privileged}\n")
        privileged = folder / "script"
        privileged.chmod(0o755)
    # That user may be unable to reach the build folder.
    os.chown(folder, user, user)
    for part in "bin/luge", "lib/libluge.so.1":
        (folder / part).parent.mkdir()
        shutil.copy(luge.path.parents[1] / part, folder / part)
    as_user = [tool("setpriv"), f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    command = [*CONFINED, *as_user, folder / "bin/luge", "record", "-q", "--sample", "10000", program, privileged]
    assert faults_in(output_of([*command, way], folder, {"XDG_CACHE_HOME": str(folder)})) == {}


@pytest.mark.parametrize("flag, reason", [
    ("-DREADS_STATUS", "checks whether it has a tracer"),
    ("-DASKS_FOR_TRACER", "uses ptrace itself"),
    ("-fsanitize=address", "LeakSanitizer"),
])
def test_a_program_that_minds_a_tracer_is_left_alone(luge, build, folder, flag, reason):
    output_of(recording(luge, build("polling/busy.c", flag), "0.3"), folder)
    assert reason in luge.run("info").out


def test_so_is_one_whose_library_uses_ptrace(luge, build, folder):
    library = build("polling/busy.c", "-DASKS_FOR_TRACER", "-shared", "-fPIC", output="libbusy.so")
    output_of([tool("gcc"), library, "-o", "busy"], folder)
    output_of(recording(luge, "./busy", "0.3"), folder)
    assert "uses ptrace itself" in luge.run("info").out


def test_where_ptrace_is_refused_too_it_says_so_and_goes_on(luge, build, folder):
    record = [luge.path, "record", "-q", build("polling/busy.c"), "0.1"]
    output_of([*CONFINED, "--refuse", "ptrace", "--refuse", "process_vm_readv", *record], folder)
    assert "allow ptrace or perf_event_open" in luge.run("info").out and luge.calls()["main"] == 1


@pytest.mark.parametrize("debugger", [
    ["strace", "-f", "-o", "/dev/null"], ["gdb", "-nx", "-batch", "-return-child-result", "-ex", "run", "--args"],
], ids=lambda words: words[0])
def test_a_debugger_can_start_a_program(luge, build, folder, debugger):
    command = [tool(debugger[0]), *debugger[1:], build("polling/busy.c", STATIC), "0.1"]
    output_of(recording(luge, *command), folder)


def test_a_debugger_can_attach_and_is_left_alone(luge, build, folder):
    strace = tool("strace")
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if os.geteuid() != 0 and yama.exists() and int(yama.read_text()) > 0:
        pytest.skip("Yama lets only ancestors attach")
    with started([*CONFINED, luge.path, "record", "-q", build("polling/busy.c"), str(PATIENCE_S)], folder) as recorder:
        pid = int(recorder.stdout.readline())
        for _ in range(10):  # it fails if it comes during a stop
            with started([strace, "-qq", "-o", "calls", "-p", str(pid)], folder) as debugger:
                eventually(lambda: debugger.poll() is not None or status_field(pid, "TracerPid") == str(debugger.pid))
                if debugger.poll() is None:
                    time.sleep(0.1)
                    os.kill(pid, signal.SIGUSR1)
                    break
        assert recorder.wait(PATIENCE_S) == 0
    assert "SIGUSR1" in (folder / "calls").read_text()


def test_job_control_stops_and_continues_both(luge, build, folder):
    # A group without a parent in its session ignores SIGTSTP, and the shell is such a parent.
    script = 'set -m; "$@" & set +m; read'
    job = recording(luge, build("polling/busy.c"), str(PATIENCE_S))
    with started(["env", "--default-signal", "bash", "-c", script, "bash", *job], folder) as shell:
        pid = int(shell.stdout.readline())
        recorder = int(status_field(pid, "PPid"))
        try:
            for _ in range(30):
                os.killpg(recorder, signal.SIGTSTP)
                eventually(lambda: status_field(recorder, "State") == status_field(pid, "State") == "T")
                os.killpg(recorder, signal.SIGCONT)
                eventually(lambda: status_field(recorder, "State") != "T" and status_field(pid, "State") == "R")
                time.sleep(0.01)
        except BaseException:
            os.killpg(recorder, signal.SIGKILL)
            raise
        os.kill(pid, signal.SIGUSR1)
        assert int(shell.stdout.readline()) > 0
        eventually(lambda: luge.run("info").status == 0 and luge.is_whole())


def test_the_program_outlives_a_recorder_that_is_killed_during_a_stop(luge, build, folder):
    with started(recording(luge, build("polling/busy.c", STATIC), str(PATIENCE_S)), folder) as recorder:
        pid = int(recorder.stdout.readline())
        for _ in range(2000):
            recorder.send_signal(signal.SIGSTOP)
            eventually(lambda: status_field(recorder.pid, "State") == "T")
            if status_field(pid, "TracerPid") != "0":
                break
            recorder.send_signal(signal.SIGCONT)
            time.sleep(0.002)
        os.kill(pid, signal.SIGUSR1)
        recorder.kill()
        assert recorder.stdout.readline().strip().isdigit()  # it has come to its end
    assert run([luge.path, "info"], folder).status == 0
