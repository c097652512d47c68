"""`luge sql`, against Python's sqlite3 on the export of the same trace."""

import sqlite3
from pathlib import Path

import pytest

from toolchains import need_toolchain

SAMPLES = Path(__file__).resolve().parents[1] / "trace/samples"

# Ids differ between the two, so no query shows them.
QUERIES = [
    "SELECT name, kind, module, pid, tid, depth, start_ns, end_ns, duration_ns, ending, arguments FROM calls",
    "SELECT name, calls, timed_calls, summed_ns, min_ns, max_ns FROM statistics",
    "SELECT c.name, c.start_ns, p.name AS caller, p.start_ns AS since FROM timeline c"
    " JOIN timeline p ON p.id = c.parent_id",
    "SELECT p.name, count(*) AS n FROM calls p CROSS JOIN calls c ON c.parent_id = p.id GROUP BY p.id",
    "SELECT n.name, e.start_ns, e.fiber, e.paused_ns, a.key, quote(a.value) AS value, a.cut_from FROM events e"
    " JOIN names n ON n.id = e.name_id JOIN arguments a ON a.event_id = e.id",
    "SELECT key, count(*) AS n FROM arguments GROUP BY 1",
    "SELECT name, time_ns, quote(value) FROM counters UNION ALL SELECT name, time_ns, step FROM flows",
    "SELECT a.key, c.name FROM annotations a JOIN calls c ON c.id = a.phase_id",
    "SELECT name, start_ns FROM calls WHERE name LIKE 'S%' OR name GLOB '*e' OR name = 'MAIN' COLLATE NOCASE",
    "SELECT name, start_ns FROM calls WHERE name LIKE '%A%' AND duration_ns >= 100.5"
    " AND tid = (SELECT min(tid) FROM tracks)",
    "SELECT name, start_ns FROM calls WHERE name IN ('main', 'step', 'usleep')"
    " AND end_ns <= (SELECT duration_ns FROM trace)"
    " AND start_ns BETWEEN (SELECT avg(start_ns) FROM calls) AND '9e18'",
]


@pytest.fixture(autouse=True)
def sqlite():
    need_toolchain("sqlite")


def compare_with_export(luge, folder, *words):
    assert luge.run("export", "-o", "run.db", "--limit", "0", *words).status == 0
    database = sqlite3.connect(folder / "run.db")
    for query in QUERIES:
        rows = luge.ask("sql", query, *words)["rows"]
        answer = sorted((tuple(row.values()) for row in rows), key=repr)
        assert answer == sorted(database.execute(query), key=repr), query
    return database.execute("SELECT count(*) FROM calls").fetchone()[0]


@pytest.mark.parametrize("sample", sorted(path.name for path in SAMPLES.iterdir()
                                          if path.is_dir() and not path.name.endswith("sums")))
def test_answers_are_those_of_the_export(luge, folder, sample):
    assert compare_with_export(luge, folder, SAMPLES / sample) > 0


def test_calls_that_span_blocks_and_filters(luge, folder, build):
    luge.record("--all", build("flight.c"), "quiet", "steps=2000", "sleep=600", "forks=2", "steps=2000", "request=600")
    assert compare_with_export(luge, folder) > 4000
    assert compare_with_export(luge, folder, "--skip", "churn", "--from", "300ms") > 2000


def test_formats(luge):
    query = ("CREATE VIEW v AS SELECT 1 AS a, '=x\"' AS b, NULL AS a; -- a comment\n"
             "SELECT 1 a, '=x\"' b, NULL a FROM v;\n")
    trace = SAMPLES / "version-2"
    assert luge.ask("sql", "\ufeff" + query, trace)["rows"] == [{"a": 1, "b": '=x"', "a:3": None}]
    assert luge.run("sql", query, trace, "--format", "csv").out == '"a","b","a"\n1,"\'=x""",\n'
    assert luge.run("sql", query, trace).out.splitlines()[1].split() == ["1", '=x"', "NULL"]
    assert "More rows are left out" in luge.run("sql", "SELECT * FROM calls", trace, "-n", "1").out


@pytest.mark.parametrize("query, message", [
    ("SELECT name\nFROM calls WHER x", 'near "x": syntax error, in line 2 at column 17'),
    ("SELECT nmae FROM calls", "no such column: nmae, in line 1 at column 8"),
    ("SELECT * FROM call", "there are calls,"),
    ("SELECT\u00a0name FROM calls", "no-break spaces"), ("SELECT 1 FROM calls WHERE name = \u2018main\u2019", "curly"),
    (" -- nothing", "the query is empty"), ("DELETE FROM events", "may not be modified")])
def test_a_bad_query_is_pointed_at(luge, query, message):
    outcome = luge.run("sql", query, SAMPLES / "version-2")
    assert (outcome.status, outcome.out) == (2, "") and message in outcome.err
