"""Runs that meet in one folder each run and keep a trace, which is private and minds no litter."""

import contextlib
import stat
import subprocess

import pytest

from faults import shell_words
from running import PATIENCE_S, output_of, run, started, tool

WAITS = ["sh", "-c", "echo ready; read line", "sh"]


def rank_of(job, rank, ranks):
    return {"SLURM_JOB_ID": str(job), "SLURM_STEP_NUM_TASKS": str(ranks), "SLURM_PROCID": str(rank)}


def last_words(luge, trace):
    return sorted(process["command"][-1] for process in luge.ask("info", trace)["processes"])


@pytest.mark.parametrize("prefix", [[], ["flock", "--shared", "."]], ids=["in_turn", "without_the_lock"])
def test_runs_that_start_together_keep_their_traces(luge, folder, prefix):
    with contextlib.ExitStack() as stack:
        runs = [stack.enter_context(started([*prefix, luge.path, "record", "-q", *WAITS, str(task)], folder,
                                            err=subprocess.PIPE)) for task in range(5)]
        assert [each.stdout.readline() for each in runs] == ["ready\n"] * 5
        remarks = [each.communicate("\n", PATIENCE_S)[1] for each in runs]
    assert [each.returncode for each in runs] == [0] * 5 and remarks.count("") == 1
    for task, remark in enumerate(remarks):
        trace = remark.split()[-1] if remark else "luge.trace"
        assert last_words(luge, trace) == [str(task)] and luge.ask("info", trace)["complete"]


def test_ranks_find_their_job_after_another_has_come(luge):
    for job, rank in (1, 0), (2, 0), (1, 1), (2, 1):
        luge.record("echo", f"job {job}", env=rank_of(job, rank, 2))
    assert (last_words(luge, "luge.trace.old"), last_words(luge, "luge.trace")) == (["job 1"] * 2, ["job 2"] * 2)


def test_a_job_is_run_again_on_a_slow_file_system(luge, folder):
    calls = "mkdir,rename,readlink"
    slowly = [tool("strace"), "-o", "/dev/null", "-e", f"trace={calls}", "-e", f"inject={calls}:delay_enter=5000"]
    if run([*slowly, "true"], folder).status != 0:
        pytest.skip("strace does not work here")
    luge.record("true")
    for job in range(3):
        with contextlib.ExitStack() as stack:
            ranks = [stack.enter_context(started([*slowly, luge.path, "record", "-q", "echo", str(job)], folder,
                                                 rank_of(job, rank, 4))) for rank in range(4)]
            assert [rank.wait(PATIENCE_S) for rank in ranks] == [0] * 4
        assert last_words(luge, "luge.trace") == [str(job)] * 4 and luge.is_whole()


def test_a_job_that_lacks_a_rank_is_not_complete(luge):
    for rank in 0, 2:
        luge.record("true", env=rank_of(1, rank, 3))
    assert not luge.is_whole() and "it lacks rank 1 of the job's 3" in luge.run("stats").err
    luge.record("true", env=rank_of(1, 1, 3))
    assert luge.is_whole()


def test_litter_is_ignored(luge, folder):
    luge.record("echo", "first")
    [file] = (folder / "luge.trace").iterdir()
    for name in f"._{file.name}", ".DS_Store", "Thumbs.db", f"{file.name}:Zone.Identifier":
        file.with_name(name).write_bytes(b"\0\5\26\7\0\2\0\0Mac OS X        ")
    assert luge.is_whole()
    for word in "second", "third":
        luge.record("echo", word)
    assert sorted(path.name for path in folder.iterdir()) == ["luge.trace", "luge.trace.old"]


def test_traces_are_private(luge, folder, build):
    command = shell_words([luge.path])
    output_of(["sh", "-ec", f"""umask 0; mkdir out; cd out
        {command} record -q sh -c '{command} snapshot -q $$'
        {command} record -q -o flight --last 1M --snapshot-if 'spin>1ns' --max-snapshots 1 {build("spin.c")}
        SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=0 {command} record -q -o job true"""], folder)
    made = list((folder / "out").rglob("*"))
    assert len(made) == 11
    assert {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in made} == {(True, 0o700), (False, 0o600)}
