"""Python's functions, on the system's interpreter and on those that LUGE_TEST_PYTHONS lists between colons.

scripts/test lists one that has sys.monitoring.
"""

import json
import os
import shutil
import signal
import sys
import textwrap
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from running import output_of, run, tool
from test_view import viewing

KINDS = ("--kinds", "python,function,library")
SOURCES = Path(__file__).resolve().parents[2] / "src"


@dataclass(frozen=True)
class Python:
    path: str
    minor: int
    headers: Path
    library: Path


@pytest.fixture(scope="module", params=[sys.executable, *os.getenv("LUGE_TEST_PYTHONS", "").split(":")])
def python(request):
    if not request.param:
        pytest.skip("LUGE_TEST_PYTHONS names no other Python; scripts/install-test-python needs micromamba for one")
    minor, headers, folder, library = json.loads(output_of([request.param, "-c", """if True:
        import json, sysconfig
        print(json.dumps([int(sysconfig.get_python_version()[2:]),
                          *sysconfig.get_config_vars("INCLUDEPY", "LIBDIR", "LDVERSION")]))"""], Path("/")))
    return Python(request.param, minor, Path(headers), Path(folder, f"libpython{library}.so"))


@pytest.fixture
def build_for(python, build):
    if not (python.headers / "Python.h").exists():
        pytest.skip("Python's headers are not installed")
    return lambda source, *flags, **options: build(source, f"-I{python.headers}", *flags, **options)


@pytest.fixture
def trace(luge, python):
    """Records a script, which must do what it does untraced, and gives its output."""
    def trace_script(source, *options, status=0):
        (luge.folder / "app.py").write_text(textwrap.dedent(source).lstrip())
        command = [python.path, "-B", "app.py"]
        traced = luge.run("record", "-q", *([] if "--kinds" in options else KINDS), *options, "--", *command)
        assert traced == run(command, luge.folder) and traced.status == status
        assert luge.is_whole() and luge.ask("info")["gaps"] == []
        return traced.out
    return trace_script


def own_calls(luge):
    return {row["name"]: row["calls"] for row in luge.rows("--kinds", "python") if row["module"] == "app.py"}


def paths(luge, *others):
    """Calls by path, with only the script's functions and these in it."""
    wanted = {*own_calls(luge), *others} - {"<module>"}
    counts = Counter()
    for path, calls in luge.calls_by_path().items():
        if path.split(";")[-1] in wanted:
            counts[" > ".join(name for name in path.split(";") if name in wanted)] += calls
    return counts


def assert_nested(luge):
    """A call that outlives its caller would show as a path without calls. The filter hides sampled frames."""
    rows = luge.ask("tree", "--min-duration", "1ns")["rows"]
    assert [row["name"] for row in rows if row["calls"] == 0] == []


def test_offsets_are_those_of_the_headers(build_for, folder):
    assert output_of([build_for("python_layout.c", f"-I{SOURCES}")], folder) == ""


def test_names_files_and_lines(luge, trace):
    trace("""
        import json
        class Größe:
            def __getitem__(self, index):
                return index
        def main():
            for index in range(500):
                first = lambda: Größe()[index]
                second = lambda: json.dumps(first())
                second()
        main()
        exec(compile("def odd(): pass\\nodd()", "\\udcff.py", "exec"), {})
    """)
    rows = {(row["module"], row["name"]): row for row in luge.rows("--kinds", "python")}
    for name, line, calls in [("<module>", 1, 1), ("Größe.__getitem__", 3, 500), ("main", 5, 1),
                              ("main.<locals>.<lambda>:7", 7, 500), ("main.<locals>.<lambda>:8", 8, 500)]:
        row = rows["app.py", name]
        assert (row["file"], row["line"], row["calls"]) == (str(luge.folder / "app.py"), line, calls)
    assert rows["json", "dumps"]["file"].endswith("json/__init__.py")
    assert rows["\\udcff.py", "odd"]["calls"] == 1
    assert "main [python app.py:5]" in luge.run("tree", "--only", "main").out


