"""The server of `luge view`: whom it answers, what it refuses, and which traces it opens."""

import json
import os
import re
import shutil
import signal
import time

import pytest

from linking import PROGRAMS, ROOT, Linker
from luge_command import Luge
from running import PATIENCE_S, output_of, started, tool
from view_server import viewing

NOBODY = 65534
FILE_HEADER_BYTES = 16


@pytest.fixture
def recorded(luge):
    luge.record("--all", *Linker(luge).compile("gcc", PROGRAMS / "viewed.c", "-O2", "-lluge"))


@pytest.fixture
def server(luge, recorded):
    with viewing(luge) as server:
        yield server


def trace_file(luge):
    [path] = (luge.folder / "luge.trace").glob("*.luge")
    return path


def test_only_the_whole_address_on_loopback_is_answered(luge, server):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/", server.address)
    with open("/proc/net/tcp") as table:
        listening = [line.split()[1] for line in table if line.split()[3] == "0A"]
    assert [address for address in listening if address.endswith(f":{server.port:04X}")] == \
        [f"0100007F:{server.port:04X}"]
    with viewing(luge, ending=signal.SIGTERM) as other:
        assert other.root != server.root
    for root in ["/", other.root, server.root[:-2] + "/", "/x" + server.root]:
        for path in ["", "main.js", "api/trace"]:
            assert server.get(root + path)[0] == 403
    assert server.get(server.root)[0] == 200
    assert server.get(server.root[:-1])[0] == 308
    assert server.get(server.root + "../luge.trace")[0] == 404


def test_host_must_be_loopback_but_a_tunnel_may_change_the_port(server):
    for host in ["localhost:1234", "127.0.0.1", "[::1]:80"]:
        assert server.get(server.root + "api/trace", Host=host)[0] == 200
    for host in ["example.invalid", f"example.invalid:{server.port}", "localhost.example.invalid", "127.0.0.1.x", ""]:
        assert server.get(server.root + "api/trace", Host=host)[0] == 403
    assert server.send(f"GET {server.root} HTTP/1.0\r\n\r\n".encode()).startswith(b"HTTP/1.1 403")


def test_malformed_oversized_and_unfinished_requests_are_refused(server):
    start = f"GET {server.root}api/trace HTTP/1.1\r\nHost: localhost\r\n".encode()
    assert server.send(b"\x00\xff nonsense\r\n\r\n").startswith(b"HTTP/1.1 400")
    assert server.send(start + b"Content-Length: 99999999999\r\n\r\n").startswith(b"HTTP/1.1 413")
    assert server.send(start + b"Transfer-Encoding: chunked\r\n\r\n").startswith(b"HTTP/1.1 413")
    for request in [start + b"Filler: x\r\n" * 100_000 + b"\r\n", b"GET /" + b"x" * 1_000_000, start]:
        assert server.send(request)[:10] in (b"", b"HTTP/1.1 4")
    assert server.get(server.root + "api/trace", "DELETE")[0] == 405
    assert server.get(server.root + "api/reload")[0] == 405
    assert server.calls()["serve"] == 300


def test_wrong_parameters_are_named(server):
    for query, words in {
        "viewport?to=1&step=1&rows=t0": "'from' is missing",
        "viewport?from=x&to=1&step=1&rows=t0": "'from' must be a whole number",
        "viewport?from=2&to=1&step=1&rows=t0": "'from' is after 'to'",
        "viewport?from=0&to=1000000000&step=1&rows=t0": "steps wide",
        "viewport?from=0&to=1&step=1&rows=t0:0-999999": "at most 1024 rows",
        "viewport?from=0&to=1&step=1&rows=q": "not the id of a lane",
        "histogram?name=99999999": "'name' must be",
        "stats?sort=colour": "colour",
    }.items():
        status, body = server.get(f"{server.root}api/{query}")
        assert (status, words in json.loads(body)["error"]) == (400, True), body


