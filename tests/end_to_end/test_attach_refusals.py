"""A process that Luge cannot attach to gets a cause and a remedy, and stays as it is."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from attaching import ask, attached, mappings, status_of, target, wait_until
from running import run, tool

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="other users and namespaces need root")


def refusal(luge, pid, *options):
    outcome = luge.run("record", "--pid", str(pid), "--duration", "1ms", "-o", "refused", *options)
    assert outcome.status == 125 and not (luge.folder / "refused").exists()
    return outcome.err


@pytest.fixture
def program(build):
    return build("attach/obedient.cpp")


@pytest.fixture
def public_luge(luge, folder):
    """A copy that any user can run."""
    folder.chmod(0o777)
    for file in "bin/luge", "lib/libluge.so.1":
        (folder / file).parent.mkdir()
        shutil.copy(luge.path.parents[1] / file, folder / file)
    return type(luge)(folder / "bin/luge", folder)


@pytest.mark.parametrize("options, words", [
    (["--pid", "abc"], "takes the ids of processes"),
    (["--pid", "0"], "takes the ids of processes"),
    (["--pid", "999999999,-1"], "takes the ids of processes"),
    (["--pid", ","], "takes the ids of processes"),
    (["--pid", "999999999 999999998"], "process 999999998: there is no such process"),
    (["--pid", "999999999"], "no such process"),
    (["--pid", "999999999", "--", "true"], "leave out 'true'"),
    (["--pid", "999999999", "--kinds", "function,mpi"], "cannot record the kind `mpi`"),
    (["--ignore-seccomp", "true"], "no effect without --pid"),
])
def test_wrong_usage(luge, options, words):
    outcome = luge.run("record", *options)
    assert outcome.status == 125 and words in outcome.err


def test_a_static_program(luge, build, folder):
    with target([build("attach/obedient.cpp", "-static")], folder) as process:
        assert "statically linked" in refusal(luge, process.pid)
        assert ask(process, "calls") == "ok"


def test_a_thread_in_place_of_its_process(luge, build, folder):
    with target([build("attach/blocked.c")], folder) as process:
        thread = next(tid for tid in os.listdir(f"/proc/{process.pid}/task") if int(tid) != process.pid)
        assert f"use --pid {process.pid}" in refusal(luge, thread)
        ask(process)


def test_one_that_luge_traces(luge, program, folder):
    with target([program], folder) as process, attached(luge, process.pid) as recorder:
        assert f"already traced by Luge, in process {recorder.pid}" in refusal(luge, process.pid)


def test_one_that_a_debugger_traces(luge, program, folder):
    with target([tool("strace"), "-o", "/dev/null", program], folder) as debugger:
        [pid] = Path(f"/proc/{debugger.pid}/task/{debugger.pid}/children").read_text().split()
        assert f"already traced by process {debugger.pid} (strace)" in refusal(luge, pid)


def test_a_stopped_one(luge, program, folder):
    with target([program], folder) as process:
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: status_of(process.pid, "State").startswith("T"))
        assert f"kill -CONT {process.pid}" in refusal(luge, process.pid)
        process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("order", ["seccomp", "seccomp in a thread"])
def test_a_seccomp_filter(luge, program, folder, order):
    with target([program], folder) as process:
        assert ask(process, order) == "ok"
        assert "--ignore-seccomp" in refusal(luge, process.pid)
        with attached(luge, process.pid, "--ignore-seccomp"):
            assert ask(process, "calls") == "ok"


def test_one_that_never_comes_to_a_safe_point(luge, program, folder):
    with target([program], folder) as process:
        assert ask(process, "handler") == "ok"
        assert "gave up after 5.00 s, since no thread was outside" in refusal(luge, process.pid)
        assert not any("libluge" in words[-1] for words in mappings(process.pid))
        assert ask(process) == "ok"


@needs_root
def test_another_users_process(public_luge, program, folder):
    with target([program], folder) as process:
        outcome = run([public_luge.path, "record", "--pid", str(process.pid)], folder, user=NOBODY)
        assert outcome.status == 125 and "belongs to another user, root" in outcome.err


@needs_root
def test_root_attaches_to_a_users_process(public_luge, program, folder):
    with target([program], folder, user=NOBODY) as process, attached(public_luge, process.pid):
        assert ask(process, "calls") == "ok"
    assert public_luge.calls()["leaf"] == 100_000


def unshared(folder, *options):
    if run([tool("unshare"), *options, "true"], folder).status != 0:
        pytest.skip("namespaces cannot be made here")
    return [tool("unshare"), *options]


@needs_root
def test_a_shadow_stack(luge, program, folder):
    """Few machines have them, so this shows Luge the status that such a process has."""
    with target([program], folder) as process:
        status = Path(f"/proc/{process.pid}/status")
        lines = [line for line in status.read_text().splitlines() if not line.startswith("x86_Thread_features")]
        (folder / "status").write_text("\n".join([*lines, "x86_Thread_features:\tshstk \n"]))
        shell, mount = [*unshared(folder, "--mount"), "sh", "-c"], f"mount --bind status {status}"
        if run([*shell, mount], folder).status != 0:
            pytest.skip("nothing can be mounted in /proc here")
        outcome = run([*shell, f"{mount} && exec {luge.path} record --pid {process.pid} --duration 1ms"], folder)
        assert outcome.status == 125 and "it has a shadow stack" in outcome.err
        assert not any("libluge" in words[-1] for words in mappings(process.pid))


def test_launching_says_that_it_turns_shadow_stacks_off(luge):
    for hwcaps, is_asked_for in ("-AVX2,SHSTK", True), ("-SHSTK", False):
        outcome = luge.run("record", "-q", "true", env={"GLIBC_TUNABLES": f"glibc.cpu.hwcaps={hwcaps}"})
        assert outcome.status == 0 and ("shadow stack" in outcome.err) == is_asked_for


@needs_root
def test_another_pid_namespace(luge, program, folder):
    with target([*unshared(folder, "--pid", "--fork"), program], folder) as parent:
        [pid] = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().split()
        assert f"`nsenter -a -r -w -t {pid} luge record --pid 1`" in refusal(luge, pid)


@needs_root
@pytest.mark.parametrize("entering", [
    "mount -t tmpfs none inner && cp {program} inner && exec inner/obedient",
    "mount --rbind / inner && exec {chroot} inner {program}",
], ids=["namespace", "chroot"])
def test_another_mount_namespace_or_root_works_if_it_shows_luge(luge, public_luge, program, folder, entering):
    (folder / "inner").mkdir()
    script = "mount -t tmpfs none lib && " + entering.format(program=program, chroot=tool("chroot"))
    with target([*unshared(folder, "--mount"), "sh", "-c", script], folder) as process:
        assert "another mount namespace or root" in refusal(public_luge, process.pid)
        with attached(luge, process.pid):
            assert ask(process, "calls") == "ok"
    assert luge.calls()["leaf"] == 100_000


@needs_root
def test_a_daemon_that_has_locked_itself_in(luge, folder):
    (folder / "jail").mkdir()
    script = "import os; os.chroot('jail'); print('ready', flush=True); input()"
    with target(["/usr/bin/python3", "-c", script], folder) as process:
        assert "another mount namespace or root" in refusal(luge, process.pid)


def test_a_thread_pointer_of_the_programs_own(luge, folder, build):
    with target([build("attach/confined_thread.c"), "pointer"], folder) as process:
        outcome = luge.run("record", "--pid", str(process.pid), "--duration", "1ms")
        assert outcome.status == 125 and "thread pointer" in outcome.err
        assert ask(process) == "a counter."
