"""Code that is built for hardening, for split stacks, for huge programs or with a section for each block."""

from pathlib import Path

import pytest

from running import output_of, tool

SOURCE = Path(__file__).parent / "programs/code_shapes.cpp"
NO_CET = "-fcf-protection=none"
BUILDS = [
    "g++ -O2 -fsplit-stack -fuse-ld=gold", "g++ -O0 -fsplit-stack -fuse-ld=gold",
    "clang++ -O2 -fbasic-block-sections=all -fuse-ld=lld", "clang++ -O0 -fbasic-block-sections=all -fuse-ld=lld",
    "g++ -O2 -mcmodel=large", "g++ -O2 -mcmodel=large -no-pie -fno-pie", "clang++ -O2 -mcmodel=large",
    f"g++ -O2 -mindirect-branch=thunk -mfunction-return=thunk {NO_CET}", "clang++ -O2 -mretpoline",
    f"g++ -O2 -mindirect-branch=thunk-inline -mfunction-return=thunk-inline {NO_CET}",
]
NAMES = {"main", "pick", "forward", "twice", "leaf", "descend"}


@pytest.mark.parametrize("command", BUILDS)
def test_calls_are_traced_and_nest(luge, folder, command):
    compiler, *flags = command.split()
    output_of([tool(compiler), "-w", *flags, SOURCE, "-o", "p"], folder)
    assert luge.record("--all", "./p") == output_of(["./p"], folder)
    paths = {path: calls for path, calls in luge.calls_by_path().items() if calls and path.split(";")[-1] in NAMES}
    assert paths == {"main": 1, "main;pick": 14, "main;twice": 14, "main;twice;leaf": 28, "main;forward": 14,
                     "main;forward;leaf": 14, "main;descend": 1, "main;descend;descend": 1,
                     "main;descend;descend;descend": 1}
    not_returned = {row["name"] for row in luge.ask("calls")["rows"] if row["ending"] != "returned"}
    assert not_returned & NAMES <= {"forward", "leaf"}

    # Long enough for demotion, and deep enough for further segments of a split stack.
    assert luge.record("./p", "long") == output_of(["./p", "long"], folder)
    rounds = 13 * 300_000 + 1
    assert {name: calls for name, calls in luge.calls().items() if name in NAMES} == {
        "main": 1, "pick": rounds, "twice": rounds, "forward": rounds, "leaf": 3 * rounds, "descend": 8001}
