"""The calls that block or matter, which every recording has, and those of --library-calls."""

import re

import pytest

from running import output_of, run


def library_calls(luge, *filters):
    return [(row["name"], row["args"]) for row in luge.ask("calls", "--kinds", "library", *filters)["rows"]]


def test_files_have_their_paths_sizes_and_errors(luge, build, folder):
    luge.record(build("system_calls.c", "-w"), "files")
    calls = library_calls(luge, "--under", "files")
    fd = calls[0][1]["result"]
    first, second = {"fd": fd, "path": f"{folder}/first.txt"}, {"fd": fd, "path": f"{folder}/second.txt"}
    mapping = calls[6][1].pop("result")
    assert mapping.startswith("0x")
    assert calls == [
        ("open", {"path": "first.txt", "flags": "O_WRONLY|O_CREAT", "result": fd}),
        ("write", {**first, "bytes": 100, "result": 100}),
        ("fsync", {**first, "result": 0}),
        ("close", {"fd": fd, "result": 0}),
        ("open", {"path": "second.txt", "flags": "O_RDWR|O_CREAT", "result": fd}),
        ("pwrite", {**second, "bytes": 7, "offset": 3, "result": 7}),
        ("mmap", {"bytes": 10, **second}),
        ("open", {"path": "first.txt", "flags": "O_RDONLY", "result": fd + 1}),
        ("read", {**first, "bytes": 4096, "result": 100}),
        ("open", {"path": "missing", "flags": "O_RDONLY", "result": -1, "error": "ENOENT"}),
        ("open", {"path": "0x8", "flags": "O_RDONLY", "result": -1, "error": "EFAULT"}),
        ("nanosleep", {"result": -1, "error": "EFAULT"}),
        ("open", {"path": "stream.txt", "flags": "O_WRONLY|O_CREAT|O_TRUNC", "result": fd + 2}),
        ("write", {"fd": fd + 2, "path": f"{folder}/stream.txt", "bytes": 13, "result": 13}),
        ("close", {"fd": fd + 2, "result": 0}),
        ("usleep", {"requested_ns": 1_500_000, "result": 0}),
    ]


def test_a_call_that_the_kernel_supplies_is_reported_as_missing(luge):
    assert "calls of time in libc.so.6 may be missing" in luge.run("record", "--library-calls", "time", "true").err


def test_sockets_have_their_peers(luge, build):
    address = luge.record(build("system_calls.c", "-w"), "sockets").strip()
    calls = dict(library_calls(luge, "--under", "sockets"))
    assert calls["connect"]["peer"] == calls["send"]["peer"] == calls["accept"]["local"] == address
    assert calls["recv"]["peer"].startswith("127.0.0.1:") and calls["recv"]["peer"] != address
    assert (calls["recv"]["bytes"], calls["recv"]["result"]) == (64, 5)
    assert calls["poll"] == {"fds": 1, "timeout_ms": 9000, "result": 1}


def test_a_call_that_outlasts_its_block_keeps_its_result(luge, build):
    luge.record(build("system_calls.c", "-w"), "long")
    [(_, arguments)] = library_calls(luge, "--only", "read")
    assert arguments["path"].startswith("pipe:") and arguments["result"] == 42


def test_calls_from_a_signal_handler_are_all_there(luge, build):
    writes = int(luge.record(build("system_calls.c", "-w"), "interrupted"))
    assert writes > 300_000
    assert luge.calls("--under", "interrupted")["write"] == writes and luge.is_whole()


def test_the_programs_own_seccomp_filter_stops_the_looking_up_of_descriptors(luge, build):
    luge.record(build("system_calls.c", "-w"), "sandboxed")
    assert [sorted(arguments) for name, arguments in library_calls(luge, "--only", "fsync")] == [["fd", "result"]]


def test_descriptors_keep_their_paths_under_a_filter_that_luge_itself_has(luge, build, folder):
    program = build("system_calls.c", "-w")
    assert run([program, "without-perf", luge.path, "record", program, "files"], folder).status == 0
    assert [arguments["path"] for _, arguments in library_calls(luge, "--only", "fsync")] == [f"{folder}/first.txt"]