def test_the_interpreters_functions_must_be_asked_for(luge, python, trace):
    def has_interpreter():
        return luge.calls()["PyEval_EvalCode"] > 0

    script = "def work(): pass\nwork()"
    trace(script)
    assert not has_interpreter() and "the Python interpreter; --module can name it" in luge.run("info").out
    trace(script, "--module", "*python3*", "--only", "PyEval_EvalCode")
    assert paths(luge, "PyEval_EvalCode")["PyEval_EvalCode > work"] == 1
    luge.record("--only", "PyEval_EvalCode", python.path, "app.py")
    assert has_interpreter() and "work" not in luge.calls()


def test_native_calls_io_and_locks_nest(luge, trace, build_for):
    build_for("python_extension.c", "-shared", "-fPIC", output="extension.so")
    trace("""
        import extension, os, threading, time
        def save():
            os.write(1, b"saved")
        def fail():
            raise KeyError
        def wait(lock):
            lock.acquire(timeout=0.01)
        def start():
            extension.apply(save)
            try:
                extension.apply(fail)
            except KeyError:
                extension.in_thread(save)
            with (lock := threading.Lock()):
                thread = threading.Thread(target=wait, args=[lock])
                thread.start()
                thread.join()
        start()
    """)
    found = paths(luge, "native_apply", "native_step", "foreign_thread", "write")
    assert {path: calls for path, calls in found.items() if path.endswith(("write", "fail"))} == {
        "start > native_apply > native_step > save > write": 1,
        "start > native_apply > native_step > fail": 1,
        "foreign_thread > native_step > save > write": 2}
    assert any(call["name"].startswith("sem_") for call in luge.ask("calls", "--under", "wait")["rows"])
    assert_nested(luge)


def test_generators_coroutines_and_exceptions(luge, trace):
    trace("""
        import asyncio
        def leaf(): pass
        def inner():
            try:
                yield leaf()
                yield leaf()
            except KeyError:
                yield leaf()
        def outer():
            yield from inner()
        def drive():
            list(outer())
            generator = outer()
            next(generator)
            generator.throw(KeyError)
            list(generator)
        def sink(depth):
            sink(depth - 1) if depth else 1 / 0
        def rescue():
            try:
                sink(2)
            except ZeroDivisionError:
                leaf()
        async def step():
            await asyncio.sleep(0)
            leaf()
        async def job():
            await step()
        async def both():
            await asyncio.gather(job(), job())
        drive()
        rescue()
        asyncio.run(both())
    """)
    assert paths(luge) == {
        "drive": 1, "drive > outer": 5, "drive > outer > inner": 5, "drive > outer > inner > leaf": 3,
        "drive > inner": 1, "drive > inner > leaf": 1,  # a throw goes straight to the innermost generator
        "rescue": 1, "rescue > sink": 1, "rescue > sink > sink": 1, "rescue > sink > sink > sink": 1,
        "rescue > leaf": 1, "both": 2, "job": 4, "job > step": 4, "job > step > leaf": 2}
    assert_nested(luge)


def test_counts_are_cprofiles_in_the_same_run(luge, trace):
    out = trace("""
        import cProfile, difflib, json, pstats
        with cProfile.Profile() as profile:
            list(difflib.ndiff([f"line {n * n}" for n in range(30)], [f"line {n * 7}" for n in range(30)]))
        print(json.dumps(sorted([line, calls] for (file, line, name), (_, calls, *_)
                                in pstats.Stats(profile).stats.items() if file == difflib.__file__)))
    """)
    counted = {(row["line"], row["calls"]) for row in luge.rows("--kinds", "python") if row["module"] == "difflib"}
    assert len(json.loads(out)) > 10 and set(map(tuple, json.loads(out))) <= counted


