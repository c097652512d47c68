"""MPI programs on the real Open MPI and MPICH: what is recorded, and what `luge ranks` makes of it."""

import re
from pathlib import Path

import pytest

from mpi_jobs import LIBRARIES, NEWER_LIBRARIES, SETTINGS, Mpi, messages, mpi_calls
from perfetto_engine import PERFETTO_QUERY, need_perfetto
from running import output_of, tool
from view_server import viewing

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(params=LIBRARIES)
def mpi(request, luge):
    return Mpi(request.param, luge)


@pytest.mark.parametrize("mpi", LIBRARIES + NEWER_LIBRARIES, indirect=True)
def test_every_way_to_send_and_receive_is_matched(mpi, luge, folder):
    sent = int(mpi.record(2, mpi.build("messages.c"), "all"))
    assert luge.is_whole() and luge.ask("info")["gaps"] == []
    assert len(messages(luge)) == sent == luge.ask("ranks")["matched_messages"]

    calls = mpi_calls(luge, "--skip", "message")

    def arguments(name, rank):
        return [call["args"] for call in calls if (call["name"], call["rank"]) == (name, rank)]
    assert arguments("MPI_Ssend", 0) == [{"peer": 1, "tag": 7, "bytes": 12}]
    assert arguments("MPI_Recv", 1)[1] == {"peer": "any", "tag": "any", "bytes": 1 << 20}
    for name, expected in ("MPI_Gather", {"root": 0, "bytes": 20}), ("MPI_Alltoallv", {"bytes": 24}), \
                          ("MPI_Ibcast", {"root": 1, "bytes": 7}), ("MPI_Bcast", {"root": 1, "bytes": 64}):
        assert arguments(name, 0) == arguments(name, 1) and expected.items() <= arguments(name, 0)[0].items()
    assert luge.calls()["MPI_Wtick"] == 4 and "MPI_Type_size_x" not in luge.calls()
    assert luge.calls_by_path()["main;ends_in_barrier;MPI_Barrier"] == 4
    assert {row["module"] for row in luge.rows("--kinds", "function")} == {"messages"}

    assert luge.run("export", "--format", "otf2", "-o", "run").status == 0
    records = output_of([tool("otf2-print"), "-A", "-Werror", "run.otf2"], folder)
    assert len(re.findall("^MPI_I?SEND ", records, re.M)) == len(re.findall("^MPI_I?RECV ", records, re.M)) == sent
    assert re.search(r'^MPI_SEND .*Receiver: 1 .*"MPI_COMM_WORLD".*Tag: 7, Length: 12$', records, re.M)
    assert len(re.findall("^MPI_COLLECTIVE_END .*BARRIER", records, re.M)) == 4
    events = luge.run("export", "--format", "chrome", "-o", "-").out
    assert events.count('"ph":"s"') == sent and '"rank 1: messages"' in events


def test_perfetto_and_the_viewer_draw_an_arrow_for_each_message(luge, folder):
    mpi = Mpi("openmpi", luge)
    assert mpi.record(2, "--kinds", "mpi", mpi.build("messages.c")) == "10\n"
    with viewing(luge) as server:
        trace = server.indexed()
        lanes = ",".join(lane["id"] for lane in trace["lanes"])
        arrows = server.ask("arrows", **{"from": 0, "to": trace["duration_ns"], "rows": lanes})["arrows"]
    assert [process["rank"] for process in trace["processes"]] == [0, 1]
    assert len(arrows) == 10 and all(arrow["from"]["lane"] != arrow["to"]["lane"] for arrow in arrows)

    need_perfetto(folder)
    assert luge.run("export", "-o", "run.pftrace").status == 0
    answer = output_of([PERFETTO_QUERY, "run.pftrace", """SELECT call.name, count(*) FROM flow
        JOIN slice sent ON sent.id = slice_out JOIN slice received ON received.id = slice_in
        JOIN slice call ON call.id = received.parent_id WHERE sent.track_id != received.track_id GROUP BY 1"""], folder)
    assert answer.splitlines()[1:] == ["MPI_Sendrecv\t10"]


def test_on_one_host_the_fastest_messages_arrive_after_they_were_sent(luge):
    mpi = Mpi("openmpi", luge)
    sent = int(mpi.record(2, mpi.build("messages.c"), "fast ring"))
    assert len(messages(luge)) == sent and not list(luge.folder.glob("luge.trace/clocks*"))


def test_a_refused_send_does_not_shift_the_matching(mpi, luge):
    mpi.record(2, mpi.build("messages.c"), "errors")
    sends = mpi_calls(luge, "--only", "MPI_Send", "--rank", "0")
    assert ["error" in send["args"] for send in sends] == [True, True, False]
    sent, received = (point["args"] for point in mpi_calls(luge, "--only", "message") if point["args"]["bytes"] == 70)
    assert sent["id"] == received["id"]


