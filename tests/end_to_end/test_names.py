"""Where functions get their names: each kind of symbol table, and debug files, also after the recording."""

import re
import shutil

import pytest

from running import output_of, tool
from symbols import function_addresses, strip, unnamed


@pytest.fixture
def garden(build):
    return lambda *flags: build("garden.c", "-g", build("orchard.c", "-c", output="orchard.o"), *flags)


def objcopy(program, *arguments):
    output_of([tool("objcopy"), *arguments], program.parent)


def split_off_debug_file(program, debug_file):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    objcopy(program, "--only-keep-debug", program, debug_file)
    strip(program)


def place_by_build_id(program, debug_folder):
    build_id = re.search(r"Build ID: (\w+)", output_of([tool("readelf"), "-n", program], program.parent))[1]
    return debug_folder / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"


def test_stripped_program_has_exported_names_and_addresses(luge, garden):
    program = garden("-rdynamic")
    water = unnamed(program, function_addresses(program)["water"])
    strip(program)
    luge.record(program)
    calls = luge.calls()
    assert (calls["plant_bean"], calls[water], calls["water"]) == (3, 3, 0)


def test_mini_debug_info(luge, folder, garden):
    program = garden()
    split_off_debug_file(program, folder / "symbols")
    objcopy(program, "--strip-debug", "symbols")
    output_of([tool("xz"), "symbols"], folder)
    objcopy(program, "--add-section", ".gnu_debugdata=symbols.xz", program)
    luge.record(program)
    assert luge.calls()["water"] == 3


def test_debug_file_by_build_id(luge, folder, garden):
    program = garden()
    split_off_debug_file(program, place_by_build_id(program, folder / "debug"))
    luge.record("--only", "water", program, env={"LUGE_DEBUG_PATH": f"{folder}/elsewhere:{folder}/debug"})
    assert luge.calls("--kinds", "function") == {"water": 3}


@pytest.mark.parametrize("place", [".", ".debug", "debug"])
def test_debug_file_by_debug_link(luge, folder, garden, place):
    program = garden("-Wl,--build-id=none")
    split_off_debug_file(program, folder / place / "symbols")
    objcopy(program, f"--add-gnu-debuglink={place}/symbols", program)
    luge.record(program, env={"LUGE_DEBUG_PATH": f"{folder}/debug"})
    assert luge.calls()["water"] == 3


def test_debug_file_of_another_build_is_ignored(luge, folder, garden):
    split_off_debug_file(garden("-O0"), folder / "stale")
    program = garden()
    strip(program)
    place = place_by_build_id(program, folder / "debug")
    place.parent.mkdir(parents=True)
    shutil.move(folder / "stale", place)
    env = {"LUGE_DEBUG_PATH": f"{folder}/debug"}
    luge.record(program, env=env)
    names = luge.calls("--kinds", "function", env=env)
    assert names and all(name.startswith("garden+0x") for name in names)


def test_debug_file_installed_after_recording(luge, folder, garden):
    program = garden()
    water = unnamed(program, function_addresses(program)["water"])
    split_off_debug_file(program, place_by_build_id(program, folder / "debug"))
    luge.record(program)
    assert luge.calls()[water] == 3
    calls = luge.calls(env={"LUGE_DEBUG_PATH": f"{folder}/debug"})
    assert (calls["water"], calls[water]) == (3, 0)


def test_names_outlast_the_program(luge, garden):
    program = garden()
    luge.record(program)
    program.unlink()
    assert luge.calls()["water"] == 3


def test_cxx_names_are_demangled(luge, build):
    luge.record(build("mangled.cpp"))
    calls = luge.calls()
    assert calls["shop::Basket<int>::add(int)"] == calls["shop::Basket<char>::add(char)"] == 1