def test_the_script_keeps_its_profiler_and_cannot_tell(luge, python, trace):
    out = trace("""
        import profile, sys, threading
        sys.addaudithook(lambda event, _: event.startswith(("sys.set", "sys.monitoring")) and print(event))
        def work(value=None):
            return len(""), sys.getrefcount(value)
        def watch(frame, event, argument):
            if frame.f_code.co_filename == __file__:
                print(event, frame.f_code.co_name, getattr(argument, "__name__", ""))
        def broken(*_):
            raise KeyError
        print(sys.getprofile(), sys.gettrace(), work([]))
        exec("sys.setprofile(watch)")
        work()
        print(sys.getprofile() is watch)
        sys.setprofile(None)
        work()
        try:
            sys.setprofile(broken)
            work()
        except KeyError:
            print(sys.getprofile(), work([]))
        profile.Profile().runcall(work)
        threading.setprofile(watch)
        (thread := threading.Thread(target=work)).start()
        thread.join()
    """)
    assert out.startswith("None None") and out.count("c_return work len") == 2
    # From 3.12 on, the broken profiler hears first of the call that it then prevents.
    assert paths(luge)["work"] == (7 if python.minor == 11 else 6) and "work > work" not in paths(luge)


def test_pdb_steps_and_quits(luge, trace):
    out = trace("""
        import bdb, io, pdb
        def work():
            return 7
        def debugged(commands):
            pdb.Pdb(stdin=io.StringIO(commands), stdout=log, nosigint=True, readrc=False).runcall(work)
        def after(): pass
        log = io.StringIO()
        for commands in ["step\\nretval\\ncontinue\\n", "step\\nquit\\n", "quit\\n"]:
            debugged(commands)
            after()
        print(log.getvalue())
    """)
    assert "--Return--" in out
    assert paths(luge) == {"debugged": 3, "debugged > work": 3, "after": 3}


def test_the_script_may_have_any_tool_of_sys_monitoring(luge, python, trace):
    if python.minor < 12:
        pytest.skip("sys.monitoring came with Python 3.12")
    trace("""
        from sys import monitoring
        def work(): pass
        for tool in [4, 3, 5, 2, 1]:
            monitoring.use_tool_id(tool, "own")
            print(monitoring.get_events(tool), monitoring.register_callback(tool, monitoring.events.PY_START, None))
            work()
    """)
    assert paths(luge) == {"work": 5}
    luge.record(*KINDS, python.path, "-c", "import sys\nfor tool in range(6): sys.monitoring.use_tool_id(tool, 'own')")
    assert "the program uses all tools of sys.monitoring" in luge.run("info").out


def test_recursion_has_the_same_limits(luge, trace):
    trace("""
        import sys, threading
        def down(depth):
            return depth and down(depth - 1)
        def deepest(depth=0):
            try:
                return deepest(depth + 1)
            except RecursionError:
                return depth
        class Nested:
            def __call__(self, depth):
                try:
                    return self(depth + 1)
                except RecursionError:
                    return depth
        print(deepest(), Nested()(0))
        sys.setrecursionlimit(100_000)
        threading.stack_size(128 << 10)
        threading.Thread(target=down, args=[50_000]).start()
    """)
    assert own_calls(luge)["down"] == 50_001


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(luge, trace, method):
    trace(f"""
        import multiprocessing
        def square(value):
            return value * value
        if __name__ == "__main__":
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                print(pool.map(square, range(20)))
                pool.close()  # or it would kill a worker that may still be starting
                pool.join()
    """)
    assert own_calls(luge)["square"] == 20


def test_a_fork_inherits_its_frames(luge, trace):
    trace("""
        import os
        def leaf(): pass
        def divide():
            child = os.fork()
            leaf()
            return child
        if divide():
            os.wait()
        leaf()
    """)
    assert paths(luge) == {"divide": 1, "divide > leaf": 2, "leaf": 2}


def test_shutdown(luge, trace):
    trace("""
        import atexit, threading
        class Late:
            def __del__(self):
                self.leave()
            def leave(self): pass
        def goodbye(): pass
        late = Late()
        atexit.register(goodbye)
        started = threading.Event()
        # It has globals of its own, or it would keep `late` alive.
        threading.Thread(target=eval("lambda: [event.set() for _ in iter(int, 1)]", {"event": started}),
                         daemon=True).start()
        started.wait()
        raise SystemExit(3)
    """, status=3)
    assert paths(luge) == {"Late": 1, "goodbye": 1, "Late.__del__": 1, "Late.__del__ > Late.leave": 1}


