"""The options of `luge record` that choose modules and functions."""

import pytest

PROGRAM = {"plant_bean", "plant_pea", "water", "dig_long_trench"}
LIBRARY = {"pick_apple"}


@pytest.fixture
def garden(build):
    library = build("orchard.c", "-g", "-shared", "-fPIC", output="liborchard.so")
    return build("garden.c", "-g", library)


@pytest.mark.parametrize("options, expected", [
    ("", PROGRAM | LIBRARY),
    ("--only plant_*", {"plant_bean", "plant_pea"}),
    ("--only water --only pick_?pple", {"water", "pick_apple"}),
    ("--skip p* --skip water", {"dig_long_trench"}),
    ("--only plant_* --skip *pea", {"plant_bean"}),
    ("--module liborchard*", LIBRARY),
    ("--module garden", PROGRAM),
    ("--skip-module liborchard.so", PROGRAM),
    ("--skip-module garden", LIBRARY),
    ("--source */orchard.c", LIBRARY),
    ("--source *garden.c --skip water", PROGRAM - {"water"}),
    ("--min-size 400", {"dig_long_trench"}),
], ids=lambda value: value if isinstance(value, str) else "")
def test_chosen_functions_are_traced(luge, garden, options, expected):
    assert luge.record(*options.split(), "--", garden) == "18\n"
    calls = luge.calls()
    assert {name: calls[name] for name in calls.keys() & (PROGRAM | LIBRARY)} == dict.fromkeys(expected, 3)


def test_c_library_is_traced_only_on_request(luge, garden):
    luge.record(garden)
    assert {row["module"] for row in luge.rows("--kinds", "function")} == {"garden", "liborchard.so"}
    assert luge.record("--module", "libc.so.6", garden) == "18\n"
    assert {row["module"] for row in luge.rows()} == {"libc.so.6"}
    assert luge.row("__libc_start_main")["calls"] == 1


def test_callee_of_a_skipped_function_nests_under_its_caller(luge, build):
    luge.record("--only", "main", "--only", "slow", build("hot.c"), "1")
    assert luge.calls_by_path()["main;slow"] == 100


def test_globs_match_demangled_names(luge, build):
    luge.record("--only", "shop::Basket<int>::*", build("mangled.cpp"))
    assert luge.calls() == {"shop::Basket<int>::add(int)": 1}


def test_a_function_is_traced_without_the_neighbour_that_lends_it_room(luge, build):
    program = build("../cases/only_calls.c", "-O0")
    for name, calls in ("first", 3), ("second", 3), ("both", 1000000):
        assert luge.record("--only", name, program) == "2000003\n"
        assert luge.calls("--kinds", "function") == {name: calls}
