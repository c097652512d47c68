"""What `luge record` does around the program: its streams, the summary, the output folder, who may run it."""

import os
import re
import shutil
import subprocess

import pytest

from faults import shell_words
from luge_command import Luge
from running import PATIENCE_S, output_of, run, started, tool

NOBODY = 65534


def recorded_command(luge, trace):
    return luge.ask("info", trace)["processes"][0]["command"]


def test_summary_goes_to_standard_error(luge, build):
    outcome = luge.run("record", "-o", "mine", build("endings.cpp"), "exit")
    assert (outcome.status, outcome.out) == (3, "")
    for fact in r"exit\D*3", "timed", "counted", "skipped", "calls", r"\d ?([kKMG]i?)?B\b", "overhead":
        assert re.search(fact, outcome.err), outcome.err
    assert "luge stats mine" in outcome.err


def test_summary_names_the_signal(luge, build):
    assert "SIGSEGV" in luge.run("record", build("endings.cpp"), "fault").err


def test_program_keeps_its_streams_and_quiet_adds_nothing(luge, folder):
    command = [luge.path, "record", "-q", "sh", "-c", "cat; echo complaint >&2"]
    with started(command, folder, err=subprocess.PIPE) as child:
        assert child.communicate("typed\n", PATIENCE_S) == ("typed\n", "complaint\n")


def test_options_after_the_program_are_the_programs(luge):
    assert luge.record("echo", "-o", "--all", "--", "") == "-o --all -- \n"


def test_earlier_trace_becomes_old(luge, folder):
    for word in "first", "second", "third":
        luge.record("-o", "runs", "echo", word)
    assert recorded_command(luge, "runs") == ["echo", "third"]
    assert recorded_command(luge, "runs.old") == ["echo", "second"]
    assert sorted(path.name for path in folder.iterdir()) == ["runs", "runs.old"]


def test_a_running_recording_is_moved_but_never_deleted(luge, folder):
    with started([luge.path, "record", "sh", "-c", "echo ready; read line"], folder, err=subprocess.PIPE) as first:
        assert first.stdout.readline() == "ready\n"
        luge.record("true")
        luge.record("true")
        assert f"luge stats {folder}/luge.trace.1.old" in first.communicate("\n", PATIENCE_S)[1]


def test_a_deleted_trace_is_reported(luge):
    outcome = luge.run("record", "rm", "-r", "luge.trace")
    assert outcome.status == 0 and "the trace was deleted" in outcome.err and "next:" not in outcome.err


def test_a_program_may_be_overwritten_and_removed_during_the_run(luge):
    script = f"cp {tool('lua5.4')} x; ./x -e 'print(1)'; cp /bin/true x; ./x; rm x"
    assert luge.record("sh", "-c", script) == "1\n" and luge.is_whole()


def test_a_report_never_overwrites_its_trace(luge, folder):
    luge.record("true")
    [file] = (folder / "luge.trace").iterdir()
    assert luge.run("stats", "-o", file).status == 2 and luge.is_whole()


def test_refused_program_leaves_the_earlier_trace(luge):
    luge.record("echo", "kept")
    assert luge.run("record", "no-such-program").status == 127
    assert recorded_command(luge, "luge.trace") == ["echo", "kept"]


def test_changed_program_gets_a_new_plan(luge, build):
    for flags in ["-O0"], ["-O2"], ["-Os", "-fno-pie", "-no-pie"]:
        luge.record(build("spin.c", *flags))
        assert luge.calls()["spin"] == 10


def test_recordings_share_an_empty_cache(luge, folder, build):
    record = f"{luge.path} record -q -o trace$i {build('spin.c')}"
    outcome = run(["sh", "-c", f"for i in 1 2 3 4; do {record} & done; wait"], folder,
                  {"XDG_CACHE_HOME": str(folder / "cache")})
    assert outcome.err == ""
    assert [luge.calls(f"trace{i}")["spin"] for i in range(1, 5)] == [10] * 4


@pytest.mark.parametrize("cache", ["cache", "file/cache"], ids=["own-cache", "unwritable-cache"])
def test_ordinary_user_records_with_a_moved_build(luge, folder, build, cache):
    # The build folder may lie where another user cannot look.
    for part in "bin", "lib":
        shutil.copytree(luge.path.parents[1] / part, folder / part, symlinks=True)
    folder.chmod(0o777)
    (folder / "file").touch()
    moved = Luge(folder / "bin/luge", folder)
    env = {"HOME": str(folder), "XDG_CACHE_HOME": str(folder / cache)}
    outcome = run([moved.path, "record", "-q", build("spin.c")], folder, env, NOBODY if os.geteuid() == 0 else None)
    assert outcome.status == 0, outcome.err
    assert moved.calls()["spin"] == 10


def test_a_pipe_ends_when_the_program_closes_it(luge, folder):
    record = shell_words([luge.path, "record", "-q", "sh", "-c", "exec 3>&-; read answer < answers"])
    script = f"mkfifo answers; {record} 3>&1 >/dev/null | {{ cat; echo ended | tee answers; }}"
    assert output_of(["sh", "-c", script], folder) == "ended\n"


@pytest.mark.parametrize("opening", [
    "file = os.memfd_create('copy'); os.write(file, open('flight', 'rb').read())",
    "file = os.open('flight', os.O_RDONLY); os.unlink('flight')",
], ids=["memfd", "deleted"])
def test_a_program_without_a_path_is_traced(luge, build, opening):
    build("flight.c")
    script = f"import os; {opening}; os.execve(file, ['flight', 'steps=1000'], {{}})"
    luge.record("--skip-module", "python*", "/usr/bin/python3", "-Sc", script)
    assert luge.calls()["step"] == 1000 and luge.is_whole()


def test_a_program_that_only_its_own_mount_namespace_has_is_traced(luge, folder, build):
    unshare = [tool("unshare"), "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    (folder / "inner").mkdir()
    mount = "mount -t tmpfs none inner"
    if run([*unshare, "sh", "-c", mount], folder).status != 0:
        pytest.skip("this machine forbids mount namespaces")
    luge.record(*unshare, "sh", "-c", f"{mount} && cp {build('flight.c')} inner && inner/flight steps=1000")
    assert luge.calls()["step"] == 1000
