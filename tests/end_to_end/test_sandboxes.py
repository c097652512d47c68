"""A program that confines itself does what it does untraced, and its counts stay exact."""

import os

import pytest

from confined import CONFINED
from running import output_of, run, tool
from sandboxed import assert_exact, build_sandboxes, gaps, untraced

SHOW_VARIABLES = ["/bin/sh", "-c", "env | grep -e ^LD_PRELOAD -e ^LUGE_CHANNEL; echo done"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_sandboxes(tmp_path_factory.mktemp("sandboxes"))


@pytest.mark.parametrize("mode", [
    "no-new-code", "bare", "bare-after-demotion", "threads", "all-threads", "fork", "traps", "strict",
    "strict-with-signals", "dispatch", "clone-under-filter",
])
def test_seccomp(luge, program, mode):
    assert_exact(luge, program, mode)


def test_a_filter_that_forbids_asking_for_the_time(luge, program):
    assert_exact(luge, program, "bare", env={"LUGE_CLOCK": "monotonic"})


def test_a_filter_lasts_through_exec(luge, program):
    assert_exact(luge, program, "exec-with-few-calls", program, "workers")
    assert len({process["pid"] for process in luge.ask("info")["processes"]}) == 1


def test_filters_that_failed_or_were_a_childs_take_nothing_away(luge, program, folder):
    assert_exact(luge, program, "failed-filters")
    assert [row["args"]["path"] for row in luge.ask("calls", "--only", "fsync")["rows"]] == [f"{folder}/file"]


def test_a_library_that_may_not_be_patched_is_reported(luge, program):
    luge.record("--module", "libm.so*", program, "dlopen")
    assert "libm.so.6 was not traced" in gaps(luge)


@pytest.mark.parametrize("call", ["setrlimit", "prlimit"])
def test_what_is_mapped_ahead_of_a_filter_yields_to_a_later_limit(luge, build, call):
    assert_exact(luge, build("locks_down.c"), call)


def test_a_program_that_may_not_be_patched_makes_the_trace_incomplete(luge, build, folder):
    command = [build("locks_down.c"), "exec"]
    untraced(command, folder)
    luge.record(*command)
    assert "true was not traced" in gaps(luge) and not luge.is_whole()


def test_the_poller_leaves_a_filtered_thread_alone(luge, program, folder):
    traced = run([*CONFINED, luge.path, "record", "-q", "--sample", "10000", program, "naps"], folder)
    assert (traced.status, traced.out) == (0, untraced([program, "naps"], folder).out)


@pytest.mark.parametrize("mode", ["clone-vfork", "clone-vm", "clone-fork", "arch-prctl"])
def test_a_thread_pointer_of_the_programs_own(luge, program, mode):
    assert_exact(luge, program, mode)
    assert mode == "arch-prctl" or luge.calls()["helper"] == 3


@pytest.mark.parametrize("mode", ["wrfsbase", "pointer-under-filter", "strict-under-mdwe", "no-counter-under-filter"])
def test_what_needs_other_probes(luge, program, mode):
    assert_exact(luge, program, mode)
    assert "not applied" not in gaps(luge)


def test_a_child_that_shares_its_parents_storage_has_a_ring_of_its_own(luge, program):
    assert_exact(luge, program, "shared-storage", options=["--all"])
    assert luge.calls_by_path()["sharer;work;leaf"] == 2 * 20_000


@pytest.mark.parametrize("forbidden", ["mremap", "mprotect-too"])
def test_what_is_mapped_ahead_of_a_filter_keeps_images_read_only(luge, program, forbidden):
    assert_exact(luge, program, "images", forbidden)


def test_threads_are_not_taken_for_such_where_clone3_is_refused(luge, program):
    assert_exact(luge, program, "without-clone3")


def test_without_the_time_stamp_counter(luge, program):
    assert_exact(luge, program, "no-counter")
    # The sleep is 100 ms, so this holds at any speed if the clock that stands in has the right rate.
    assert 0.9e8 <= luge.row("sleeps")["total_ns"] <= luge.ask("info")["duration_ns"]


def assert_runs_untraced(luge, *launcher):
    command = [*launcher, *SHOW_VARIABLES]
    assert luge.run("record", "-q", *command) == untraced(command, luge.folder)
    assert "/bin/sh ran untraced" in gaps(luge)


@pytest.mark.parametrize("has_runtime", [False, True])
def test_exec_under_landlock(luge, program, has_runtime):
    readable = ["/usr", "/etc", "/bin", "/lib", *([luge.path.parents[1]] if has_runtime else [])]
    assert_runs_untraced(luge, program, "landlock", *readable, "--")


def test_exec_under_a_filter_that_forbids_probes(luge, program):
    assert_runs_untraced(luge, program, "exec-without-new-code")


@pytest.mark.parametrize("hiding", [
    "mount -t tmpfs none /dev/shm", "mount -t tmpfs none {lib}",
    "mount --bind {lib} {lib} && mount -o remount,bind,noexec {lib}",
], ids=["no channel", "no runtime", "noexec"])
def test_exec_in_a_mount_namespace(luge, folder, hiding):
    unshare = [tool("unshare"), "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    script = hiding.format(lib=luge.path.parents[1] / "lib") + ' && exec "$@"'
    if run([*unshare, "sh", "-c", script, "sh", "true"], folder).status != 0:
        pytest.skip("mount namespaces are not allowed here")
    assert_runs_untraced(luge, *unshare, "sh", "-c", script, "sh")


@pytest.mark.parametrize("script", ["exec ./deaf", "./deaf; :"])
def test_exec_of_a_program_whose_loader_leaves_the_runtime_out(luge, build, script):
    loader = build("deaf_loader.s", "-nostdlib", "-static-pie", output="ld-linux-x86-64.so.2")
    build("spin.c", f"-Wl,--dynamic-linker={loader}", output="deaf")
    luge.record("sh", "-c", script)
    assert "./deaf ran untraced" in gaps(luge) and not luge.is_whole()


def test_the_runtime_has_no_constructor_to_undo_what_it_learns_while_booting(luge, folder):
    dynamic = output_of([tool("readelf"), "--dynamic", luge.path.parents[1] / "lib/libluge.so"], folder)
    assert "NEEDED" in dynamic and "INIT" not in dynamic