def test_arguments_are_salvaged(luge, build, folder):
    assert luge.run("record", build("system_calls.c", "-w"), "killed").status == -9
    [(_, arguments)] = library_calls(luge, "--only", "write")
    assert (arguments["path"], arguments["result"]) == (f"{folder}/last.txt", 9)


def test_kinds_can_leave_them_out(luge, build):
    luge.record("--kinds", "function", build("system_calls.c", "-w"), "files")
    assert {row["kind"] for row in luge.rows()} == {"function"}


def test_skip_can_leave_some_out(luge, build, folder):
    luge.record("--skip", "close", "--skip", "open", "--skip", "*sleep", build("system_calls.c", "-w"), "files")
    calls = library_calls(luge, "--under", "files")
    assert {name for name, _ in calls} == {"write", "fsync", "pwrite", "mmap", "read"}
    assert dict(calls)["pwrite"]["path"] == f"{folder}/second.txt"


def test_each_contended_lock_has_its_name_and_holder_and_a_free_one_no_record(luge, build):
    holder = int(luge.record(build("locks.cpp", "-std=c++17")))
    main = luge.ask("info")["processes"][0]["pid"]
    waits = [(name, arguments.get("name"), arguments.get("holder") or arguments.get("thread"))
             for name, arguments in library_calls(luge, "--thread", str(main), "--min-duration", "4ms")
             if not re.search("map|write|unlock|wake", name)]  # these are that long only if they are preempted
    assert waits == [
        ("pthread_mutex_lock", "plain_mutex", holder), ("pthread_mutex_lock", "table+0x20", holder),
        ("pthread_mutex_clocklock", "timed_mutex", holder), ("pthread_mutex_lock", "robust_mutex", holder),
        ("pthread_rwlock_rdlock", "shared_mutex", holder), ("pthread_rwlock_wrlock", "shared_mutex", None),
        ("__lll_lock_wait_private", "stdout", holder), ("pthread_cond_wait", "ready", None),
        ("sem_wait", "tokens", None), ("pthread_barrier_wait", "meeting", None), ("futex wait", None, None),
        ("pthread_join", None, holder)]
    assert not [path for path in luge.calls_by_path()
                if "uncontended;" in path and ("pthread" in path or "sem_" in path)]


@pytest.mark.parametrize("flags", ["-Wl,-z,lazy", "-Wl,-z,now,-z,relro", "-fno-plt", "-no-pie -fno-pie"])
def test_library_calls_are_timed_however_they_are_bound(luge, build, folder, flags):
    program = build("imports.c", "-fno-builtin", "-lm", *flags.split())
    # Among them are IFUNCs (strlen, sin, memcpy) and symbols with several versions (pow, memcpy).
    options = [f"--library-calls={glob}" for glob in ("malloc", "free", "str[dl]*", "sin", "pow", "memcpy")]
    assert luge.record(*options, program) == output_of([program], folder)
    rows = {row["name"]: row for row in luge.rows("--under", "work") if row["kind"] == "library"}
    assert {name: row["calls"] for name, row in rows.items()} == {
        "malloc": 20_000, "free": 20_000, "strlen": 20_000, "sin": 300, "pow": 300, "strdup": 50, "memcpy": 57}
    assert luge.row("malloc")["timed_calls"] == luge.row("malloc")["calls"]
    assert luge.calls_by_path()["main;work;pow"] == 300


def test_every_library_call_at_once(luge, build, folder):
    program = build("imports.c", "-fno-builtin", "-lm")
    assert luge.record("--library-calls", "*", program) == output_of([program], folder)
    assert luge.calls("--under", "work")["malloc"] == 20_000 and luge.calls()["fopen"] == 1 and luge.is_whole()


def test_one_call_is_one_event_when_the_c_library_is_traced_too(luge, build):
    luge.record("--module", "*", "--library-calls", "fsync", build("system_calls.c", "-w"), "files")
    assert luge.row("fsync")["calls"] == 1
    assert library_calls(luge, "--only", "fsync")[0][1]["path"].endswith("first.txt")


def test_bad_input(luge, folder):
    assert "--library-calls 'no_such*' matched nothing" in luge.run("record", "--library-calls", "no_such*", "true").err
    refused = run([luge.path, "record", "--kinds", "function", "--library-calls", "malloc", "true"], folder)
    assert refused.status == 125 and "needs `library`" in refused.err
