"""Attaching again and again to busy programs, and killing Luge at any moment. --long makes it 500 times each."""

import random
import subprocess
import time

import pytest

from attaching import ask, attached, changed_files, luges_mappings, mappings, redis, status_of, target, wait_until
from running import SEED, output_of, started, tool


@pytest.fixture
def cycles(request):
    return 500 if request.config.getoption("long") else 10


def cycle(luge, pid):
    outcome = luge.run("record", "-q", "--pid", str(pid), "--duration", "20ms")
    assert (outcome.status, outcome.err) == (0, "")


def test_redis_under_load(luge, folder, cycles):
    with redis(folder) as (server, address):
        def client(*words):
            return output_of([tool("redis-cli"), *address, *words], folder).strip()

        load = [tool("redis-benchmark"), *address, "-l", "-q", "-c", "10", "-r", "1000", "-t", "set,get,lpush,lpop"]
        with started(load, folder, out=subprocess.DEVNULL, err=subprocess.PIPE) as benchmark:
            for done in range(1, cycles + 1):
                cycle(luge, server.pid)
                assert client("incr", "cycles") == str(done)
                if done == 3:
                    regions, size = len(mappings(server.pid)), int(status_of(server.pid, "VmSize").split()[0])
            assert benchmark.poll() is None
            benchmark.kill()
            assert benchmark.stderr.read() == ""
        with attached(luge, server.pid):
            assert client("info", "errorstats") == "# Errorstats"
        # Its own allocator may add a little.
        assert len(mappings(server.pid)) <= regions + 4
        assert int(status_of(server.pid, "VmSize").split()[0]) <= size + 16384
        assert changed_files(server.pid) == set() and luges_mappings(server.pid) == []
    assert luge.ask("info")["processes"][0]["command"][0].endswith("redis-server")
    assert any(path.startswith("main;aeMain;") and "processCommand" in path for path in luge.calls_by_path())


def test_sixteen_allocating_threads(luge, build, folder, cycles):
    with target([build("attach/churn.c"), "16"], folder) as process:
        for _ in range(cycles):
            cycle(luge, process.pid)
        with attached(luge, process.pid):
            before = int(ask(process))
            wait_until(lambda: int(ask(process)) > before + 100)
        assert luges_mappings(process.pid) == []
        process.stdin.close()
        assert process.wait() == 0
    assert luge.calls_by_path()["work;one_round"] > 0


def test_luge_is_killed_at_any_moment(luge, build, folder, cycles):
    program = build("attach/churn.c")
    with target([program, "2"], folder) as process:
        cycle(luge, process.pid)
        start = time.monotonic()
        cycle(luge, process.pid)
        whole = time.monotonic() - start
    moments = random.Random(SEED)
    for number in range(cycles // 2):
        with target([program, "2"], folder) as process:
            # The first falls early, where the runtime is loaded.
            for latest in whole / 3, whole, whole:
                delay = moments.uniform(0, latest)
                print(f"seed {SEED}, round {number}: killed after {delay:.6f} of {whole:.6f} s")
                with started([luge.path, "record", "-q", "--pid", str(process.pid), "--duration", "20ms"],
                             folder) as recorder:
                    time.sleep(delay)
                    recorder.kill()
                assert ask(process).isdigit()
            cycle(luge, process.pid)
            assert luges_mappings(process.pid) == []
            process.stdin.close()
            assert process.wait() == 0
