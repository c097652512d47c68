"""What attaching does to redis-server: the longest wait of a client, and the throughput afterwards."""

import contextlib
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator

from measuring import Bench, Word, install
from report import Row, at_least, at_most

LOOPBACK = "127.0.0.1"


@contextlib.contextmanager
def redis(bench: Bench) -> Iterator[tuple[int, int]]:
    """The pid and the port of a new server."""
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(["redis-server", "--bind", LOOPBACK, "--port", str(port), "--save", ""], cwd=bench.folder,
                          stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            next(line for line in server.stdout if "Ready to accept" in line)
            yield server.pid, port
        finally:
            server.terminate()


def attachment(bench: Bench, pid: int) -> list[Word]:
    return bench.recording("--pid", str(pid), "--duration", "200ms")


def longest_wait_ms(bench: Bench, port: int, command: list[Word]) -> float:
    """Of a client that asks without a break while the command runs."""
    longest = 0.0
    with socket.create_connection((LOOPBACK, port)) as client, \
            subprocess.Popen(command, cwd=bench.folder, env=bench.environment) as process:
        while process.poll() is None:
            start = time.perf_counter()
            client.sendall(b"PING\r\n")
            if client.recv(64) != b"+PONG\r\n":
                raise RuntimeError("redis-server gave a wrong reply")
            longest = max(longest, time.perf_counter() - start)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return longest * 1000


def requests_a_second(bench: Bench, port: int) -> float:
    """In pipelines, so that the server's own code counts more than the kernel's."""
    lines = bench.output(["redis-benchmark", "-h", LOOPBACK, "-p", str(port), "--csv", "-t", "set", "-P", "32",
                          "-n", str(bench.sizes.calls // 10)])
    return float(lines.splitlines()[-1].split(",")[1].strip('"'))


def measure(bench: Bench) -> list[Row]:
    install("redis-server", "redis-tools")
    with redis(bench) as (pid, _):
        bench.output(attachment(bench, pid))  # fills the plan cache
    quiet, first, later = [], [], []
    for _ in range(bench.sizes.rounds):
        with redis(bench) as (pid, port):
            quiet.append(longest_wait_ms(bench, port, ["sleep", "0.4"]))
            first.append(longest_wait_ms(bench, port, attachment(bench, pid)))
            later.append(longest_wait_ms(bench, port, attachment(bench, pid)))
    with redis(bench) as (_, untouched), redis(bench) as (pid, detached):
        bench.output(attachment(bench, pid))
        speed = bench.medians({"untouched": lambda: requests_a_second(bench, untouched),
                               "detached": lambda: requests_a_second(bench, detached)})
    return [
        at_most(f"Longest wait of a client of `redis-server`, over {len(first + later)} attachments",
                max(first + later), 20, "ms",
                f"medians: {statistics.median(first):.1f} ms the first time, {statistics.median(later):.1f} ms later, "
                f"{statistics.median(quiet):.1f} ms without Luge"),
        at_least("Its throughput after detaching, against a server that was never attached",
                 speed["detached"] / speed["untouched"], 0.95, "times"),
    ]