def test_threads_share_the_matching(mpi, luge):
    assert int(mpi.record(2, mpi.build("messages.c"), "threads")) == len(messages(luge)) == 200


@pytest.mark.parametrize("binding", [77, 90, 2008])
def test_fortran(mpi, luge, binding):
    assert mpi.record(2, mpi.build("exchange.F90", f"-DBINDING={binding}")) == "2\n"
    assert sorted(start["args"]["bytes"] for start, _ in messages(luge)) == [16, 24]
    calls = luge.calls("--kinds", "mpi")
    assert [calls[name] for name in ("MPI_Irecv", "MPI_Send", "MPI_Wait", "MPI_Barrier")] == [2] * 4


def test_ranks_names_the_wait_and_its_cause(mpi, luge):
    mpi.record(2, mpi.build(ROOT / "bench/workloads/mpi_imbalance.c"))
    answer = luge.ask("ranks")
    wait = next(wait for wait in answer["waits"] if wait["path"] == ["main", "halo", "MPI_Sendrecv"])
    assert (wait["ranks"], wait["waits_for"], wait["cause"]["name"]) == ([0], 1, "compute")
    assert re.search(r"Rank 0 waits for rank 1 in main > halo > MPI_Sendrecv, .* because compute takes [\d.]+ times "
                     "as long there", luge.run("ranks").out)
    for row in answer["rows"]:
        assert (row["messages_sent"], row["bytes_received"]) == (200, 200 * 8192)
        computing = luge.rows("--rank", str(row["rank"]), "--only", "compute")[0]["total_ns"]
        in_mpi = sum(call["total_ns"] for call in luge.rows("--rank", str(row["rank"]), "--only", "MPI_*"))
        assert computing <= row["compute_ns"] and row["wait_ns"] + row["transfer_ns"] <= in_mpi
    assert [row["rank"] for row in luge.ask("ranks", "--rank", "1")["rows"]] == [1]
    assert "has no rank 2" in luge.run("stats", "--rank", "2").err
    assert len(luge.run("ranks", "--format", "csv").out.splitlines()) == 3


def test_ranks_adds_up_the_calls_under_a_value_though_their_partners_lack_it(luge):
    mpi = Mpi("openmpi", luge)
    mpi.record(2, "--args", "ask@int step", mpi.build("asks.c"))

    def counts(answer):
        return [(row["mpi_calls"], row["bytes_sent"], row["bytes_received"]) for row in answer["rows"]]
    answer = luge.ask("ranks", "--where", "step=7")
    assert counts(answer) == [(1, 7, 50), (0, 0, 0)]
    [wait] = answer["waits"]
    assert (wait["path"], wait["ranks"], wait["waits_for"]) == (["main", "ask", "MPI_Sendrecv"], [0], 1)
    assert wait["wait_ns"] > 29e6
    [call] = luge.ask("calls", "--where", "step=7", "--only", "ask")["rows"]
    assert [row["compute_ns"] + row["wait_ns"] + row["transfer_ns"] for row in answer["rows"]] == [
        call["duration_ns"], 0]
    assert counts(luge.ask("ranks", "--where", "step<4")) == [(4, 0 + 1 + 2 + 3, 200), (0, 0, 0)]
    assert counts(luge.ask("ranks", "--under", "answer")) == [(0, 0, 0), (20, 500, 45)]
    assert "no MPI call is left" in luge.run("ranks", "--under", "usleep").err


def test_each_kind_of_lateness_is_a_wait(mpi, luge):
    mpi.record(2, mpi.build("messages.c"), "late")
    waits = {wait["path"][1]: wait for wait in luge.ask("ranks")["waits"] if wait["ranks"] == [0]}
    assert [waits[place]["waits_for"] for place in ("late_sender", "late_receiver", "late_member")] == [1] * 3


def test_the_launcher_may_be_inside_the_recording(mpi, luge):
    program = mpi.build("messages.c")
    assert luge.record("--module", "messages", "--", *mpi.launcher(2), program, env=SETTINGS) == "10\n"
    assert len(messages(luge)) == 10 and [row["rank"] for row in luge.ask("ranks")["rows"]] == [0, 1]


def test_kinds_can_leave_mpi_out(luge):
    mpi = Mpi("mpich", luge)
    mpi.record(2, "--kinds", "function", mpi.build("messages.c"))
    assert luge.calls()["ring"] == 2 and {row["kind"] for row in luge.rows()} == {"function"}
    outcome = luge.run("ranks")
    assert outcome.status == 1 and "no MPI calls" in outcome.err
