"""luge.open() in Python, read by pyarrow, pandas, Polars and DuckDB.

LUGE_TEST_ARROW_PYTHON names an interpreter that has them. scripts/test installs one.
"""

import os
import textwrap

import pytest

from running import output_of
from toolchains import built


@pytest.fixture
def script(luge, folder, build):
    package = built(luge.path.parents[1], "python", "lib/python/luge/_arrow.abi3.so").parent
    python = os.getenv("LUGE_TEST_ARROW_PYTHON")
    if not python:
        pytest.skip("LUGE_TEST_ARROW_PYTHON names no Python with pyarrow, pandas, Polars and DuckDB")

    def run_script(steps, source):
        luge.record("--all", build("flight.c"), "quiet", f"steps={steps}", "request=20")
        (folder / "read.py").write_text("import luge\n" + textwrap.dedent(source))
        return output_of([python, "-B", "read.py"], folder, {"PYTHONPATH": str(package.parent)})
    return run_script


def test_each_library_reads_the_calls(script):
    script(1_500_000, """
        import duckdb, json, pandas, polars, pyarrow, pyarrow.parquet
        trace = luge.open()
        expected = {row["name"]: row["timed_calls"] for row in trace.stats() if row["timed_calls"]}
        assert (expected["step"], expected["rare"]) == (1_500_000, 100)

        table = pyarrow.table(trace)
        table.validate(full=True)
        assert table.to_pandas().groupby("name", observed=True).size().to_dict() == expected
        assert dict(polars.DataFrame(trace.calls()).group_by("name").len().rows()) == expected
        calls = trace.calls()
        assert dict(duckdb.sql("SELECT name, count(*) FROM calls GROUP BY 1").fetchall()) == expected
        assert duckdb.sql("SELECT p.name, count(*) FROM calls c JOIN calls p ON p.id = c.parent_id"
                          " WHERE c.name = 'step' GROUP BY 1").fetchall() == [("churn", 1_500_000)]

        [sleep] = pyarrow.table(trace.calls(only="usleep", min_duration="10ms")).to_pylist()
        assert json.loads(sleep["args"])["requested_ns"] == 20_000_000 <= sleep["duration_ns"]
        assert (sleep["kind"], sleep["module"], sleep["ending"]) == ("library", "libc.so.6", "returned")
        assert trace.sql("SELECT start_ns FROM calls WHERE name = 'usleep'") == [{"start_ns": sleep["start_ns"]}]

        duckdb.sql("COPY calls TO 'calls.parquet'")
        assert pyarrow.parquet.read_metadata("calls.parquet").num_rows == table.num_rows
        assert pandas.DataFrame(trace.tree(depth=1))["name"].tolist().count("main") == 1

        for mistake, words in [(lambda: luge.open("nothing"), "nothing"),
                               (lambda: pyarrow.table(trace.calls(only="stpe")), "did you mean 'step'")]:
            try:
                mistake()
                raise AssertionError(words)
            except luge.TraceError as error:
                assert words in str(error)
    """)


def test_memory_stays_flat_and_a_reader_may_stop_early(script):
    script(20_000_000, """
        import os, pyarrow, resource
        trace = luge.open()
        kept = pyarrow.RecordBatchReader.from_stream(trace).read_next_batch().column("name")
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        assert sum(batch.num_rows for batch in pyarrow.RecordBatchReader.from_stream(trace)) > 20_000_000
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 50_000
        kept.validate(full=True)
        assert os.listdir("luge.trace") == [name for name in os.listdir("luge.trace") if name.endswith(".luge")]
    """)
