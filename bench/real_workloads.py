"""The real programs, each with work for a few seconds. A function here sets one up in the scratch folder."""

import os
import random
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from measuring import ROOT, WORKLOADS, Bench, Word, install

LOOPBACK = "127.0.0.1"
NOBODY = 65534


@dataclass(frozen=True)
class Workload:
    command: Sequence[Word]
    products: str = "*.o"  # files that count as output
    varying: bytes = b""  # a pattern for what differs between any two runs
    client: Callable[[], str] = str  # runs untraced beside the program; its result counts as output
    runs_for_fixed_time: bool = False
    launcher: Sequence[Word] = ()  # goes before Luge too
    daemons_client: Callable[[], str] | None = None  # likewise once the command has ended; it stops the daemon


def install_unless_on_path(program: str, package: str) -> None:
    if shutil.which(program) is None:
        install(package)


def free_port() -> str:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return str(probe.getsockname()[1])


def wait_for_server(has_started: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not has_started():
        if time.monotonic() > deadline:
            raise RuntimeError("the server did not start")
        time.sleep(0.01)


def as_ordinary_user(bench: Bench) -> list[Word]:
    """The start of a command that does not run as root, and has the scratch folder for its home."""
    home: list[Word] = ["env", f"HOME={bench.folder}"]
    if os.geteuid() != 0:
        return home
    os.chown(bench.folder, NOBODY, NOBODY)
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *home]


def compiler(bench: Bench) -> Workload:
    install("g++")
    return Workload(["g++", "-std=c++20", "-O1", "-c", WORKLOADS / "templates.cpp"])


def make(bench: Bench) -> Workload:
    install("make", "gcc")
    cases = ROOT / "tests/end_to_end/cases"
    objects = [f"{source.stem}.o" for source in sorted(cases.glob("*.c"))[:40]]
    return Workload(["make", "-s", "-j2", f"VPATH={cases}", "CFLAGS=-O2 -w -Wno-psabi", *objects])


def git(bench: Bench) -> Workload:
    install("git")
    generator = random.Random(1)
    files = [[f"line {generator.random()}\n" for _ in range(1000)] for _ in range(10)]
    history = []
    for commit in range(3000):
        lines = files[commit % len(files)]
        for _ in range(10):
            lines[generator.randrange(len(lines))] = f"changed {generator.random()}\n"
        history.append(f"commit refs/heads/main\ncommitter A <a@example.com> {commit + 10**9} +0000\ndata 0\n"
                       f"M 644 inline file{commit % len(files)}\ndata <<END\n{''.join(lines)}END\n")
    bench.output(["git", "init", "--bare", "history"])
    subprocess.run(["git", "--git-dir=history", "fast-import", "--quiet"], input="".join(history), text=True,
                   cwd=bench.folder, check=True)
    return Workload(["git", "--git-dir=history", "log", "-p", "main"])


def python(bench: Bench) -> Workload:
    install("libpython3.11-testsuite")
    parts = ["re", "json", "heapq", "struct", "exceptions", "generators", "thread"]
    return Workload(["/usr/bin/python3", "-B", "-m", "unittest", "--buffer", *(f"test.test_{part}" for part in parts)],
                    varying=rb"tests in [\d.]+s")


def zstd(bench: Bench) -> Workload:
    install("zstd", "g++")
    return Workload(["zstd", "-T2", "-12", "-c", bench.output(["g++", "-print-prog-name=cc1plus"]).strip()])


def openssl(bench: Bench) -> Workload:
    install("openssl")
    return Workload(["openssl", "speed", "-seconds", "1", "-bytes", "1024", "sha256", "aes-128-cbc", "rsa2048"],
                    varying=rb" *\d[\d.]*", runs_for_fixed_time=True)


def redis(bench: Bench) -> Workload:
    # The package redis-server would start a system service. It only adds this link to a program of redis-tools.
    install("redis-tools")
    (bench.folder / "redis-server").symlink_to("/usr/bin/redis-check-rdb")
    port = free_port()
    address = ["-h", LOOPBACK, "-p", port]

    def ask(*words: str) -> str:
        return bench.output(["timeout", "60", "redis-cli", *address, *words])

    def client() -> str:
        # The server logs this once it holds the port, so no other server is ever spoken to.
        log = bench.folder / "redis.log"
        wait_for_server(lambda: log.exists() and "Ready to accept connections" in log.read_text())
        log.unlink()
        bench.output(["timeout", "300", "redis-benchmark", *address, "-q", "-n", "30000", "-c", "8",
                      "-t", "set,get,incr,lpush,hset"])
        return ask("get", "counter:__rand_int__") + ask("llen", "mylist") + ask("shutdown", "nosave")

    return Workload(["./redis-server", "--bind", LOOPBACK, "--port", port, "--save", "", "--logfile", "redis.log"],
                    client=client)


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError("the daemon did not start or end")
        time.sleep(0.01)


