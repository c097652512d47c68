"""`luge ranks` on programs with planted delays, and on recordings that have only a part of the run."""

import pytest

from mpi_jobs import LIBRARIES, NEWER_LIBRARIES, STEPS_FLAGS, Mpi, messages
from running import output_of, tool

# A library may get through these without rank 1. In all others, rank 0 cannot.
MAY_NOT_WAIT = {"late_to_complete", "busy_target", "writing", "closing", "sender_computes", "freeing_window",
                "late_target", "held_lock", "busy_source"}


def end_of(call):
    return call["start_ns"] + call["duration_ns"]


def long_calls(luge, rank):
    """By the function that main calls: that call, and the long ones below it."""
    cases = {}
    for call in luge.ask("calls", "--rank", str(rank), "--kinds", "function,mpi", "--under", "main",
                         "--min-duration", "1ms")["rows"]:
        if call["depth"] == 1:
            calls = cases[call["name"]] = []
        if call["depth"] >= 1:
            calls.append(call)
    return cases


def check_cases(luge):
    """For each case in which rank 0 was held for long: nothing, or what `luge ranks` has wrongly made of it."""
    assert luge.is_whole() and luge.ask("info")["gaps"] == [] and luge.ask("ranks")["unmatched_messages"] == 0
    waiting, late = long_calls(luge, 0), long_calls(luge, 1)
    faults = {}
    for case, calls in waiting.items():
        delays = [end_of(call) for call in late.get(case, []) if call["name"] == "dawdle"]
        if not delays or case == "overlapping":
            continue
        assert case in MAY_NOT_WAIT or end_of(calls[0]) > delays[0], case
        # What rank 0 was in when the delay ended.
        is_polling = case.startswith("polling")
        held = [call for call in calls if call["start_ns"] < delays[0] < end_of(call)
                and (is_polling or call["name"].startswith("MPI_"))]
        if held and (truth := delays[0] - held[0]["start_ns"]) >= 50e6:
            row = luge.ask("ranks", "--under", case)["rows"][0]
            is_right = row["wait_ns"] >= truth * (0.8 if is_polling else 0.99) and row["waits_for"] == 1
            faults[case] = None if is_right else (truth, row)
    computed = sum(call["duration_ns"] for call in waiting.get("overlapping", []) if call["name"] == "compute")
    assert computed == 0 or luge.ask("ranks", "--under", "overlapping")["rows"][0]["compute_ns"] >= computed
    return faults


@pytest.mark.parametrize("library", LIBRARIES + NEWER_LIBRARIES)
def test_each_planted_delay_is_a_wait_for_the_rank_that_has_it(request, luge, library):
    if library in NEWER_LIBRARIES and not request.config.getoption("long"):
        pytest.skip("takes --long")
    mpi = Mpi(library, luge)
    program = mpi.build("waits.c")
    # A busy machine can stop any rank for as long as the delay, which changes the truth. It spoils other cases
    # in each run, while a fault of Luge's shows in all.
    wrong, right = {}, set()
    for _ in range(4):
        mpi.record(3, "--all", program)
        faults = check_cases(luge)
        right |= {case for case, fault in faults.items() if fault is None}
        wrong = {case: fault for case, fault in {**wrong, **faults}.items() if case not in right}
        if not wrong and len(right) >= 18:
            break
    assert not wrong and len(right) >= 18, (wrong, right)


def test_there_is_no_all_clear_on_time_that_is_not_classified(luge):
    mpi = Mpi("openmpi", luge)
    mpi.record(1, mpi.build("waits.c"), "unknown")
    answer = luge.ask("ranks")
    [row] = answer["rows"]
    assert row["wait_ns"] == 0 and 0 < row["unclassified_ns"] <= row["transfer_ns"]
    assert answer["unclassified"][0]["path"][1] == "unknown_cause"
    text = luge.run("ranks").out
    assert "No rank waits" not in text and "does not say how much of that is waiting" in " ".join(text.split())


@pytest.mark.parametrize("library, way", [
    ("mpich", []), ("openmpi-5", []), ("mpi_abi-5", []), ("mpich-5", ["within"]), ("openmpi-5", ["within"])])
def test_sessions(luge, library, way):
    mpi = Mpi(library, luge)
    mpi.record(2, mpi.build("sessions.c"), *way)
    pairs = messages(luge)
    answer = luge.ask("ranks")
    assert len(pairs) == answer["matched_messages"] == 1 + len(way)
    receives = luge.ask("calls", "--only", "MPI_Recv")["rows"]
    truth = sum(max(sent["start_ns"] - receive["start_ns"], 0) for (sent, _), receive in zip(pairs, receives))
    assert answer["rows"][0]["wait_ns"] >= truth and answer["rows"][1]["compute_ns"] >= len(pairs) * 100e6


