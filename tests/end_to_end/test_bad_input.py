"""Bad input gets one message, which names the cause and the remedy, and the status of the contract."""

import os
import re
import struct

import pytest

from running import tool

NOBODY = 65534


def assert_refused(outcome, status, cause, remedy):
    assert (outcome.status, outcome.out) == (status, ""), outcome.err
    assert re.fullmatch(f"luge: .*{cause}.*{remedy}.*\n", outcome.err), outcome.err


def write_script(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return path


def test_missing_program(luge, folder):
    assert_refused(luge.run("record", "no-such-program"), 127, "no-such-program.*not found", "path")
    assert_refused(luge.run("record", "./no-such-program"), 127, "no-such-program.*No such file", "path")
    assert not (folder / "luge.trace").exists()


def test_program_that_is_not_executable(luge, folder):
    (folder / "notes").write_text("text")
    assert_refused(luge.run("record", "./notes"), 126, "notes.*not executable", "chmod")
    assert_refused(luge.run("record", folder), 126, "directory", "name a program")


def test_static_program_without_samples(luge, build):
    for flag in "-static", "-static-pie":
        outcome = luge.run("record", "--sample", "off", build("spin.c", flag))
        assert_refused(outcome, 125, "spin.*statically linked", "-static")


def test_32_bit_program(luge, build):
    assert_refused(luge.run("record", build("bare.s", "-m32", "-nostdlib")), 125, "bare.*32-bit", "-m64")


def test_setuid_program(luge, folder, build):
    if os.geteuid() != 0:
        pytest.skip("only root can make a file that is setuid to another user")
    if os.statvfs(folder).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    program = build("bare.s", "-nostartfiles", "-Wl,--no-as-needed")
    os.chown(program, NOBODY, NOBODY)
    program.chmod(0o4755)
    assert_refused(luge.run("record", program), 125, "bare.*setuid", "copy")


def test_truncated_program(luge, build):
    program = build("spin.c")
    os.truncate(program, 100)
    assert_refused(luge.run("record", program), 126, "spin", "again")
    assert_refused(luge.run("inspect", program), 1, "spin", "")


def test_unwritable_output(luge, folder):
    (folder / "file").touch()
    assert_refused(luge.run("record", "-o", "file/trace", "echo", "ran"), 125, "file/trace", "-o")


def test_folder_that_is_not_a_trace(luge, folder):
    (folder / "papers").mkdir()
    (folder / "papers/thesis").write_text("precious")
    assert_refused(luge.run("stats", "papers"), 1, "papers is not a trace", "luge record")
    assert_refused(luge.run("record", "-o", "papers", "echo", "ran"), 125, "papers.*not a trace", "-o")
    assert [path.read_text() for path in (folder / "papers").iterdir()] == ["precious"]


def test_missing_trace(luge):
    assert_refused(luge.run("info"), 1, "no trace at luge.trace", "luge record")


def test_trace_from_a_newer_version(luge, folder):
    luge.record("true")
    [file] = (folder / "luge.trace").glob("*.luge")
    with file.open("r+b") as stream:
        stream.seek(8)
        stream.write(struct.pack("<Ii", 999, ~999))
    assert_refused(luge.run("stats"), 1, "999", "(newer|upgrade|update)")


@pytest.mark.parametrize("option", ["--only", "--module", "--source"])
def test_recording_filter_that_matches_nothing(luge, option):
    outcome = luge.run("record", "-q", option, "nothing_like_it", "echo", "ran")
    assert (outcome.status, outcome.out) == (0, "ran\n")
    assert re.search(f"{option}.*nothing_like_it.*match", outcome.err), outcome.err


def test_reading_filter_that_matches_nothing(luge):
    luge.record("true")
    assert re.search("nothing_like_it.*luge stats", luge.run("stats", "--only", "nothing_like_it").err)


def test_wrong_usage(luge):
    assert_refused(luge.run("stats", "--no-such-option"), 2, "--no-such-option", "--help")
    assert_refused(luge.run("record", "--no-such-option", "true"), 125, "--no-such-option", "--help")


def test_script_is_traced_through_its_interpreter(luge, folder):
    script = write_script(folder / "greet", f"#!{tool('lua5.4')}\nprint('hello', arg[1]) os.exit(5)\n")
    outcome = luge.run("record", "-q", script, "you")
    assert (outcome.status, outcome.out) == (5, "hello\tyou\n")
    assert luge.calls()["lua_pcallk"] > 0


def test_script_whose_interpreter_is_missing(luge, folder):
    script = write_script(folder / "greet", "#!/no/such/interpreter\n")
    assert_refused(luge.run("record", script), 127, "/no/such/interpreter.*greet", "path")


def test_static_child_runs_untraced(luge, build):
    program = build("garden.c", "-static", build("orchard.c", "-c", output="orchard.o"))
    assert luge.record("sh", "-c", f"{program}; echo $?") == "18\n0\n"
    assert "plant_bean" not in luge.calls()
