"""Secrets do not reach a trace, what -o writes is private, and `luge scrub` leaves counts and times alone."""

import json
import os
import re
import shutil
import stat
from pathlib import Path

import pytest

from attaching import attached, target, wait_until
from linking import ROOT
from running import output_of, run, started
from toolchains import need_toolchain
from trace_bytes import unpacked

SAMPLES = sorted(path for path in (ROOT / "tests/trace/samples").iterdir() if path.is_dir())
# So that sums are taken in the same order.
ON_ONE_CORE = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
URL = "https://me:hunter2@example.invalid/a?token=hunter2"
MASKED_URL = "https://me:***@example.invalid/a?token=***"


@pytest.fixture
def confides(luge, build):
    prefix = luge.path.parents[1]
    return build("confides.c", "-g", f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lluge")


def test_secrets_of_a_program_and_its_children_are_masked(luge, folder):
    (folder / "mysql").symlink_to("/bin/echo")
    script = "env DB_SECRET={0} ./mysql -p{0} --token {0} -H 'Authorization: {0}' --passes=3 --key-size 8; true"
    command = ["sh", "-c", script.format("hunter2"), "--password=hunter2"]
    assert luge.record(*command) == output_of(command, folder)
    assert b"hunter2" not in unpacked(folder / "luge.trace")
    commands = [process["command"] for process in luge.ask("info")["processes"]]
    assert commands[0] == ["sh", "-c", script.format("***"), "--password=***"]
    assert ["./mysql", "-p***", "--token", "***", "-H", "Authorization: ***", "--passes=3", "--key-size", "8"] \
        in commands


def test_secrets_stay_out_of_the_name_of_a_trace(luge, folder):
    luge.record("-o", "%args%", "true", "--token=hunter2")
    assert [path.name for path in folder.iterdir()] == ["--token=***"]


def test_urls_are_masked_in_paths_names_and_values(luge, folder, confides):
    command = [luge.path, "record", "-q", "--args", "echo", confides, URL, "wait"]
    with started(command, folder) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        wait_until(lambda: MASKED_URL in luge.run("calls", "--format", "csv").out)
        maps = Path(f"/proc/{luge.ask('info')['processes'][0]['pid']}/maps").read_text()
        journal = Path(re.findall(r"/dev/shm/luge-\S+", maps)[0] + ".journal").read_bytes()
        assert b"hunter2" not in journal
        recorder.communicate("\n")
    assert b"hunter2" not in unpacked(folder / "luge.trace")
    values = {row["name"]: row["args"] for row in luge.ask("calls")["rows"]}
    assert values["echo"] == {"text": MASKED_URL, "result": MASKED_URL}
    assert values["subject"]["value"] == values["open"]["path"] == MASKED_URL and MASKED_URL in values


def test_secrets_of_an_attached_process_are_masked(luge, folder, build):
    with target([build("attach/obedient.cpp"), "--api-key", "hunter2"], folder) as process:
        with attached(luge, process.pid):
            pass
        process.stdin.close()
    assert b"hunter2" not in unpacked(folder / "luge.trace")
    assert luge.ask("info")["processes"][0]["command"][1:] == ["--api-key", "***"]


EXPORTS = "perfetto chrome folded flamegraph pprof sqlite otf otf2 rocprof rocpd xray".split()


@pytest.mark.parametrize("command", [
    *(["export", "--format", name, SAMPLES[0]] for name in EXPORTS),
    ["info", SAMPLES[0]], ["stats", SAMPLES[0]], ["inspect", "/bin/true"],
], ids=lambda command: command[2] if command[0] == "export" else command[0])
def test_output_makes_its_folders_and_is_private(luge, folder, command):
    if command[0] == "export":
        need_toolchain(command[2])

    def write():
        outcome = run(["sh", "-c", 'umask 0 && exec "$@"', "sh", luge.path, *command, "-o", "new/er/x"], folder)
        assert outcome.status == 0, outcome.err
        return {path: stat.S_IMODE(path.stat().st_mode) for path in folder.rglob("*")}

    modes = write()
    assert len(modes) > 2 and modes == {path: 0o700 if path.is_dir() else 0o600 for path in modes}
    for path in filter(Path.is_file, modes):
        path.chmod(0o666)
    assert write() == modes


def test_a_pipe_keeps_its_mode(luge, folder):
    os.mkfifo(folder / "pipe")
    (folder / "pipe").chmod(0o666)
    assert "Command" in output_of(["sh", "-c", '"$0" info "$1" -o pipe & cat pipe', luge.path, SAMPLES[0]], folder)
    assert stat.S_IMODE((folder / "pipe").stat().st_mode) == 0o666


def figures(answer):
    """An answer without what scrubbing is meant to change."""
    if isinstance(answer, dict):
        return {key: figures(value) for key, value in answer.items() if key not in ("command", "line", "file")}
    if isinstance(answer, list):
        return [figures(item) for item in answer]
    return "text" if isinstance(answer, str) else answer


def assert_same_figures(luge, original, copy):
    slowest = max(luge.rows(original), key=lambda row: row["max_ns"] or 0)["name"]
    for command in ["info"], ["stats"], ["tree"], ["calls"], ["last"], ["ranks"], ["threads"], ["why", slowest]:
        before, after = (run([*ON_ONE_CORE, luge.path, *command, trace, "--format", "json"], luge.folder)
                         for trace in (original, copy))
        may_fail = command[0] in ("ranks", "threads") or "has only sums" in before.err
        assert after.status == before.status and (after.status == 0 or may_fail), after.err
        if before.status == 0:
            assert figures({**json.loads(after.out), "bytes": 0}) == figures({**json.loads(before.out), "bytes": 0})


def test_scrub_leaves_nothing_that_was_planted(luge, folder, confides):
    (folder / "planted-folder").mkdir()
    program = shutil.move(confides, folder / "planted-folder")
    script = f"{program} planted-word; {program} /planted/path; echo >planted-file; exec /sbin/ldconfig -V"
    luge.record("--all", "--args", "echo", "sh", "-c", script, "planted-argument")
    assert luge.run("scrub").status == 0

    before, after = unpacked(folder / "luge.trace"), unpacked(folder / "scrubbed.trace")
    planted = ["planted-folder", "planted-word", "/planted/path", "planted-file", "planted-argument", "127.0.0.1",
               str(folder), str(ROOT), "confides.c", "/sbin/", "/dev/shm"]
    assert [word for word in planted if word.encode() not in before] == []
    assert [word for word in planted if word.encode() in after] == []
    assert_same_figures(luge, "luge.trace", "scrubbed.trace")
    assert {process["host"] for process in luge.ask("info", "scrubbed.trace")["processes"]} == {"host-1"}
    assert [path.name for path in (folder / "scrubbed.trace").iterdir()] == ["part-0.luge"]
    values = [(row["name"], row["args"]) for row in luge.ask("calls", "scrubbed.trace")["rows"]]
    assert ("job", {"id": 1, "step": "start"}) in values
    assert any(name == "open" and args.get("error") == "ENOENT" for name, args in values)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_scrub_of_every_version_and_of_a_job(luge, folder, sample):
    shutil.copytree(sample, folder / "luge.trace")
    assert luge.run("scrub", "-o", "new/copy").status == 0
    assert_same_figures(luge, "luge.trace", "new/copy")
    info = luge.ask("info")
    planted = [module["path"] for module in info["modules"] if "/" in module["path"]]
    planted += [word for process in info["processes"] for word in process["command"] if "/" in word]
    after = unpacked(folder / "new/copy")
    assert [word for word in planted if word.encode() in after] == []
    assert all(process["host"].startswith("host-") for process in luge.ask("info", "new/copy")["processes"])
    assert {stat.S_IMODE(path.stat().st_mode) for path in (folder / "new/copy").glob("*.luge")} == {0o600}


def test_scrub_does_not_mend_damage(luge, folder):
    [file] = shutil.copytree(SAMPLES[0], folder / "luge.trace").glob("*.luge")
    data = bytearray(file.read_bytes())
    data[-60] ^= 1
    file.write_bytes(data)
    assert luge.run("scrub").status == 0
    assert "damaged" in luge.ask("info", "scrubbed.trace")["defects"][0]


@pytest.mark.parametrize("copy", ["t.old", "t.old/", "t.old/inner", ".", "t"])
def test_scrub_spares_the_original(luge, folder, copy):
    for name in "t", "t.old":
        shutil.copytree(SAMPLES[0], folder / name)
    outcome = luge.run("scrub", "t.old", "-o", copy)
    assert outcome.status == 2 and "would disturb" in outcome.err
    assert unpacked(folder / "t.old") == unpacked(SAMPLES[0])
