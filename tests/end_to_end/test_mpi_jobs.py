"""The ranks of a job make one trace: whatever their number, their hosts and clocks, and their end."""

import os
import shutil
import subprocess

import pytest

from mpi_jobs import LIBRARIES, PROGRAMS, Mpi, messages
from running import output_of, run, started, tool


@pytest.fixture(params=LIBRARIES)
def mpi(request, luge):
    return Mpi(request.param, luge)


def ranks_in(luge, trace="luge.trace"):
    return sorted(process["rank"] for process in luge.ask("info", trace)["processes"] if process["rank"] is not None)


def test_32_ranks_share_a_folder(luge):
    mpi = Mpi("openmpi", luge)
    outcome = mpi.launch(32, [luge.path, "record", mpi.build("messages.c")])
    assert outcome.out == "160\n" and outcome.err.count("luge: next: luge ranks") == 1, outcome
    assert ranks_in(luge) == list(range(32)) and luge.is_whole() and len(messages(luge)) == 160


def test_a_rerun_does_not_mix_with_the_last(mpi, luge, folder):
    for ranks in 3, 4, 4, 2:
        mpi.record(ranks, "true")
    assert (ranks_in(luge), ranks_in(luge, "luge.trace.old")) == ([0, 1], [0, 1, 2, 3])
    assert sorted(os.listdir(folder)) == ["luge.trace", "luge.trace.old"]


def test_steps_of_slurm_are_told_apart_by_its_variables(luge):
    def launch(step, rank):
        luge.record("true", env={"SLURM_JOB_ID": "7", "SLURM_STEP_ID": step, "SLURM_STEP_NUM_TASKS": "3",
                                 "SLURM_PROCID": rank})
    for step, rank in "00", "02", "11", "10":
        launch(step, rank)
    assert (ranks_in(luge), ranks_in(luge, "luge.trace.old")) == ([0, 1], [0, 2])
    launch("1", "0")
    assert (ranks_in(luge), ranks_in(luge, "luge.trace.old")) == ([0], [0, 1])


def test_a_shell_from_srun_is_no_job(luge):
    luge.record("true", env={"SLURM_JOB_ID": "7", "SLURM_STEP_NUM_TASKS": "1", "SLURM_PROCID": "0"})
    assert ranks_in(luge) == []


def test_folders_of_nodes_join_by_copying(mpi, luge, folder):
    mpi.record(2, "-o", "node%rank%", mpi.build("messages.c"))
    assert "Only 1 of the job's 2 ranks" in luge.run("ranks", "node1").out
    for node in "node0", "node1":
        shutil.copytree(folder / node, folder / "luge.trace", dirs_exist_ok=True)
    assert len(messages(luge)) == 10


@pytest.mark.parametrize("ending", ["abort", "crash"])
def test_a_failed_rank_loses_nothing(mpi, luge, ending):
    program = mpi.build("messages.c")
    assert mpi.launch(2, [luge.path, "record", program, ending]).status != 0
    assert len(messages(luge)) == 10 and luge.ask("info")["lost_events"] == 0
    assert luge.calls()["MPI_Abort"] == (ending == "abort")
    answer = luge.ask("ranks")
    assert [row["messages_received"] for row in answer["rows"]] == [5, 5]
    # The library's own threads idle for longer on the rank that survives, which explains nothing.
    assert not {wait["cause"]["name"] for wait in answer["waits"] if wait["cause"]} & {"poll", "epoll_wait"}


def test_clocks_of_other_hosts_are_aligned(luge, folder):
    mpi = Mpi("mpich", luge)  # whose ranks reach their launcher through an inherited socket
    unshare = [tool("unshare"), *([] if os.geteuid() == 0 else ["--map-root-user"]), "--net", "--time", "--fork"]
    if run([*unshare, "true"], folder).status != 0:
        pytest.skip("this machine allows no network and time namespaces")
    output_of([tool("gcc"), "-shared", "-fPIC", PROGRAMS / "wrong_clocks.c", "-o", "clocks.so"], folder)
    host = f"""exec {" ".join(unshare)} --monotonic $((PMI_RANK * 7)) env LD_PRELOAD={folder}/clocks.so \
               WALL_S=$((PMI_RANK * -3)) GAIN_PPM=$((PMI_RANK * 400)) "$@" """
    outcome = mpi.launch(3, ["sh", "-c", host, "sh", luge.path, "record", "-q", mpi.build("messages.c"), "slow ring"])
    assert outcome.out == "300\n", outcome
    pairs = messages(luge)
    assert len(pairs) == 300 and luge.ask("info")["gaps"] == []

    cache = folder / "luge.trace/clocks.luge-index"
    assert cache.exists() and messages(luge) == pairs
    cache.write_text(cache.read_text()[:30])
    assert messages(luge) == pairs


def test_4096_ranks_need_few_files_and_little_memory(luge, folder):
    output_of([luge.path.parents[1] / "tests/write_ranks_trace", "luge.trace", "4096", "20"], folder)
    for command in "stats", "ranks":
        with open(folder / command, "w") as out, \
                started(["sh", "-c", f'ulimit -n 256 && exec "$0" {command}', luge.path], folder, out=out.fileno(),
                        err=subprocess.STDOUT) as child:
            _, status, usage = os.wait4(child.pid, 0)
        assert status == 0 and usage.ru_maxrss < 1 << 20
    assert "81,920" in (folder / "stats").read_text()
    assert "for rank 1000 in main > MPI_Allreduce" in (folder / "ranks").read_text()
    answer = luge.ask("ranks")
    assert (answer["matched_messages"], answer["unmatched_messages"]) == (81_920, 0)
    assert answer["waits"][0]["cause"]["name"] == "compute" and luge.ask("info")["gaps"] == []
