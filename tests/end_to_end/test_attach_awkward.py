"""Attaching to and detaching from programs in situations where that could harm them."""

import signal
import time

import pytest

from attaching import ask, attached, changed_files, target
from c_api import link_flags
from running import output_of


@pytest.fixture
def awkward(build):
    return build("attach/awkward.c", "-rdynamic")


@pytest.mark.parametrize("situation, cycles",
                         [("faults", 8), ("masked_wait", 3), ("constructor", 1), ("long_reads", 1), ("tight_fiber", 3)])
def test_it_goes_on_as_it_would_have(luge, folder, build, awkward, situation, cycles):
    build("attach/awkward.c", "-DPLUGIN", "-shared", "-fPIC", output="plugin.so")
    with target([awkward, situation], folder) as process:
        for _ in range(cycles):
            luge.record("--pid", str(process.pid), "--duration", "5ms")
        process.stdin.close()
        assert process.wait() == 0


def test_a_wait_for_a_semaphore_is_a_safe_point(luge, folder, awkward):
    with target([awkward, "semaphore"], folder) as process:
        luge.record("--pid", str(process.pid), "--duration", "5ms")
        process.terminate()
        assert process.wait() == 0


def test_preempted_fibers_find_their_stubs_after_detaching(luge, folder, awkward):
    with target([awkward, "preempted_fibers"], folder) as process:
        with attached(luge, process.pid, "--all"):
            assert ask(process) == "ready"
            time.sleep(0.2)
        assert changed_files(process.pid) == set()
        time.sleep(0.1)
        process.stdin.close()
        assert process.wait() == 0


@pytest.mark.parametrize("detaches_first", [False, True])
@pytest.mark.parametrize("situation", ["parked_fiber", "copied_context"])
def test_a_fiber_that_was_preempted_inside_replaced_bytes(luge, folder, awkward, situation, detaches_first):
    with target([awkward, situation], folder) as process:
        with attached(luge, process.pid):
            if not detaches_first:
                assert ask(process) == "42"
        if detaches_first:
            assert ask(process) == "42"
        assert process.wait() == 0


@pytest.mark.parametrize("situation", ["invisible_guard", "no_guard"])
def test_a_stack_that_is_nearly_full_is_not_borrowed(luge, folder, awkward, situation):
    with target([awkward, situation], folder) as process:
        outcome = luge.run("record", "--pid", str(process.pid), "--duration", "1ms")
        process.stdin.close()
        if process.wait() == 77:
            pytest.skip("the kernel has no MADV_GUARD_INSTALL")
        assert (process.returncode, outcome.status) == (0, 0)


def test_code_that_the_program_has_made_writable_stays_so(luge, folder, awkward):
    with target([awkward, "writable_code"], folder) as process:
        with attached(luge, process.pid):
            assert ask(process) == "ready"
        process.stdin.close()
        assert process.wait() == 0


def test_the_programs_own_patches_stay_and_can_be_undone(luge, folder, awkward):
    with target([awkward, "own_patches"], folder) as process:
        with attached(luge, process.pid):
            assert ask(process) == "1 2 3"
        assert [ask(process) for _ in range(3)] == ["7 3 3", "1 2 3", "7 3 3"]
        assert changed_files(process.pid) == {awkward.name}


def test_code_that_cannot_be_restored_keeps_its_stubs(luge, folder, awkward):
    if output_of([awkward, "hardening"], folder).split()[-1] != "0":
        pytest.skip("the kernel has no PR_SET_MDWE")
    with target([awkward, "hardening"], folder) as process:
        with attached(luge, process.pid) as recorder:
            assert ask(process) == "0"
            recorder.send_signal(signal.SIGINT)
            assert "the system forbids changing its code" in recorder.communicate()[1]
        process.communicate("more input\n")
        assert process.returncode == 0


def test_a_program_that_has_closed_its_own_tracer(luge, folder, build):
    (folder / "closed.c").write_text("""
        #include <luge/luge.h>
        #include <stdio.h>
        int main(void) {
            if (luge_tracer_close(luge_tracer_open("own.trace")) != LUGE_OK) return 1;
            do luge_mark("line"), puts("marked"), fflush(stdout); while (getchar() != EOF);
        }""")
    with target([build(str(folder / "closed.c"), *link_flags(luge.path))], folder) as process:
        with attached(luge, process.pid):
            assert ask(process) == ask(process) == "marked"
        assert ask(process) == "marked" and changed_files(process.pid) == set()
    assert luge.calls()["line"] == 2
