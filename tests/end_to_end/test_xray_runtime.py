"""While XRay's own runtime patches its sleds, its handlers and Luge both see every call."""

import re
from collections import Counter

import pytest

from attaching import ask, attached, target
from c_api import HERE
from running import output_of, tool

ROUND = {"round_of_calls": 1, "empty": 1, "logs": 1, "sends": 1, "tail_calls": 1, "jumps_away": 1, "leaf": 2,
         "xray custom event": 1}


def build_with_xray(folder, source, compiler, *flags):
    output_of([tool(compiler), "-fxray-instrument", *flags, "-c", HERE / "programs" / source, "-o", "app.o"], folder)
    output_of([tool(compiler), "--driver-mode=g++", "-fxray-instrument", "-pthread", *flags, "app.o", "-o", "app"],
              folder)
    return folder / "app"


def own_calls(luge):
    return {row["name"]: row["calls"] for row in luge.rows("--kinds", "function,custom") if row["name"] != "main"}


@pytest.mark.parametrize("way", ["clang-14 -O2", "clang-14 -O0 -fno-pie -no-pie", "clang-19 -Os -fcf-protection",
                                 "clang-19 -O2 -Wl,-z,noseparate-code"])
def test_handlers_and_luge_have_every_call(luge, folder, way):
    app = build_with_xray(folder, "xray_handlers.c", *way.split())
    for env in {}, {"XRAY_OPTIONS": "patch_premain=true"}:
        plain = output_of([app, "steps"], folder, env)
        assert len({line.split(":")[1] for line in plain.splitlines()}) >= 4
        assert luge.record(app, "steps", env=env) == plain
        assert own_calls(luge) == {name: 6 * calls for name, calls in ROUND.items()} and luge.is_whole()
        assert luge.calls_by_path()["main;round_of_calls;tail_calls;leaf"] == 6
    for options in ["--only", "empty"], ["--kinds", "custom"], ["--skip-module", "app"], ["--overhead", "1%"]:
        assert luge.record(*options, app, "steps", env=env) == plain


def test_a_stripped_program(luge, folder):
    app = build_with_xray(folder, "xray_handlers.c", "clang-19", "-O2", "-s")
    assert luge.record(app, "steps") == output_of([app, "steps"], folder)
    assert sorted(own_calls(luge).values()) == sorted(6 * calls for calls in ROUND.values())


@pytest.mark.parametrize("options", [["--only", "left_out"], ["--module", "app"], ["--time", "left_out"]])
def test_a_function_without_sleds_can_be_asked_for(luge, folder, options):
    app = build_with_xray(folder, "xray_handlers.c", "clang-19", "-O2")
    assert luge.record(*options, app, "steps") == output_of([app, "steps"], folder)
    assert luge.calls()["left_out"] == 6


def test_patching_while_a_thread_runs_and_is_demoted(luge, folder):
    app = build_with_xray(folder, "xray_handlers.c", "clang-19", "-O2")
    calls, handled = map(int, luge.record(app, "threads").split())
    assert handled == 100_000
    assert own_calls(luge) == {"tail_calls": calls, "leaf": calls + 100_000}


def test_patches_outlast_an_attachment(luge, folder):
    app = build_with_xray(folder, "xray_handlers.c", "clang-19", "-O2")
    with target([app, "lines"], folder) as process:
        plain = [ask(process) for _ in range(7)]
    with target([app, "lines"], folder) as process:
        with attached(luge, process.pid):
            lines = [ask(process) for _ in range(4)]
        assert lines + [ask(process) for _ in range(3)] == plain
    assert own_calls(luge) == {name: 4 * calls for name, calls in ROUND.items()}


@pytest.mark.parametrize("compiler, reader", [("clang-14", "llvm-xray-14"), ("clang-19", "llvm-xray-19")])
@pytest.mark.parametrize("mode", ["basic", "fdr"])
def test_xrays_log_and_the_trace_agree(luge, folder, compiler, reader, mode):
    app = build_with_xray(folder, "xray_logs.c", compiler, "-O2")
    luge.record(app, mode, "500", env={"XRAY_OPTIONS": "xray_logfile_base=log."})
    [log] = folder.glob("log.*")
    text = output_of([tool(reader), "convert", "-f", "yaml", "--symbolize", "-m", app, log], folder)
    logged = Counter(re.findall(r"function: (\w+),.* kind: function-enter", text))
    assert logged == {"work": 2, "events": 2, "branch": 1000, "leaf": 2000}
    assert own_calls(luge) == {**logged, "xray custom event": 2}
    assert not re.search("__xray|__sanitizer", luge.run("stats", "--limit", "0").out)


def test_the_runtime_is_left_out_of_a_program_without_sleds(luge, folder):
    (folder / "small.c").write_text("int main(void) {}")
    output_of([tool("clang-19"), "-O2", "-fxray-instrument", "small.c", "-o", "small"], folder)
    luge.record("./small")
    assert [name for name in own_calls(luge) if re.search("xray|sanitizer", name)] == []
    assert luge.calls()["main"] == 1


@pytest.mark.parametrize("flags, expected", [
    ("-O2", {"loops", "large", "small", "never_small"}),
    ("-O0", {"loops", "large", "small", "never_small"}),
    ("-O2 -fxray-instruction-threshold=1", {"loops", "large", "small"}),
    ("-O0 -fxray-instruction-threshold=1", {"loops", "large", "small"}),
    ("-O2 -DBY_HAND", {"loops", "large"})])
def test_a_function_without_sleds_is_left_out_only_if_that_was_chosen(luge, folder, flags, expected):
    luge.record(build_with_xray(folder, "xray_choice.c", "clang-19", *flags.split()))
    assert {row["name"] for row in luge.rows("--kinds", "function") if row["module"] == "app"} == {"main", *expected}