def nginx(bench: Bench) -> Workload:
    if not Path("/usr/sbin/nginx").exists():
        raise RuntimeError("install nginx, which is not done here since its package starts a service")
    temporary = " ".join(f"{kind}_temp_path temp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (bench.folder / "nginx.conf").write_text(f"""worker_processes 2; pid nginx.pid; events {{}}
        http {{ access_log off; {temporary} server {{ listen unix:nginx.socket; return 200 $request_uri; }} }}""")
    pid_file = bench.folder / "nginx.pid"

    def get(number: int) -> str:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(bench.folder / "nginx.socket"))
            connection.sendall(f"GET /{number} HTTP/1.0\r\n\r\n".encode())
            return connection.makefile().read().split("\n")[-1]

    def client() -> str:
        wait_until(lambda: pid_file.exists() and pid_file.read_text().endswith("\n"))
        try:
            return "".join(map(get, range(20_000)))
        finally:
            os.kill(int(pid_file.read_text()), signal.SIGQUIT)
            wait_until(lambda: not pid_file.exists())

    return Workload(["/usr/sbin/nginx", "-p", bench.folder, "-e", "error.log", "-c", "nginx.conf"],
                    daemons_client=client)


def postgresql(bench: Bench) -> Workload:
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=Path()).parent
    if not (programs / "pg_ctl").exists():
        raise RuntimeError("install postgresql, which is not done here since its package starts a service")
    # It refuses to run as root.
    user = ["unshare", "--map-user=65534", "--map-group=65534"] if os.geteuid() == 0 else []
    bench.output([*user, programs / "initdb", "--no-sync", "-U", "luge", "-A", "trust", "data"])
    control: list[Word] = [programs / "pg_ctl", "-s", "-w", "-D", "data"]
    address: list[Word] = ["-h", bench.folder, "-U", "luge", "postgres"]

    def client() -> str:
        try:
            bench.output([programs / "pgbench", "-i", *address])
            bench.output([programs / "pgbench", "-c", "2", "-t", "2000", *address])
            return bench.output([programs / "psql", "-c", "select count(*) from pgbench_history", *address])
        finally:
            bench.output([*user, *control, "stop"])

    options = f"-F -c listen_addresses= -k {bench.folder}"
    return Workload([*control, "-l", "postgresql.log", "-o", options, "start"], daemons_client=client, launcher=user)


def rust(bench: Bench) -> Workload:
    install_unless_on_path("rustc", "rustc")
    bench.output(["rustc", "--edition=2021", "-O", WORKLOADS / "words.rs"])
    return Workload(["./words"])


def fortran(bench: Bench) -> Workload:
    install("gfortran")
    bench.output(["gfortran", "-O2", WORKLOADS / "heat.f90", "-o", "heat"])
    return Workload(["./heat"])


def java(bench: Bench) -> Workload:
    install_unless_on_path("javac", "default-jdk-headless")
    return Workload(["java", WORKLOADS / "Primes.java"])


def ocaml(bench: Bench) -> Workload:
    """The compiler catches its own stack overflow on the second file, and says so."""
    install("ocaml-nox")
    (bench.folder / "sums.ml").write_text("".join(f"let f{n} x = List.map (( + ) {n}) x\n" for n in range(1000)))
    (bench.folder / "deep.ml").write_text(f"let x = {'1::' * 300000}[]\n")
    return Workload(["sh", "-c", "ulimit -s 8192; ocamlopt -c sums.ml && ! ocamlopt -c deep.ml"])


def chromium(bench: Bench) -> Workload:
    install("chromium")
    page = bench.folder / "page.html"
    page.write_text("<p id=sum></p><script>let total = 0; for (let i = 0; i < 1e7; i++) total += i % 7;"
                    "sum.textContent = total</script>")
    # Its log has times and pids, and complains of the missing desktop.
    return Workload(["chromium", "--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run",
                     "--disable-component-update", "--user-data-dir=profile", "--dump-dom", page.as_uri()],
                    varying=rb"(?s)(?<=</html>).*",
                    launcher=[*as_ordinary_user(bench), "unshare", "--map-current-user", "--net"])


def sshd(bench: Bench) -> Workload:
    install("openssh-client", "libwrap0")
    server = Path("/usr/sbin/sshd")
    if not server.exists():
        # Installing the package would start a system service.
        bench.output(["sh", "-c", "apt-get download openssh-server && dpkg -x openssh-server_*.deb package"])
        server = bench.folder / "package/usr/sbin/sshd"
    user, port, pid_file = as_ordinary_user(bench), free_port(), bench.folder / "sshd.pid"
    for key in "host_key", "user_key":
        bench.output([*user, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key])
    (bench.folder / "known_hosts").write_text(f"[{LOOPBACK}]:{port} {(bench.folder / 'host_key.pub').read_text()}")
    (bench.folder / "passwd").write_text(f"guest:*:{os.geteuid() or NOBODY}:{NOBODY}::{bench.folder}:/bin/sh\n")
    (bench.folder / "sshd_config").write_text(
        f"ListenAddress {LOOPBACK}:{port}\nHostKey {bench.folder}/host_key\nPidFile {pid_file}\nStrictModes no\n"
        f"AuthorizedKeysFile {bench.folder}/user_key.pub\nPasswordAuthentication no\nLogLevel ERROR\n")

    def client() -> str:
        # The server writes this once it holds the port, so no other server is ever spoken to.
        wait_for_server(lambda: pid_file.exists() and pid_file.read_text().endswith("\n"))
        answers = [bench.output(["timeout", "60", "ssh", "-F", "none", "-i", "user_key", "-p", port, "-oBatchMode=yes",
                                 "-oUserKnownHostsFile=known_hosts", f"guest@{LOOPBACK}", f"echo login {login}"])
                   for login in range(10)]
        os.kill(int(pid_file.read_text()), signal.SIGTERM)
        return "".join(answers)

    # In a mount namespace, where the user has a shell.
    script = 'mount --bind passwd /etc/passwd && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"'
    return Workload([server, "-D", "-e", "-f", bench.folder / "sshd_config"], client=client,
                    launcher=[*user, "unshare", "--map-current-user", "--keep-caps", "--mount",
                              "sh", "-c", script, "sh"])


PROGRAMS = {
    "g++": compiler, "make": make, "git": git, "python3": python, "zstd": zstd, "openssl": openssl,
    "redis": redis, "rust": rust, "fortran": fortran, "java": java, "ocamlopt": ocaml,
    "chromium": chromium, "sshd": sshd, "nginx": nginx, "postgresql": postgresql,
}
