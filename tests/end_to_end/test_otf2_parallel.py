"""MPI and OpenMP in OTF2: what the library's own reader finds in an export, and what other writers' archives give."""

import os
import re
from collections import Counter
from pathlib import Path

import pytest

from mpi_jobs import STEPS_FLAGS, Mpi, messages
from running import output_of, run, tool
from toolchains import need_adapter

otf2 = pytest.importorskip("otf2")

PROGRAMS = Path(__file__).resolve().parent / "programs"


def export(luge, *options):
    """The lines that otf2-print makes of it, which takes any inconsistency for an error."""
    assert luge.run("export", "-o", "run.otf2", *options).status == 0
    return output_of([tool("otf2-print"), "-A", "-Werror", "run.otf2"], luge.folder).splitlines()


def imported(luge, anchor="run.otf2"):
    outcome = luge.run("import", anchor, "-o", "imported")
    assert outcome.status == 0, outcome
    return luge.ask("ranks", "imported")


def times(answer):
    return [{key: value for key, value in row.items() if key not in ("host", "pid")} for row in answer["rows"]]


def test_a_reader_can_match_every_message_and_collective_operation(luge, folder):
    mpi = Mpi("openmpi", luge)
    sent = int(mpi.record(2, mpi.build("messages.c"), "all"))
    lines = export(luge)
    sends, receives, requests, operations = Counter(), Counter(), Counter(), Counter()
    # otf2-print follows a rank through its communicator's groups to a location, and gives that in brackets.
    for line in lines:
        if found := re.match(r"MPI_I?(SEND|RECV) +(\d+) .*?: \d+ \(.*? <(\d+)>\), Comm\w+: (.*), (Tag: \d+)", line):
            sort, own, peer, *envelope = found.groups()
            (sends if sort == "SEND" else receives)[(own, peer) if sort == "SEND" else (peer, own), *envelope] += 1
        if found := re.match(r"\w+ +(\d+) .*Request: (\d+)", line):
            requests[found.groups()] += 1
        if found := re.match(r"(\w+) .*Operation: (\w+), Communicator: (.*?) <", line):
            operations[found.groups()] += 1
    assert sends == receives and sends.total() == sent and len({envelope[1] for envelope in sends}) > 3
    assert len(requests) > 10 and set(requests.values()) == {2}
    assert operations["NON_BLOCKING_COLLECTIVE_COMPLETE", "BCAST", '"MPI_COMM_WORLD"'] == 2
    assert any(name != '"MPI_COMM_WORLD"' for _, _, name in operations)
    roles = dict(re.findall(r'^REGION .*? Name: "(\w+)".* Role: (\w+)', "\n".join(lines), re.M))
    assert [roles[name] for name in ("MPI_Send", "MPI_Gather", "MPI_Barrier")] == [
        "POINT2POINT", "COLL_ALL2ONE", "BARRIER"]


def test_an_export_gives_the_same_waits_back(luge):
    mpi = Mpi("openmpi", luge)
    mpi.record(3, "--kinds", "mpi", mpi.build("waits.c"))
    assert any(line.startswith("INTER_COMM") for line in export(luge))
    original = luge.ask("ranks")
    assert times(imported(luge)) == times(original) and original["rows"][0]["wait_ns"] > 0
    assert luge.ask("ranks", "--matrix", "imported")["rows"] == luge.ask("ranks", "--matrix")["rows"]
    # Without the calls that made the communicators, and with requests that began before.
    export(luge, "--from", f"{messages(luge)[0][0]['start_ns']}ns", "--rank", "0")
    assert imported(luge)["matched_messages"] == 0


def test_teams_and_roles(luge, folder):
    need_adapter(luge.path, "gomp")
    output_of([tool("gcc"), "-O2", "-fopenmp", PROGRAMS / "doacross.c", "-o", "doacross"], folder)
    luge.record("./doacross", env={"OMP_WAIT_POLICY": "passive"})
    export(luge)
    with otf2.reader.open(str(folder / "run.otf2")) as archive:
        events = list(archive.events)

        def of_sort(name):
            return [(location, event) for location, event in events if type(event).__name__ == name]
        [(_, fork)], [_] = of_sort("ThreadFork"), of_sort("ThreadJoin")
        begins = of_sort("ThreadTeamBegin")
        assert fork.number_of_requested_threads == len(begins) == len(of_sort("ThreadTeamEnd")) == 3
        assert all({*event.thread_team.group.members} == {location for location, _ in begins} for _, event in begins)
        assert {event.region.region_role for _, event in of_sort("Enter")} >= {
            otf2.RegionRole.PARALLEL, otf2.RegionRole.LOOP, otf2.RegionRole.ORDERED, otf2.RegionRole.IMPLICIT_BARRIER}
    assert luge.run("import", "run.otf2", "-o", "imported").status == 0
    for key in "work_ns", "lock_wait_ns", "caused_wait_ns":
        assert [row[key] for row in luge.ask("threads", "imported")["rows"]] == [
            row[key] for row in luge.ask("threads")["rows"]]


