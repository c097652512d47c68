"""--help, its examples, the manual page and the shells' completion all tell of the same commands and options."""

import os
import pty
import re
import select
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from linking import ROOT
from running import PATIENCE_S, output_of, run, tool

SCRIPTS = ROOT / "src/cli/help"
NO_PROCESS = str(2**22 + 1)  # above the kernel's limit


@pytest.fixture
def helps(luge):
    commands = re.findall(r"^  (\w+)  ", luge.run("--help").out, re.MULTILINE)
    assert {"record", "stats", "doctor"} < set(commands)
    return {command: luge.run(command, "--help").out for command in commands}


def options_in(text):
    return set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", text, re.MULTILINE))


def examples_in(text):
    return [line.strip() for line in text.partition("\nExamples:\n")[2].splitlines()]


def test_version(luge):
    [version] = re.findall(r"project\(Luge VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert luge.run("--version").out == f"luge {version}\n"


def test_examples_lack_nothing_but_their_input(luge, helps):
    for command, text in helps.items():
        calls = [shlex.split(call) for example in examples_in(text) for call in re.findall(r"\bluge ([^&]*)", example)]
        assert command in [words[0] for words in calls], f"luge {command} has no example"
        for words in calls:
            words = [NO_PROCESS if word == "$!" or (words[at - 1] in ("--pid", "snapshot") and word.isdigit()) else word
                     for at, word in enumerate(words)]
            outcome = luge.run(*words, env={"PATH": "/nonexistent"})
            assert outcome.status in (0, 1, 125, 127) and "--help" not in outcome.err, words
            if outcome.status == 125:
                assert "no such process" in outcome.err, words


def test_the_manual_page_has_it_all_and_no_fault(luge, helps, folder):
    (folder / "luge.1").write_text(luge.run("--manual-page").out)
    outcome = run([tool("man"), "--warnings=w", "-l", "luge.1"], folder, {"MANWIDTH": "100", "LC_ALL": "C.UTF-8"})
    assert (outcome.status, outcome.err) == (0, "")
    sections = dict(re.findall(r"^   luge (\w+)\n(.*?)(?=^ {0,3}\S)", outcome.out, re.MULTILINE | re.DOTALL))
    assert list(sections) == list(helps)
    for command, text in helps.items():
        assert options_in(text) - {"--help"} <= set(re.findall(r"--[\w-]+", sections[command]))
        assert all(example in sections[command] for example in examples_in(text))


def test_completion_offers_every_option(luge, helps):
    def offered(*words):
        return {line.split("\t")[0] for line in luge.run("--complete", *words).out.splitlines()[1:]}

    assert offered("") == set(helps)
    assert all(offered(command, "--") == options_in(text) for command, text in helps.items())
    assert str(os.getpid()) in offered("record", "--pid", "") & offered("snapshot", "")


COMPLETED = {
    "luge sna": "luge snapshot",
    "luge help doc": "luge help doctor",
    "luge stats --min-d": "luge stats --min-duration",
    "luge export --format fla": "luge export --format flamegraph",
    "luge export --format=pp": "luge export --format=pprof",
    "luge stats --only std::sort -s me": "luge stats --only std::sort -s mean",
    "luge record --kinds phase,op": "luge record --kinds phase,openmp",
    "luge why parse --over 1ms ru": "luge why parse --over 1ms run.trace",
    "luge why ru": "luge why ru",
    "luge diff old --vs ru": "luge diff old --vs run.trace",
    "luge stats --output=not": "luge stats --output=notes.txt",
    "luge inspect not": "luge inspect notes.txt",
    "luge record --only std::sort -qo out my-prog": "luge record --only std::sort -qo out my-program",
    "luge record -- my-program not": "luge record -- my-program notes.txt",
    "luge record -- luge sna": "luge record -- luge snapshot",
}


@pytest.fixture
def shell_env(luge, folder):
    (folder / "run.trace").mkdir()
    for file in "rule.txt", "notes.txt", "bin/my-program":
        output_of(["install", "-D", "/dev/null", file], folder)
    return {"PATH": f"{folder}/bin:{luge.path.parent}:/usr/bin:/bin", "HOME": str(folder), "TERM": "dumb"}


def complete_by_keys(shell, setup, lines, folder, env):
    """Types each line and a tab on a terminal, and then has the shell print the line as it has become."""
    terminal, shells_end = pty.openpty()
    with subprocess.Popen(shell, stdin=shells_end, stdout=shells_end, stderr=shells_end, cwd=folder, env=env,
                          start_new_session=True) as child:
        def answer_to(keys):
            os.write(terminal, keys.encode())
            screen = b""
            while not (found := re.search(rb"<<(.*)>>.*ready%", screen, re.DOTALL)):
                assert select.select([terminal], [], [], PATIENCE_S)[0], screen
                screen += os.read(terminal, 4096)
            return found[1].decode().rstrip("/")

        try:
            answer_to(f"""PS1=ready$'\\x25'; show() {{ printf '\\74\\74%s\\76\\76\\n' "$*"; }}; {setup}; show\n""")
            return {line: answer_to(f"{line}\t\x01show \n") for line in lines}
        finally:
            child.kill()
            os.close(terminal)
            os.close(shells_end)


@pytest.mark.parametrize("library", ["/usr/share/bash-completion/bash_completion", "/dev/null"])
def test_bash(folder, shell_env, library):
    if not Path(library).exists():
        pytest.skip("bash-completion is not installed")
    expected = {line: result for line, result in COMPLETED.items() if library != "/dev/null" or "-- luge" not in line}
    setup = f". {library}; . {SCRIPTS}/luge.bash"
    assert complete_by_keys([tool("bash"), "--norc", "-i"], setup, expected, folder, shell_env) == expected


def test_zsh(folder, shell_env):
    shutil.copy(SCRIPTS / "luge.zsh", folder / "bin/_luge")
    setup = "PS1+=%; bindkey -e; fpath+=(bin(:A)); autoload -U compinit; compinit -u -D"
    assert complete_by_keys([tool("zsh"), "-f", "-i"], setup, COMPLETED, folder, shell_env) == COMPLETED


def test_fish(folder, shell_env):
    script = f"source {SCRIPTS}/luge.fish; for line in $argv; echo (complete -C $line | cut -f1); end"
    offers = output_of([tool("fish"), "--no-config", "-c", script, *COMPLETED], folder, shell_env).splitlines()
    assert [offer.rstrip("/") for offer in offers] \
        == ["" if line == result else result.split()[-1] for line, result in COMPLETED.items()]