def test_lanes_arrows_and_statistics(luge, server):
    trace = server.indexed()
    lanes = {(lane["type"], lane["title"]) for lane in trace["lanes"]}
    assert lanes >= {("thread", "viewed"), ("thread", "<b>helper</b>"), ("counter", "served"), ("fiber", "fiber 1")}
    viewport = {"from": 0, "to": trace["duration_ns"], "rows": ",".join(lane["id"] for lane in trace["lanes"])}
    arrows = server.ask("arrows", **viewport)
    assert "job" in [name["label"] for name in arrows["names"]]
    rows = [{key: value for key, value in row.items() if key != "id"} for row in server.ask("stats")["rows"]]
    assert rows == luge.ask("stats")["rows"]


def test_port(luge, server):
    outcome = luge.run("view", "--no-open", "--port", str(server.port))
    assert outcome.status == 1 and "choose another with --port" in outcome.err
    assert luge.run("view", "--port", "70000").status == 2
    assert "no trace at nowhere" in luge.run("view", "nowhere").err


def test_empty_trace(luge, recorded):
    os.truncate(trace_file(luge), FILE_HEADER_BYTES)
    with viewing(luge) as server:
        assert server.indexed()["defects"] != []
        assert (server.picture()["rows"], server.calls()) == ([], {})


def test_damaged_trace(luge, recorded):
    data = bytearray(trace_file(luge).read_bytes())
    data[len(data) // 2] ^= 0xff
    trace_file(luge).write_bytes(data[:-7])
    with viewing(luge) as server:
        server.picture()
        assert server.calls() == {row["name"]: row["calls"] for row in luge.ask("stats")["rows"]}
        assert server.ask("trace")["defects"] != []


def test_growing_trace(luge):
    with started([luge.path, "record", "-q", tool("cat")], luge.folder) as recorder:
        recorder.stdin.write("started\n")
        recorder.stdin.flush()
        assert recorder.stdout.readline() == "started\n"
        with viewing(luge) as server:
            assert server.indexed()["defects"] != []
            recorder.communicate(timeout=PATIENCE_S)
            assert server.ask("status")["changed"]
            trace = server.ask("reload", "POST")
            assert (trace["generation"], trace["changed"], trace["defects"]) == (2, False, [])
            assert server.picture()["rows"] != []


def record_many_calls(luge):
    output_of([tool("gcc"), "-O2", "-pthread", ROOT / "bench/programs/tiny_calls.c", "-o", "tiny"], luge.folder)
    luge.record("--all", "./tiny", "6000000", "1")
    return luge.folder / "luge.trace/view.luge-index"


def picture_and_saved_index(luge, index, old=None):
    with viewing(luge) as server:
        picture = server.picture()
        deadline = time.monotonic() + PATIENCE_S
        while not index.exists() or index.read_bytes() == old:
            assert time.monotonic() < deadline, "no index was saved"
            time.sleep(0.02)
    return picture, index.read_bytes()


def test_index_is_kept_and_a_corrupt_one_is_replaced(luge):
    index = record_many_calls(luge)
    picture, sound = picture_and_saved_index(luge, index)
    assert len(sound) <= trace_file(luge).stat().st_size / 2
    written = index.stat().st_ino
    assert picture_and_saved_index(luge, index) == (picture, sound) and index.stat().st_ino == written
    middle = len(sound) // 2
    for corrupt in [b"", sound[:middle], sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1:]]:
        index.write_bytes(corrupt)
        assert picture_and_saved_index(luge, index, corrupt) == (picture, sound)
    assert luge.is_whole()


def test_read_only_trace(luge):
    index = record_many_calls(luge)
    # Root can write anywhere, and another user may not be able to reach the build folder.
    user = NOBODY if os.geteuid() == 0 else None
    reachable = Luge(shutil.copy(luge.path, luge.folder), luge.folder)
    luge.folder.chmod(0o755)
    trace_file(luge).chmod(0o444)
    index.parent.chmod(0o555)
    with viewing(reachable, user=user) as server:
        assert server.picture()["rows"] != []
        assert server.calls()["tiny"] == 6_000_000
    assert list(index.parent.iterdir()) == [trace_file(luge)]
