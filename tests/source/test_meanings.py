"""Adapters are in C, so adapter.h repeats the enumerations of trace/meaning.h. Their numbers must agree."""

import re
from pathlib import Path

import pytest

SRC = Path(__file__).resolve().parents[2] / "src"


def enumerators(path, opening, prefix):
    body = (SRC / path).read_text().split(opening)[1].split("}")[0]
    return [name.replace("_", "").lower() for name in re.findall(rf"^ +{prefix}(\w+),", body, re.MULTILINE)]


@pytest.mark.parametrize("name", ["Meaning", "Collective"])
def test_adapters_and_traces_list_the_same_values_in_the_same_order(name):
    stored = enumerators("trace/meaning.h", f"enum class {name} ", "k")
    assert stored[0] == "none"
    assert enumerators("adapters/adapter.h", f"enum luge_{name.lower()} ", f"LUGE_{name.upper()}_") == stored