def test_the_profile_function_goes_when_the_recording_ends(luge, python):
    if python.minor != 11:
        pytest.skip("only Python 3.11 has Luge's profile function")
    script = """if True:
        import dis, time
        def add(value): return value + 1
        while "BINARY_OP_ADD_INT" not in dis.Bytecode(add, adaptive=True).dis():
            for value in range(100):
                add(value)
            time.sleep(0.01)
        print("specialised")"""
    assert luge.record(*KINDS, "--duration", "500ms", python.path, "-c", script) == "specialised\n"


def test_last_shows_the_frames_of_a_kill(luge, trace):
    trace("""
        import os
        def doomed():
            os.kill(os.getpid(), 9)
        def serve():
            doomed()
        serve()
    """, status=-signal.SIGKILL)
    out = luge.run("last").out
    assert "doomed [python app.py:2]" in out and "serve [python app.py:4]" in out


def test_why_and_diff(luge, trace):
    script = """
        import time
        def refill():
            time.sleep({})
        def handle(number):
            if number % 100 == 99:
                refill()
        for number in range(500):
            handle(number)
    """
    trace(script.format(0.001), "--kinds", "python")
    trace(script.format(0.1), "--kinds", "python")
    out = luge.run("why", "handle", "--over", "90ms").out
    assert "ran refill, which typical calls do not [app.py:2]" in out
    rows = {row["name"]: row for row in luge.ask("diff", "luge.trace.old", "luge.trace", "--kinds", "python")["rows"]}
    assert rows["refill"]["line"] == 2 and rows["refill"]["change_ns"] > 100e6


def test_a_module_tells_functions_of_one_name_apart(luge, trace):
    trace("""
        import json
        def loads(text):
            return json.loads(text) + json.loads(text)
        loads("1")
    """)
    assert "such as 'app.py:loads' and 'json:loads': name one" in luge.run("why", "loads").err
    assert luge.ask("why", "json:loads")["calls"] == 2
    assert luge.calls("--only", "app.py:*") == {"<module>": 1, "loads": 1}
    assert "loads [python json/__init__.py:" in luge.run("stats", "--only", "loads").out


def test_an_embedded_interpreter(luge, python, build_for):
    if not python.library.exists():
        pytest.skip("this Python has no shared library")
    host = build_for("python_host.c", python.library, f"-Wl,-rpath,{python.library.parent}")
    assert luge.record(*KINDS, host) == "hello\n" * 3
    assert luge.calls_by_path()["main;run_script;<module>;embedded"] == (3 if python.minor == 11 else 2)
    assert ("interpreters but a process's first are missing" in luge.run("info").out) == (python.minor > 11)


def test_a_second_libpython_is_left_alone(luge, python, folder):
    if not python.library.exists():
        pytest.skip("this Python has no shared library")
    script = f"""if True:
        import ctypes, os
        other = ctypes.CDLL("{shutil.copy(python.library, folder / "libother.so")}", os.RTLD_DEEPBIND)
        other.Py_InitializeEx(0)
        os._exit(other.PyRun_SimpleString(b"import sys; sys.setprofile(None); print(7, flush=True)"))"""
    if run([python.path, "-c", script], folder).status != 0:
        pytest.skip("this Python cannot run beside a copy of itself, even untraced")
    assert luge.record(*KINDS, python.path, "-c", script) == "7\n"
    assert "interpreters but a process's first are missing" in luge.run("info").out


def test_another_tools_words_in_code_objects_are_left_alone(python, trace):
    request = "_PyEval_RequestCodeExtraIndex" if python.minor == 11 else "PyUnstable_Eval_RequestCodeExtraIndex"
    assert trace(f"""
        import ctypes
        release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(print)
        print(ctypes.pythonapi.{request}(release))
        exec("pass")
    """) == "0\n"


