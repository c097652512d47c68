"""The Python modules `roctx` and `rocprofsys` record what scripts tell them."""

import json
from collections import Counter

from linking import PROGRAMS, Linker, events
from running import output_of, run

SCRIPT = PROGRAMS / "drop_ins/marked.py"
PROFILE = [("work", 0), ("sum", 1), ("fib", 2), ("fib", 3), ("fib", 4), ("fib", 4), ("fib", 3), ("leaf", 0),
           ("fail", 1)]


def outline(luge, *arguments):
    return [(row["name"], row["depth"]) for row in events(luge, *arguments)]


def test_roctx(luge, folder):
    command = Linker(luge).python(SCRIPT, "use_roctx")
    assert output_of(command, folder) == luge.record(*command) == "0 1 1 2\n0 -1 1\n"
    rows = [row for row in events(luge) if row["module"] == "roctx"]
    assert [(row["name"], row["depth"]) for row in rows] == [
        ("outer", 0), ("inner", 1), ("fib", 1), ("fib", 2), ("fib", 3), ("fib", 3), ("fib", 2), ("mark", 1),
        ("handover", 0), ("resumed", 0)]
    assert luge.is_whole()


def test_a_profile_has_the_calls_within_it(luge):
    assert luge.record(*Linker(luge).python(SCRIPT, "use_rocprofsys")) == "2\n"
    assert outline(luge) == PROFILE and {row["module"] for row in events(luge)} == {"rocprofsys"}


def test_a_script_that_nothing_records_writes_its_own_trace(luge, folder):
    outcome = run(Linker(luge).python(SCRIPT, "use_rocprofsys"), folder)
    [trace] = folder.glob("rocprofsys-marked-output/*.trace")
    assert (outcome.status, outcome.out) == (0, "2\n") and f"luge tree {trace.relative_to(folder)}" in outcome.err
    assert outline(luge, trace) == PROFILE


def test_calls_are_not_recorded_twice(luge):
    luge.record("--kinds", "python,phase", *Linker(luge).python(SCRIPT, "use_rocprofsys"))
    assert outline(luge) == [("sum", 0)] and luge.calls()["fib"] == 5


def test_a_whole_script_has_the_counts_of_cprofile(luge, folder):
    (folder / "app.py").write_text(
        "import sys\ndef odd(n):\n    yield from range(1, n, 2)\ndef fib(n):\n"
        "    return n if n < 2 else fib(n - 1) + fib(n - 2)\nfor n in odd(int(sys.argv[1])):\n    abs(fib(n))\n"
        "sys.exit(3)\n")
    python = Linker(luge).python
    run(python("-m", "cProfile", "-o", "counts", "app.py", "12"), folder)
    truth = json.loads(output_of(python("-c", "import json, pstats; print(json.dumps({key[2]: value[1] for key, value "
                                              "in pstats.Stats('counts').stats.items()}))"), folder))
    assert luge.run("record", *python("-m", "rocprofsys", "--label", "file", "line", "--trace-c", "-R", "^fib$", "abs",
                                      "--", "app.py", "12")).status == 3
    assert Counter(name for name, _ in outline(luge)) == {
        "[fib][app.py:4]": truth["fib"], "abs": truth["<built-in method builtins.abs>"]}
