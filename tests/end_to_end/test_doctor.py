"""`luge doctor` finds what is wrong with a machine. Each fault is made for one process alone."""

import csv
import json
import os
import shutil
from pathlib import Path

import pytest

from faults import run_with_mounts, shell_words
from running import output_of, run, tool

CLOCK_SOURCES = Path("/sys/devices/system/clocksource/clocksource0")


def findings(outcome, status=0):
    assert outcome.status == status, outcome.err
    return {row["check"]: row for row in json.loads(outcome.out)["rows"]}


def assert_warns(outcome, check, cause, remedy):
    finding = findings(outcome)[check]
    assert finding["status"] == "warning" and cause in finding["finding"] and remedy in finding["remedy"]


@pytest.fixture
def doctor(luge):
    return [luge.path, "doctor", "--format", "json"]


def test_it_agrees_with_a_recording(luge, doctor, folder):
    found = findings(run(doctor, folder))
    assert list(found)[:6] == ["runtime", "clock", "rseq", "shared_memory", "perf_event_paranoid", "ptrace"]
    assert all((row["status"] == "ok") == (row["remedy"] is None) for row in found.values())
    can_sample = luge.run("record", "--sample", "99", "true").status == 0
    assert (found["perf_event_paranoid"]["status"] == "ok") == can_sample
    built = {path.stem.removeprefix("libluge-") for path in luge.path.parents[1].glob("lib/luge/libluge-*.so")}
    assert built and all(found[name]["status"] == "ok" for name in built)
    assert all(found[name]["status"] == "absent" for name in {"cuda", "mpich", "opencl"} - built)


def test_every_format_has_each_finding_and_remedy(luge, doctor, folder):
    env = {"GLIBC_TUNABLES": "glibc.pthread.rseq=0", "COLUMNS": "60"}
    found = findings(run(doctor, folder, env))
    rows = csv.DictReader(luge.run("doctor", "--format", "csv", env=env).out.splitlines())
    assert [(row["Check"], row["Status"], row["Remedy"] or None) for row in rows] \
        == [(name, row["status"], row["remedy"]) for name, row in found.items()]
    table = " ".join(luge.run("doctor", env=env).out.split())
    assert all(f"{row['status']} {name}" in table and (row["remedy"] or "") in table for name, row in found.items())
    assert found["rseq"]["finding"] in table


def test_rseq_turned_off(doctor, folder):
    assert_warns(run(doctor, folder, {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}), "rseq", "are off", "GLIBC_TUNABLES")


def test_the_slow_clock_chosen(doctor, folder):
    assert_warns(run(doctor, folder, {"LUGE_CLOCK": "monotonic"}), "clock", "system calls", "unset LUGE_CLOCK")


def test_a_kernel_without_the_counter(doctor, folder):
    script = f"echo hpet > {CLOCK_SOURCES}/available_clocksource && {shell_words(doctor)}"
    assert_warns(run_with_mounts(script, folder, {CLOCK_SOURCES: "size=64k"}), "clock", "does not list", "invariant")


@pytest.mark.parametrize("options, cause, remedy", [
    ("size=1m", "only 1.00 MB free", "--shm-size"), ("size=256m,ro", "cannot be written", "mount -t tmpfs")])
def test_shared_memory(doctor, folder, options, cause, remedy):
    assert_warns(run_with_mounts(shell_words(doctor), folder, {"/dev/shm": options}), "shared_memory", cause, remedy)


def test_enough_shared_memory_is_left_as_it_was(doctor, folder):
    outcome = run_with_mounts(f"{shell_words(doctor)} && ls /dev/shm >&2", folder, {"/dev/shm": "size=64m"})
    assert findings(outcome)["shared_memory"]["status"] == "ok" and outcome.err == ""


def test_perf_events_forbidden(doctor, build, folder):
    outcome = run([build("system_calls.c", "-w"), "without-perf", *doctor], folder)
    assert_warns(outcome, "perf_event_paranoid", "ptrace", "perf_event_paranoid")


def test_ptrace_taken_by_a_debugger(doctor, folder):
    assert_warns(run([tool("strace"), "-o", "/dev/null", *doctor], folder), "ptrace", "--pid cannot", "debugger")


@pytest.mark.skipif(os.geteuid() != 0, reason="other users need root")
def test_ptrace_forbidden_for_an_undumpable_process(luge, folder):
    folder.chmod(0o755)
    shutil.copy(luge.path, folder)
    (folder / "luge").chmod(0o711)  # the kernel shields a program that its user may not read
    found = findings(run([folder / "luge", "doctor", "--format", "json"], folder, user=65534), 1)
    assert found["ptrace"]["status"] == "warning" and "as root" in found["ptrace"]["remedy"]


def test_a_program_without_its_libraries(luge, folder):
    output_of(["install", "-D", luge.path, "bin/luge"], folder)
    found = findings(run([folder / "bin/luge", "doctor", "--format", "json"], folder), 1)
    assert found["runtime"]["status"] == "failure" and str(folder / "lib/libluge.so.1") in found["runtime"]["finding"]
    assert found["gomp"]["status"] == "warning" and "install Luge again" in found["gomp"]["remedy"]