def test_greenlets_have_their_own_stacks(luge, python, trace):
    if run([python.path, "-c", "import greenlet"], luge.folder).status != 0:
        pytest.skip("this Python has no greenlet")
    trace("""
        from greenlet import greenlet
        def leaf(): pass
        def ping():
            for _ in range(3):
                leaf()
                second.switch()
        def pong():
            while True:
                first.switch()
                leaf()
        def play():
            first.switch()
            leaf()
        first, second = greenlet(ping), greenlet(pong)
        play()
    """, "--kinds", "python")
    assert {path: calls for path, calls in paths(luge).items() if path.endswith("leaf")} == {
        "ping > leaf": 3, "pong > leaf": 2, "play > leaf": 1}


def test_the_viewer_has_files_and_lines(luge, trace):
    trace("pass\ndef work(): pass\nwork()")
    with viewing(luge) as server:
        server.indexed()
        [row] = server.ask("stats", match="app.py:work")["rows"]
    assert (row["kind"], row["file"], row["line"]) == ("python", str(luge.folder / "app.py"), 2)


def test_another_version_is_traced_as_native_code(luge, folder):
    copy = shutil.copy(sys.executable, folder / "python-next")
    symbols = output_of([tool("nm"), "-D", "--defined-only", copy], folder).split()
    if "Py_Version" not in symbols:
        pytest.skip("this Python has its interpreter in a library")
    address = int(symbols[symbols.index("Py_Version") - 2], 16)
    segments = [[int(word, 16) for word in line.split()[1:5]]
                for line in output_of([tool("readelf"), "-lW", copy], folder).splitlines() if " LOAD " in line]
    with open(copy, "r+b") as file:
        file.seek(2 + next(offset + address - start for offset, start, _, size in segments if address < start + size))
        file.write(bytes([99]))
    outcome = luge.run("record", *KINDS, "--only", "PyEval_EvalCode", copy, "-c", "print(7)")
    assert outcome.out == "7\n" and "Python functions are missing, since python-next is Python 3.99" in outcome.err
    assert luge.calls()["PyEval_EvalCode"] > 0


def test_threads_have_their_names(luge, trace):
    trace("""
        import threading
        threads = [threading.Thread(target=len, args=[""], name="loader of the ïndex"),
                   threading.Thread(target=lambda: setattr(threading.current_thread(), "name", "renamed"))]
        for thread in threads:
            thread.start()
            thread.join()
    """)
    [process] = luge.ask("info")["processes"]
    assert {thread["name"] for thread in process["threads"]} >= {"loader of the ïndex", "renamed"}


def test_a_task_is_one_span_with_what_it_awaited(luge, trace):
    trace("""
        import asyncio

        async def query(seconds):
            await asyncio.sleep(seconds)

        async def retry():
            await query(0.5)

        async def handle(number):
            await query(0.01)
            if number == 7:
                await retry()

        async def doomed():
            await asyncio.get_running_loop().create_future()

        async def main():
            task = asyncio.create_task(doomed())
            await asyncio.gather(*map(handle, range(10)))
            task.cancel()
            await asyncio.wait([task])

        asyncio.run(main())
    """)
    tasks = luge.ask("calls", "--only", "task handle", "--only", "task doomed")["rows"]
    assert Counter((row["name"], row["ending"]) for row in tasks) == {
        ("task handle", "returned"): 10, ("task doomed", "returned"): 1}
    assert sum(row["duration_ns"] > 0.5e9 for row in tasks) == 2 and all(row["duration_ns"] > 0.01e9 for row in tasks)
    assert luge.calls("--under", "task handle") == {
        "task handle": 10, "await query": 11, "await sleep": 11, "await retry": 1}
    why = luge.ask("why", "handle", "--over", "400ms")
    assert (why["name"], why["calls"], why["slow_calls"]) == ("task handle", 10, 1)
    assert "await retry" in why["rows"][0]["description"]
    assert not [name for name in luge.calls() if name.startswith(("task ", "await "))]
