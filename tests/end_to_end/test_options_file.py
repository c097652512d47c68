"""`luge record` takes default options from a file that the user names, as people save it."""

import pytest

from running import output_of, tool
from trace_bytes import unpacked

WANTED = ["--output", "my run", "--all", "--only", "parse*", "--only", "operator new", "--delay", "1ms"]
SETTINGS = "output = my run\nall = true\nonly = parse*\nonly = operator new\ndelay = 1ms\n"


def options_of(luge, trace="my run"):
    """The trace keeps the command line that would have had the same effect."""
    rest, words = unpacked(luge.folder / trace).partition(b"\x1a\x04luge\x1a\x06record")[2], []
    while (word := rest[2:2 + rest[1]].decode()) != "--":  # each follows its field's tag and its length
        words.append(word)
        rest = rest[2 + rest[1]:]
    if "--config" in words:
        del words[words.index("--config"):words.index("--config") + 2]
    return [word for word in words if word != "--quiet"]


@pytest.mark.parametrize("text", [
    SETTINGS,
    "\ufeff" + SETTINGS.replace("\n", "\r\n").rstrip(),
    SETTINGS.replace("\n", "\r").replace(" = ", "\u00a0=\t"),
    "# For the night\n[record]\n\n  Output: 'my run'  # here\nALL\nonly parse*\n; too\nonly=\"operator new\"\n"
    "delay = 1ms \nprofile_only = no\n",
    "-o \"my run\" --all \\\n  --only=parse* --only 'operator new'\n--delay 1ms # soon\n",
    "–output “my run”\n—all\n--only = parse*\n--only ‘operator new’\n--delay $WAIT\n",
], ids=["plain", "windows", "spaces", "ini", "shell", "word"])
def test_forms(luge, folder, text):
    (folder / "night.conf").write_bytes(text.encode())
    luge.record("--config", "night.conf", "true", env={"WAIT": "1ms"})
    assert options_of(luge) == WANTED


def test_the_command_line_comes_first_and_the_option_before_the_variable(luge, folder):
    (folder / "night.conf").write_text(SETTINGS)
    env = {"LUGE_CONFIG": "night.conf"}
    luge.record("--only", "lex", "--delay", "2ms", "true", env=env)
    assert options_of(luge) == ["--output", "my run", "--all", "--only", "lex", "--delay", "2ms"]
    luge.record("--config", "/dev/null", "true", env=env)
    assert options_of(luge, "luge.trace") == []


def test_no_file_is_read_unasked(luge, folder):
    for name in ".lugerc", "luge.conf", ".luge.conf":
        (folder / name).write_text(SETTINGS)
    luge.record("true", env={"HOME": str(folder), "XDG_CONFIG_HOME": str(folder)})
    assert options_of(luge, "luge.trace") == []


def test_home_variables_placeholders_and_a_pipe(luge, folder):
    script = "printf %s \"$1\" | \"$0\" record -q --config /dev/stdin true"
    output_of([tool("sh"), "-c", script, luge.path, "output = ~/${A}_$A-$env{A}-%tag%\nskip = '$x'"], folder,
              {"HOME": str(folder), "A": "a"})
    assert options_of(luge, "a_a-a-true")[2:] == ["--skip", "$x"]


@pytest.mark.parametrize("content, message", [
    (b"all\nonli = f", "bad.conf, line 2: 'onli' is not an option; try --only"),
    (b"--only operator new", "line 1: 'new' belongs to no option"),
    (b"--only --all", "line 1: --only lacks its GLOB"),
    (b"only =", "line 1: --only lacks its GLOB"),
    (b"all = maybe", "line 1: --all is either true or false"),
    (b"delay = 1s\ndelay = 2s", "line 2: --delay has another value earlier"),
    (b"only = 'f", "line 1: the quote ' is not closed"),
    (b"output = $LUGE_NO_SUCH/x", "line 1: the variable LUGE_NO_SUCH is not set"),
    (b"descendants = some", "line 1: --descendants cannot be 'some'"),
    (b"config = other", "line 1: a file of options cannot name another"),
    (b"delay = soon", "(options were also read from bad.conf)"),
    ("all".encode("utf-16"), "bad.conf is not plain text: save it as UTF-8"),
    (b"#" * (2 << 20), "bad.conf is too large"),
    (None, "cannot read the options in bad.conf: No such file"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_fault_is_named_and_nothing_runs(luge, folder, content, message):
    if content is not None:
        (folder / "bad.conf").write_bytes(content)
    outcome = luge.run("record", "--config", "bad.conf", "echo", "ran")
    assert (outcome.status, outcome.out) == (125, "") and message in outcome.err
