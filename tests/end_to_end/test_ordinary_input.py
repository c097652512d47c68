"""Quantities and choices as people type them, and files as other systems save them."""

import pytest

from linking import ROOT
from running import output_of
from toolchains import need_toolchain

SAMPLE = ROOT / "tests/trace/samples/version-2"


@pytest.mark.parametrize("typed, plain", [
    (["stats", "--format", "JSON", "--sort", "Calls"], ["stats", "--format", "json", "--sort", "calls"]),
    (["calls", "-n", "1k", "--to", "1sec", "--kinds", "Function"],
     ["calls", "-n", "1000", "--to", "1s", "--kinds", "function"]),
    (["export", "--format", "Folded", "--value", "CALLS"], ["export", "--format", "folded", "--value", "calls"]),
    (["diff", SAMPLE, "--fail-over", "5 %"], ["diff", SAMPLE, "--fail-over", "5"]),
])
def test_reading_options(luge, folder, typed, plain):
    assert output_of([luge.path, *typed, SAMPLE], folder) == output_of([luge.path, *plain, SAMPLE], folder)


@pytest.mark.parametrize("options", [
    ["--last", "10mb", "--sample", "1k", "--min-size", "1kb"], ["--last", "1sec", "--sample", "OFF"],
    ["--overhead", "5 %", "--duration", "2 Minutes", "--depth", "1K"],
])
def test_recording_options(luge, options):
    assert luge.record(*options, "echo", "ran") == "ran\n"


@pytest.mark.parametrize("start, line_end, end", [
    (b"", b"\r\n", b"\r\n"), (b"\xef\xbb\xbf", b"\n", b"\n"), (b"", b"\r", b"\r"), (b"", b"\n", b""),
    (b"", b" \t\n", b" "), (b"\n", b"\n\n  ", b"\n\n"),
])
def test_otf_as_other_systems_save_it(luge, folder, start, line_end, end):
    need_toolchain("otf")
    output_of([luge.path, "export", SAMPLE, "-o", "run.otf"], folder)
    output_of([luge.path, "import", "run.otf", "-o", "plain"], folder)
    for file in folder.glob("run.*"):
        file.write_bytes(start + file.read_bytes().removesuffix(b"\n").replace(b"\n", line_end) + end)
    outcome = luge.run("import", "run.otf")
    assert outcome.status == 0 and "warning" not in outcome.err, outcome.err
    assert luge.ask("calls") == luge.ask("calls", "plain")

    (folder / "run.1.events").unlink()
    assert "warning: run.1.events is missing" in luge.run("import", "run.otf").err