def test_a_rank_that_is_late_because_it_waits_is_not_blamed(luge):
    mpi = Mpi("openmpi", luge)
    mpi.record(3, mpi.build("waits.c"), "relay")
    barriers = [luge.ask("calls", "--rank", rank, "--only", "MPI_Barrier")["rows"][-1]["start_ns"] for rank in "012"]
    [receive] = luge.ask("calls", "--rank", "2", "--only", "MPI_Recv")["rows"]
    row = luge.ask("ranks", "--under", "relay")["rows"][0]
    # Unless a busy machine has made another rank late by as much.
    if max(barriers[0], receive["start_ns"]) + 60e6 < barriers[1] > barriers[2] - 20e6:
        assert row["waits_for"] == 1


def time_between_mpi_calls(calls):
    in_mpi = [call for call in calls if call["name"].startswith("MPI_")]
    return sum(later["start_ns"] - end_of(call) for call, later in zip(in_mpi, in_mpi[1:]))


@pytest.mark.parametrize("how", ["process", "thread", "kinds"])
def test_a_pause_is_not_compute_time(luge, how):
    mpi = Mpi("openmpi", luge)
    mpi.record(2, mpi.build("steps.c", *STEPS_FLAGS), how)
    row = luge.ask("ranks")["rows"][0]
    calls = luge.ask("calls", "--rank", "0", "--only", "MPI_*", "--only", "luge: *")["rows"]
    off, on = (call["start_ns"] for call in calls if call["name"].endswith(("paused", "resumed", "changed")))
    assert row["unrecorded_ns"] == on - off >= 20e6
    assert row["compute_ns"] == time_between_mpi_calls(calls) - (on - off)
    assert "was not recorded" in " ".join(luge.run("ranks").out.split())


@pytest.mark.parametrize("option", [["--delay", "1s"], ["--last", "300ms"]])
def test_a_start_that_is_left_out_is_not_compute_time(luge, option):
    mpi = Mpi("openmpi", luge)
    mpi.record(2, *option, mpi.build("steps.c", *STEPS_FLAGS), "long")
    row = luge.ask("ranks")["rows"][0]
    calls = luge.ask("calls", "--rank", "0", "--only", "work", "--only", "MPI_*")["rows"]
    # The trace may start in the midst of work. On a busy machine, it may even have MPI_Init.
    lead = sum(call["duration_ns"] for call in calls[:1] if call["name"] == "work")
    assert row["compute_ns"] <= time_between_mpi_calls(calls) + lead + 100e6
    assert row["unrecorded_ns"] > 0 or any(call["name"] == "MPI_Init" for call in calls)


def test_the_matrix_has_what_each_rank_sends_to_each(luge):
    mpi = Mpi("openmpi", luge)
    mpi.record(3, mpi.build("messages.c"))
    # Five messages of 1 to 5 bytes go round the ring.
    ring = [{"from": rank, "to": (rank + 1) % 3, "messages": 5, "bytes": 15} for rank in range(3)]
    assert luge.ask("ranks", "--matrix")["rows"] == ring
    assert luge.ask("ranks", "--matrix", "--rank", "1")["rows"] == ring[:2]
    assert luge.run("ranks", "--matrix", "--format", "csv").out.splitlines()[:2] == [
        '"From","To","Messages","Bytes"', "0,1,5,15"]
    assert [line.split() for line in luge.run("ranks", "--matrix").out.splitlines()[1:]] == [
        ["0", "-", "15", "B", "-"], ["1", "-", "-", "15", "B"], ["2", "15", "B", "-", "-"]]


def test_a_library_of_an_unknown_abi_or_with_unknown_functions_is_named(luge, folder):
    (folder / "mpi.c").write_text("int PMPI_Send(void) { return 0; } int PMPI_Teleport(void) { return 1; }")
    (folder / "main.c").write_text("int PMPI_Teleport(void); int main(void) { return PMPI_Teleport() - 1; }")
    for name, words in ("libother.so", "neither the standard ABI"), ("libmpi_abi.so", "such as PMPI_Teleport"):
        output_of([tool("gcc"), "-shared", "-fPIC", "mpi.c", f"-Wl,-soname,{name}", "-o", name], folder)
        output_of([tool("gcc"), "main.c", name, f"-Wl,-rpath,{folder}", "-o", "main"], folder)
        luge.record("./main")
        assert words in str(luge.ask("info")["gaps"])
