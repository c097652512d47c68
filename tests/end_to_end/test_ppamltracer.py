"""ppamltracer's C, Java and Python interfaces write OTF that its own tools read, and fail as they are meant to."""

import os
import re
import shutil
import signal

import pytest

from linking import PROGRAMS, Linker, events
from running import PATIENCE_S, output_of, run, started, tool

SOURCES = PROGRAMS / "drop_ins"
BASE = {"PPAMLTRACER_TRACE_BASE": "report"}
NO_BASE = {"PPAMLTRACER_TRACE_BASE": ""}
NO_LUGE = {"LUGE_PROGRAM": "./missing"}
WORK = ["+outer", "+in ner", "+in ner", "-in ner", "-in ner", "-outer"]


def read_otf(folder, base="report"):
    """The functions by their ids, and the enters and leaves in order, as otfprint shows them."""
    text = output_of([tool("otfprint"), f"{base}.otf"], folder)
    assert re.search(r"DefTimerResolution:.* 1000000\b", text) and re.search(r'DefProcess:.*"main"', text)
    names = {int(number): name for number, name in re.findall(r'DefFunction:.*? function (\d+), name "(.*?)"', text)}
    records = re.findall(r"(Enter|Leave): function (\d+)", text)
    return names, [("+" if what == "Enter" else "-") + names[int(number)] for what, number in records]


@pytest.fixture
def program(luge, folder):
    """Built as its users build it."""
    flags = output_of([tool("pkg-config"), "--cflags", "--libs", "ppamltracer"], folder,
                      {"PKG_CONFIG_PATH": str(Linker(luge).prefix / "lib/pkgconfig")}).split()
    output_of([tool("gcc"), "-Wall", "-Werror", SOURCES / "ppaml.c", "-o", "ppaml", *flags], folder)
    return folder / "ppaml"


@pytest.mark.parametrize("how, status", [
    ("done", 0), ("misuse", 0), ("return", 0), ("exit", 3), ("_Exit", 3), ("quick_exit", 3),
    ("abort", -signal.SIGABRT)])
def test_trace_is_complete_when_the_process_is_gone(program, folder, how, status):
    outcome = run([program, how], folder, BASE)
    assert (outcome.status, outcome.err) == (status, "")
    assert read_otf(folder) == ({1: "outer", 2: "in ner"}, WORK)


def test_otfprofile_counts_the_calls(program, folder):
    output_of([program, "done"], folder, BASE)
    output_of([tool("otfprofile"), "--csv", "--notex", "-i", "report.otf", "-o", "profile"], folder)
    rows = [line.split(";") for line in (folder / "profile.csv").read_text().splitlines()]
    assert {row[2]: row[3] for row in rows if row[:2] == ["FUNCTION", "main"]} == {"outer": "1", "in ner": "2"}


def test_two_tracers_share_ids_and_nothing_else(program, folder):
    output_of([program, "two"], folder, BASE)
    assert read_otf(folder) == ({1: "outer", 2: "in ner"}, WORK)
    assert read_otf(folder, "other") == ({3: "outer", 4: "unused"}, ["+outer", "-outer"])


def test_luge_record_gets_the_phases_too(program, luge, folder):
    luge.record("--", program, "done", env=BASE)
    assert read_otf(folder)[1] == WORK
    assert [(row["name"], row["module"]) for row in events(luge)] == [
        ("outer", "ppamltracer"), ('in"ner', "ppamltracer"), ('in"ner', "ppamltracer")]
    assert luge.calls()["descend"] == 2


def play(command, folder, scenes, env={}):
    assert dict(zip(scenes, output_of([*command, *scenes], folder, env).splitlines())) == scenes


WRITER = "OTFWriterException OTFException RuntimeException"
CLOSED = "ClosedException IllegalStateException RuntimeException"


@pytest.fixture
def java(luge, folder):
    linker = Linker(luge)
    return linker.java(SOURCES / "Ppaml.java", linker.built("java", "share/java/ppamltracer.jar"))


def test_java_from_a_jar_on_its_own(luge, folder):
    linker = Linker(luge)
    java = linker.java(SOURCES / "Ppaml.java", shutil.copy(linker.built("java", "share/java/ppamltracer.jar"), folder))
    play(java, folder, dict.fromkeys(["plain", "explicit", "environment", "unclosed"], "nothing"),
         {"PPAMLTRACER_TRACE_BASE": "environment", "PATH": str(luge.path.parent)})
    for base in "report", "explicit", "environment", "unclosed":
        assert read_otf(folder, base)[1] == WORK


def test_java_exceptions(java, folder):
    play(java, folder, {
        "environment": "UndefinedTracerBasePathException ConfigurationException RuntimeException",
        "missing-folder": "UnexpectedReturnValueError Error",
        "empty-base": f"OTFWriterInitializationException {WRITER}",
        "null-base": "NullPointerException RuntimeException",
        "phase:null-name": "NullPointerException RuntimeException",
        "phase:stop-first": f"OTFWriterExitException {WRITER}",
        "phase:orphan-start": f"OTFWriterEntryException {WRITER}",
        "phase:orphan-stop": f"OTFWriterExitException {WRITER}",
        **{f"phase:{how}": CLOSED
           for how in ("closed-start", "closed-stop", "closed-close", "orphan-create", "orphan-close")},
    }, NO_BASE)
    play(java, folder, {"plain": "OTFManagerInitializationException OTFManagerException OTFException RuntimeException"},
         NO_LUGE)
    play([java[0], "-XX:MaxDirectMemorySize=32k", *java[1:]], folder,
         {"phase:no-memory": "NativeOutOfMemoryError Error"})


def test_java_exception_when_the_recorder_has_died(java, luge, folder):
    # The recorder is no child of the program, so this tells its id.
    wrapper = folder / "wrapper"
    wrapper.write_text(f'#!/bin/sh\necho $$ > recorder.pid\nexec "{luge.path}" "$@"\n')
    wrapper.chmod(0o755)
    with started([*java, "phase:dead-recorder"], folder, {"LUGE_PROGRAM": str(wrapper)}) as child:
        assert child.stdout.readline() == "ready\n"
        os.kill(int((folder / "recorder.pid").read_text()), signal.SIGKILL)
        out, _ = child.communicate("\n", timeout=PATIENCE_S)
    assert out in (f"OTFWriterEntryException {WRITER}\n", f"OTFWriterExitException {WRITER}\n")


def test_python(luge, folder):
    python = Linker(luge).python(SOURCES / "ppaml.py")
    play(python, folder, {"plain": "nothing", "environment": "nothing"}, {"PPAMLTRACER_TRACE_BASE": "environment"})
    assert read_otf(folder)[1] == read_otf(folder, "environment")[1] == WORK

    writer = "OTFWriterError OTFError TracerError"
    play(python, folder, {
        "environment": "UndefinedTracerBasePathError ConfigurationError TracerError",
        "missing-folder": f"OTFWriterCloseError {writer}",
        "too-many": f"OTFWriterInitializationError {writer}",
        "unopened-tracer": f"OTFWriterPhaseDefinitionError {writer}",
        "undefined-phase": f"OTFWriterEntryError {writer}",
        "stop-first": f"OTFWriterExitError {writer}",
    }, NO_BASE)
    play(python, folder, {"plain": "OTFManagerInitializationError OTFManagerError OTFError TracerError"}, NO_LUGE)
