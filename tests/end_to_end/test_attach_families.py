"""`--pid` with several processes, and with the descendants that they have already."""

import contextlib
import os
import signal
import socket
import subprocess
import urllib.request
from collections import Counter
from pathlib import Path

import pytest

from attaching import ask, attached, changed_files, luges_mappings, require_ptrace, target, wait_until
from running import started, tool

NGINX_CONF = """
daemon off; worker_processes 2; pid nginx.pid; error_log error.log;
events {{}}
http {{
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server {{ listen 127.0.0.1:{port}; location / {{ return 200 "hello"; }} }}
}}
"""


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def is_as_before(pid):
    return changed_files(pid) == set() and luges_mappings(pid) == []


def traced_pids(luge):
    return {process["pid"] for process in luge.ask("info")["processes"]}


@pytest.fixture
def program(build):
    return build("attach/obedient.cpp")


def test_several_pids_go_into_one_trace(luge, program, folder):
    with contextlib.ExitStack() as stack:
        a, b, c = processes = [stack.enter_context(target([program], folder)) for _ in range(3)]
        with attached(luge, a.pid, "--pid", f"{b.pid},{c.pid},{a.pid}"):
            assert ask(a, "calls") == ask(b, "calls") == "ok"
            # The others are still traced after the first has ended.
            a.stdin.close()
            assert a.wait() == 0
            assert ask(c, "calls") == "ok"
        assert is_as_before(b.pid) and is_as_before(c.pid) and ask(b, "calls") == "ok"
    assert luge.calls()["leaf"] == 300_000 and luge.is_whole()
    ends = {process["pid"]: process["end"]["how"] for process in luge.ask("info")["processes"]}
    assert [ends[process.pid] for process in processes] == ["return", "running", "running"]


def test_descendants_are_traced_past_one_that_refuses(luge, build, program, folder):
    (folder / "between.c").write_text("""
        #include <sys/wait.h>
        #include <unistd.h>
        int main(int argc, char** argv) {
            int status = 1;
            if (fork() == 0) execv(argv[1], argv + 1);
            return wait(&status) < 0 || status != 0;
        }""")
    between = build(str(folder / "between.c"), "-static")
    with target(["sh", "-c", f"{between} {program} && true"], folder) as shell:
        [static] = children(shell.pid)
        [grandchild] = children(static)
        command = [luge.path, "record", "--pid", f"{shell.pid},999999999"]
        with started(command, folder, err=subprocess.PIPE) as recorder:
            assert any(f"attached to process {shell.pid} and 1 more" in line for line in recorder.stderr)
            assert ask(shell, "calls") == "ok"
            recorder.send_signal(signal.SIGINT)
            said = recorder.stderr.read()
            assert recorder.wait() == 0
        assert f"cannot attach to process {static}: it is statically linked" in said
        assert "cannot attach to process 999999999: there is no such process" in said
        assert is_as_before(shell.pid) and is_as_before(grandchild)
        shell.stdin.close()
        assert shell.wait() == 0
    assert luge.calls()["leaf"] == 100_000
    assert f"between (process {static}) was not traced" in luge.run("info").out


def test_luge_passes_over_itself(luge, folder):
    require_ptrace()
    script = f"{luge.path} record --pid $$ --duration 1ms 2>&1; echo status $?"
    with started(["sh", "-c", script], folder) as shell:
        said = shell.communicate()[0]
    assert said.endswith("status 0\n") and "warning" not in said and traced_pids(luge) == {shell.pid}


def test_the_workers_of_nginx(luge, folder):
    require_ptrace()
    nginx = tool(os.environ.get("LUGE_TEST_NGINX", "/usr/sbin/nginx"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # As root, its workers would belong to a user who may be unable to read this build.
    (folder / "nginx.conf").write_text(NGINX_CONF.format(port=port) + ("user root;" if os.geteuid() == 0 else ""))

    def fetch():
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/").read()

    with started([nginx, "-p", folder, "-e", "error.log", "-c", "nginx.conf"], folder) as master:
        wait_until(lambda: len(children(master.pid)) == 2 and fetch())
        workers = children(master.pid)
        with attached(luge, master.pid, "--all"):
            assert Counter(fetch() for _ in range(20)) == {b"hello": 20}
        assert fetch() == b"hello" and children(master.pid) == workers
        assert all(is_as_before(pid) for pid in [master.pid, *workers])
        master.terminate()
        assert master.wait() == 0
    assert (folder / "error.log").read_text() == ""
    assert luge.calls()["ngx_http_init_connection"] == 20 and traced_pids(luge) == {master.pid, *workers}
