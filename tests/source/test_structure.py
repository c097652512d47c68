"""Holds src/ to the tables of folders in docs/architecture.md. The linker misses a header used the wrong way."""

import graphlib
import os
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SRC = ROOT / "src"


def read_rules(page):
    """For each folder, the folders and single headers that it may include, with all that those folders may."""
    rules = {}
    for parent, table in re.findall(r"^\| Folder of `src/([\w/]*)`(.*?)(?:\n\n|\Z)", page, re.MULTILINE | re.DOTALL):
        for folder, allowed in re.findall(r"^\| `(\w+)/` \|.*\|(.*)\|$", table, re.MULTILINE):
            rules[parent + folder] = {parent + name for name in re.findall(r"[\w/.]+", allowed)}
    outer = {folder: set(rules[folder]) for folder in rules}
    for folder in rules:
        rules[folder] |= outer.get(os.path.dirname(folder), set())
    for folder in graphlib.TopologicalSorter(rules).static_order():
        for used in list(rules.get(folder, ())):
            rules[folder] |= rules.get(used, set())
    return rules


def folder_of(path, rules):
    """The innermost one that has a row."""
    return next(str(folder) for folder in path.parents if str(folder) in rules)


def sources(src):
    return sorted(path for path in src.rglob("*") if path.suffix in (".c", ".cpp", ".h", ".S"))


def wrong_includes(src, rules):
    wrong = []
    for path in sources(src):
        own = folder_of(path.relative_to(src), rules)
        for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.MULTILINE):
            found = next((place / name for place in (path.parent, src) if (place / name).is_file()), None)
            header = Path(os.path.relpath(found, src)) if found else None
            if header and not {header.parts[0], folder_of(header, rules), str(header)} & {own, *rules[own]}:
                wrong.append(f"{path.relative_to(src)} includes {header}")
    return wrong


@pytest.fixture
def rules():
    return read_rules((ROOT / "docs/architecture.md").read_text())


def test_the_table_has_every_folder(rules):
    assert set(rules) == {str(path.relative_to(SRC)) for path in [*SRC.glob("*/"), *SRC.glob("recorder/*/")]}


def test_every_file_of_the_recorder_is_in_one_of_its_folders():
    assert [path for path in sources(SRC) if path.parent == SRC / "recorder"] == []


def test_includes_point_one_way(rules):
    assert wrong_includes(SRC, rules) == []


def test_every_file_opens_by_saying_what_it_is():
    """A source file may leave that to its header."""
    def is_described(path):
        return path.is_file() and path.read_text().startswith(("//", "/*"))
    assert [path for path in sources(SRC) if not is_described(path) and not is_described(path.with_suffix(".h"))] == []


@pytest.mark.parametrize("source, included, is_allowed", [
    ("analysis/a.cpp", '"support/b.h"', True),
    ("runtime/a.cpp", '"adapters/adapter.h"', True),
    ("runtime/a.cpp", '"adapters/table.h"', False),
    ("runtime/a.cpp", '"support/b.h"', False),
    ("trace/a.h", '"analysis/b.h"', False),
    ("trace/a.h", "<analysis/b.h>", False),
    ("trace/a.h", '"../analysis/b.h"', False),
    ("cli/a.cpp", '"runtime/b.h"', False),
    ("cli/a.cpp", '"recorder/attach/b.h"', True),
    ("recorder/cost/a.cpp", '"recorder/base/b.h"', True),
    ("recorder/cost/a.cpp", '"trace/b.h"', True),
    ("recorder/drain/a.cpp", '"recorder/cost/b.h"', False),
    ("recorder/ptrace/x86_64/a.cpp", '"recorder/attach/b.h"', False),
    ("reading/a.cpp", '"recorder/drain/b.h"', True),
    ("reading/a.cpp", '"recorder/session/b.h"', False),
])
def test_a_wrong_include_is_found(rules, tmp_path, source, included, is_allowed):
    for name in (source, included[1:-1].removeprefix("../")):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(f"#include {included}\n" if name == source else "")
    assert len(wrong_includes(tmp_path, rules)) == (0 if is_allowed else 1)


def test_a_table_with_a_cycle_is_refused():
    with pytest.raises(graphlib.CycleError):
        read_rules("| Folder of `src/` | Job | May include |\n| `a/` | One | b |\n| `b/` | Two | a |\n")
