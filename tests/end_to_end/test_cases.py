"""Every behaviour case does under Luge what it does alone, and its trace has the right calls and nesting."""

import re
import zlib
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from behaviour_case import all_cases
from builds import BUILDS, COMMON_BUILDS
from running import run
from symbols import strip

MODES = {"default": [], "all": ["--all"]}
PRINTED_COUNT = re.compile(r"^calls: (\w+=\d+)\n", re.M)


def quick_selection(case):
    """Both compilers, the case's special builds and one of the rest, with the modes taking turns."""
    turn = zlib.crc32(case.name.encode())
    rest = [build for build in case.builds() if build in COMMON_BUILDS and build not in ("gcc", "clang")]
    chosen = [build for build in case.builds() if build not in rest or build == rest[turn // 2 % len(rest)]]
    return [(build, list(MODES)[(turn + i) % len(MODES)]) for i, build in enumerate(chosen)]


def whole_matrix(case):
    return [(build, mode) for build in case.builds() for mode in MODES]


def pytest_generate_tests(metafunc):
    select = whole_matrix if metafunc.config.getoption("long") else quick_selection
    metafunc.parametrize("case, build_name, mode", [
        pytest.param(case, build, mode, id=f"{case.name}-{build}-{mode}")
        for case in all_cases() for build, mode in select(case)
    ])


def counts(words):
    return {name: int(count) for name, count in (word.rsplit("=", 1) for word in words)}


def renamed(calls, names):
    """Puts back the names that were stripped, and drops the start-up frames above main."""
    result = Counter()
    for path, count in calls.items():
        path = ";".join(names.get(frame, frame) for frame in path.split(";"))
        result[re.sub(r"^.*;main(?=;|$)", "main", path)] += count
    return result


def run_untraced(case, build, program, env):
    plain = run([program], program.parent, env)
    shell_status = plain.status if plain.status >= 0 else 128 - plain.status
    if shell_status != int(*case["exit"] or [0]):
        if "-fsanitize" in build.flags:
            pytest.skip(f"the sanitizer does not work on this machine: {plain.err[:200]}")
        pytest.fail(f"the case is broken without Luge: {plain}")
    return plain


def excused(luge, case, program):
    if not case["may-skip"]:
        return set()
    skipped = luge.ask("inspect", program)["skipped"]
    return {function["name"] for function in skipped if function["reason"]} & set(case["may-skip"])


def test_case(luge, folder, case, build_name, mode):
    if missing := set(case["needs"]) - set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip(f"the processor lacks {', '.join(missing)}")
    build = BUILDS[build_name]
    program = case.compile(build, folder)
    names = strip(program) if build.strip else {}
    env = case.environment(build, folder)

    plain = run_untraced(case, build, program, env)
    traced = luge.run("record", "-q", *MODES[mode], *build.record, *case["record"], "--", program, env=env)
    assert (traced.status, traced.out) == (plain.status, plain.out), traced.err
    assert PRINTED_COUNT.sub("", traced.err) == PRINTED_COUNT.sub("", plain.err)
    assert luge.is_whole(), luge.run("info").out

    expected = counts(case["calls"] + PRINTED_COUNT.findall(traced.err))
    for name in excused(luge, case, program):
        del expected[name]
    calls = renamed(luge.calls(), names)
    assert expected and {name: calls[name] for name in expected} == expected

    if expected := counts(case["paths"] + (case["paths-all"] if mode == "all" else [])):
        paths = renamed(luge.calls_by_path(), names)
        seen = {wanted: sum(n for path, n in paths.items() if fnmatchcase(path, wanted)) for wanted in expected}
        assert seen == expected, "\n".join(f"{path[-200:]} {n}" for path, n in sorted(paths.items())[-60:])
