"""Luge's memory does not count against what the program may lock or map, and keeps to its stated bound."""

import pytest

from faults import MODES, run_with_mounts, shell_words
from running import run, tool


@MODES
@pytest.mark.parametrize("arguments, fits", [(["3"], True), (["3", "by-number"], True), (["9"], False)])
def test_mlockall_locks_what_it_would_untraced(luge, folder, build, mode, arguments, fits):
    program = [build("limited.c"), "lock", *arguments]
    untraced = run(program, folder)
    if untraced.status == 77:
        pytest.skip("`ulimit -l` is below 8 MB")
    assert ("result=0 errno=0 locked=1" in untraced.out) == fits
    assert luge.run("record", "-q", *mode, *program) == untraced
    assert luge.calls()["leaf"] == 800_000 and luge.is_whole()


@MODES
def test_threads_leave_the_program_its_address_space(luge, folder, build, mode):
    limited = [tool("prlimit"), f"--as={1 << 30}"]
    program = [build("limited.c"), "address-space", "400"]
    assert run([*limited, *program], folder).out == "mapped=1\n"
    assert run([*limited, luge.path, "record", "-q", *mode, *program], folder).out == "mapped=1\n"
    assert luge.calls()["leaf"] == 800_000 and luge.is_whole()


# At the lower address there is no room for stubs below the program, as in one that is large.
@pytest.mark.parametrize("randomised, address", [(True, 0x400000), (False, 0x400000), (False, 0x100000)])
def test_sbrk_goes_beyond_the_reach_of_stubs(luge, folder, build, randomised, address):
    binary = build("limited.c", "-no-pie", f"-Wl,-Ttext-segment={address:#x}")
    program = [*([] if randomised else [tool("setarch"), "-R"]), binary, "heap"]
    if run(program, folder).out != "2500\n":
        pytest.skip("the heap cannot grow that far here")
    assert luge.record(*program) == "2500\n"
    assert luge.calls()["leaf"] == 2500


# The bound is a quarter of /dev/shm or 96 MB, with 12 KB for each thread and a little for the modules. The journal
# takes up to 1 KB more for each thread, depending on when it was last compacted.
@pytest.mark.parametrize("size, threads, calls, mode, most_megabytes", [
    ("64m", 32, 200_000, ["--all"], 16 + 3), ("2g", 100, 100_000, ["--all"], 96 + 5),
    ("2g", 4000, 2000, ["--all"], 96 + 60), ("64m", 4000, 2000, [], 48 + 8)])
def test_rings_keep_to_their_bound(luge, folder, build, size, threads, calls, mode, most_megabytes):
    record = [luge.path, "record", "-q", *mode, build("limited.c"), "shared", str(threads), str(calls)]
    outcome = run_with_mounts(shell_words(record), folder, {"/dev/shm": f"size={size}"})
    assert outcome.status == 0 and int(outcome.out) <= most_megabytes
    assert luge.calls()["leaf"] == threads * calls and luge.is_whole()