def test_waits_in_an_archive_of_the_librarys_own_writer(luge, folder):
    """Its records lie as Score-P's do. Times are in microseconds, and the communicator reverses the ranks."""
    with otf2.writer.open(str(folder / "run"), timer_resolution=1_000_000) as archive:
        define = archive.definitions
        node = define.system_tree_node("node")
        threads = [define.location("main", group=define.location_group(f"MPI Rank {rank}", system_tree_parent=node))
                   for rank in range(3)]
        define.group("", otf2.GroupType.COMM_LOCATIONS, otf2.Paradigm.MPI, members=threads)
        group = define.group("", otf2.GroupType.COMM_GROUP, otf2.Paradigm.MPI, members=threads[::-1])
        comm = define.comm("reversed", group)
        writers = [archive.event_writer_from_location(thread) for thread in threads]

        def call(rank, name, start, end, *records):
            """A record is a method of the writer and its arguments. Sends lie at the start, and others at the end."""
            region = define.region(name, paradigm=otf2.Paradigm.MPI)
            writers[rank].enter(start, region)
            for method, *arguments in records:
                at_start = method in ("mpi_send", "mpi_isend", "mpi_collective_begin")
                getattr(writers[rank], method)(start if at_start else end, *arguments)
            writers[rank].leave(end, region)
        for rank in range(3):
            call(rank, "MPI_Init", 0, 100)
        # The receive that was posted second is completed first, and has the later message.
        call(0, "MPI_Irecv", 100, 101, ("mpi_irecv_request", 0))
        call(0, "MPI_Irecv", 101, 102, ("mpi_irecv_request", 1))
        call(0, "MPI_Wait", 102, 510, ("mpi_irecv", 0, comm, 7, 20, 1))
        call(0, "MPI_Wait", 510, 511, ("mpi_irecv", 0, comm, 7, 10, 0))
        call(2, "MPI_Send", 200, 201, ("mpi_send", 2, comm, 7, 10))
        call(2, "MPI_Send", 500, 501, ("mpi_send", 2, comm, 7, 20))
        for rank, start in (0, 600), (1, 900), (2, 700):
            call(rank, "MPI_Allreduce", start, 910, ("mpi_collective_begin",),
                 ("mpi_collective_end", otf2.CollectiveOp.ALLREDUCE, comm, 0xFFFFFFFF, 8, 8))
        for rank, wait in (0, 1000), (1, 1000), (2, 1500):
            call(rank, "MPI_Ibarrier", 910, 911, ("non_blocking_collective_request", 5))
            call(rank, "MPI_Wait", wait, 1510,
                 ("non_blocking_collective_complete", otf2.CollectiveOp.BARRIER, comm, 0xFFFFFFFF, 0, 0, 5))
        writers[1].measurement_on_off(1600, otf2.MeasurementMode.OFF)
        writers[1].measurement_on_off(1900, otf2.MeasurementMode.ON)
        for rank in range(3):
            call(rank, "MPI_Finalize", 2000, 2010)
    answer = imported(luge, "run/traces.otf2")
    assert (answer["matched_messages"], answer["unmatched_messages"]) == (2, 0)
    assert [[row[key] // 1000 for key in ("wait_ns", "caused_wait_ns", "unrecorded_ns", "unclassified_ns")]
            for row in answer["rows"]] == [
        [398 + 300 + 500, 0, 0, 0], [500, 300 + 200, 300, 0], [200, 398 + 1000, 0, 0]]
    assert luge.ask("ranks", "--matrix", "imported")["rows"] == [{"from": 2, "to": 0, "messages": 2, "bytes": 30}]


def test_waits_in_a_trace_of_eztrace(luge, folder):
    root = Path(os.environ.get("LUGE_TEST_EZTRACE") or "/nonexistent")
    libraries = list(root.glob("usr/lib/*/libeztrace-openmpi.so"))
    if not libraries:
        pytest.skip("LUGE_TEST_EZTRACE does not name the unpacked libeztrace0, as in scripts/test")
    mpi = Mpi("openmpi", luge)
    preload = [f"LD_LIBRARY_PATH={libraries[0].parent}", "LD_PRELOAD=libeztrace-openmpi.so:libeztrace-lib.so"]
    program = mpi.build("steps.c", *STEPS_FLAGS)
    assert mpi.launch(2, ["env", *preload, "EZTRACE_TRACE=openmpi", program, "messages"]).status == 0
    [anchor] = folder.glob("*/*.otf2")
    printed = run([tool("otf2-print"), anchor], folder).out

    def moments(record, rest=""):
        return [int(time) for time in re.findall(rf"^{record} +\d+ +(\d+) +{rest}", printed, re.M)]
    calls = list(zip(moments("ENTER", 'Region: "MPI_Recv"'), moments("MPI_SEND"), moments("MPI_RECV")))
    answer = imported(luge, anchor)
    assert (answer["matched_messages"], answer["unmatched_messages"], len(calls)) == (60, 0, 60)
    # Each of its ranks has a clock of its own, by which a message may arrive before it was sent.
    assert sum(wait["wait_ns"] for wait in answer["waits"] if wait["path"][-1] == "MPI_Recv") == sum(
        sent - start for start, sent, received in calls if start < sent < received)
    text = " ".join(luge.run("ranks", "imported").out.split())
    assert ("clocks differ" in text) == any(end < sent for _, sent, end in calls)
