"""What outlives the program is recorded too, and `luge record` still ends when and as the program did."""

import contextlib
import os
import re
import signal
import subprocess

import pytest

from faults import channel_files, eventually
from running import PATIENCE_S, started

STEPS = 100_000


class Daemon:
    """The other end of programs/daemonizes.c."""

    def __init__(self, folder):
        self.folder = folder
        os.mkfifo(folder / "orders")
        self.orders = open(folder / "orders", "r+b", buffering=0)
        self.served = 0

    def serve(self):
        self.orders.write(b"x")
        self.served += 1
        served = self.folder / "served"
        eventually(lambda: served.exists() and served.stat().st_size == self.served)

    def pid(self):
        return int((self.folder / "pid").read_text())

    def close(self):
        self.orders.close()


@pytest.fixture
def daemon(folder):
    with contextlib.closing(Daemon(folder)) as opened:
        yield opened


def record_in_background(luge, *arguments):
    """Reads both pipes to their ends, as `$(...)` and ssh do. Gives the ids of `luge record` and its successor."""
    with started([luge.path, "record", "-q", *arguments], luge.folder, err=subprocess.PIPE) as recorder:
        out, err = recorder.communicate(timeout=PATIENCE_S)
    notice = re.fullmatch(r"luge: still recording .* into luge.trace, in the background; `kill (\d+)` ends .*\n", err)
    assert (recorder.returncode, out) == (3, "") and notice, err
    return recorder.pid, int(notice[1])


@pytest.mark.parametrize("how, options", [
    ("fork", []), ("exec", ["--all"]), ("spawn", ["--sample", "off", "--kinds", "function"]),
    ("fork", ["--last", "1h"])])
def test_a_daemon_is_recorded_to_its_end(luge, build, daemon, how, options):
    first, background = record_in_background(luge, *options, build("daemonizes.c"), how)
    assert not luge.is_whole()
    os.kill(background, signal.SIGHUP)
    daemon.serve()
    daemon.serve()
    daemon.close()
    eventually(lambda: luge.is_whole() and not channel_files(first))
    calls, info = luge.calls(), luge.ask("info")
    assert (calls["serve"], calls["step"]) == (2, 2 * STEPS)
    assert info["partial"] is False and info["processes"][0]["end"] == {"how": "return", "code": 3}


def test_a_daemon_is_sampled_and_can_be_saved(luge, build, daemon):
    record_in_background(luge, build("daemonizes.c"), "fork")
    daemon.serve()
    assert luge.run("snapshot", str(daemon.pid())).status == 0
    assert luge.calls("snapshot.trace")["step"] == STEPS
    for _ in range(5):
        daemon.serve()
    daemon.close()
    eventually(luge.is_whole)
    if not luge.ask("info")["gaps"]:
        assert any("clock" in row["name"] for row in luge.ask("stats", "--kinds", "sample")["rows"])


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_daemon_outlives_its_recording(luge, build, daemon, ending):
    first, background = record_in_background(luge, "--all", build("daemonizes.c"), "fork")
    daemon.serve()
    os.kill(background, ending)
    eventually(lambda: luge.run("info").status == 0 and not channel_files(first))
    for _ in range(4):
        daemon.serve()
    info = luge.ask("info")
    assert (info["complete"], info["partial"]) == (ending == signal.SIGTERM,) * 2
    assert luge.calls()["step"] == STEPS and "ran on" in luge.run("stats").err


def test_waiting_for_descendants(luge, folder, build, daemon):
    command = [luge.path, "record", "-q", "--descendants", "wait", build("daemonizes.c"), "fork"]
    with started(command, folder) as recorder:
        for _ in range(8):
            daemon.serve()
        assert recorder.poll() is None
        daemon.close()
        assert recorder.wait(PATIENCE_S) == 3
    assert luge.is_whole() and luge.calls()["serve"] == 8


def test_cutting_descendants_off(luge, build, daemon):
    outcome = luge.run("record", "--descendants", "cut", build("daemonizes.c"), "fork")
    assert outcome.status == 3 and "background" not in outcome.err
    daemon.serve()
    assert luge.ask("info")["partial"] is True and luge.calls()["serve"] == 0
    assert "descendants of the program ran on" in luge.run("stats").err


def test_what_was_killed_or_ran_untraced_shows_everywhere(luge, build):
    static = build("spin.c", "-static")
    outcome = luge.run("record", "sh", "-c", f"{static}; sh -c 'kill -KILL $$'; yes | head -1")
    for words in outcome.err, luge.run("stats").err, luge.run("tree", "--format", "json").err:
        assert f"{static} ran untraced" in words and re.search(r"sh \(process \d+\) was killed by SIGKILL", words)
        assert "SIGPIPE" not in words


def test_the_signal_that_ends_a_daemon_is_known(luge):
    outcome = luge.run("record", "--descendants", "wait", "sh", "-c", "sh -c 'sleep 0.5; kill -KILL $$' &")
    ends = [process["end"] for process in luge.ask("info")["processes"]]
    assert outcome.status == 0 and "SIGKILL" in outcome.err and [end["how"] for end in ends].count("signal") == 1
