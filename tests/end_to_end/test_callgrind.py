"""Call counts in Debian's stripped sqlite3 agree with Valgrind's, function by function.

Callgrind's own call graph misses tail calls between functions without symbols. So the reference is how often
it saw each function's first instruction run.
"""

import re
from collections import Counter
from pathlib import Path

from running import output_of, tool
from symbols import function_addresses

QUERY = """
    create table t(a integer primary key, b text);
    with recursive s(i) as (select 1 union all select i + 1 from s where i < 3000)
        insert into t select i, printf('%08x', i * 2654435761 % 4294967296) from s;
    create index tb on t(b);
    select count(*) from t x join t y on x.b = y.b where x.b like '%a%';
"""
MODULE = "libsqlite3.so.0"


def run_callgrind(command, folder):
    """Gives the library's path, how often each of its instructions ran, and which of them were called."""
    output_of([tool("valgrind"), "--tool=callgrind", "--callgrind-out-file=profile", "--dump-instr=yes",
               "--dump-line=no", "--compress-strings=no", "--compress-pos=no", "--skip-plt=no", *command], folder)
    executions, called = Counter(), set()
    library = current = callee = None
    lines = iter((folder / "profile").read_text().splitlines())
    for line in lines:
        if line.startswith("ob="):
            current = line[3:]
            library = current if MODULE in current else library
        elif line.startswith("cob="):
            callee = line[4:]
        elif line.startswith("calls="):
            if MODULE in (callee or current):
                called.add(int(line.split()[1], 16))
            callee = None
            next(lines)  # what the call cost in all
        elif line.startswith("0x") and MODULE in current:
            address, count = line.split()
            executions[int(address, 16)] += int(count)
    return Path(library), executions, called


def read_code(library, folder):
    """Gives the functions' first addresses, and those among them that their own function jumps back to."""
    frames = output_of([tool("readelf"), "--debug-dump=frames,no-follow-links", library], folder)
    ends = {int(start, 16): int(end, 16) for start, end in re.findall(r"pc=(\w+)\.\.(\w+)", frames)}
    code = output_of([tool("objdump"), "-d", "-j", ".text", "--no-show-raw-insn", library], folder)
    instructions = {int(address, 16) for address in re.findall(r"^ +(\w+):\t", code, re.M)}
    jumps = [(int(at, 16), int(to, 16)) for at, to in re.findall(r"^ +(\w+):\tj\w+ +(\w+) <", code, re.M)]
    return ends.keys() & instructions, {to for at, to in jumps if to <= at < ends.get(to, 0)}


def test_sqlite_call_counts_agree(luge, folder):
    command = [tool("sqlite3"), ":memory:", QUERY]
    library, executions, called = run_callgrind(command, folder)
    functions, loops = read_code(library, folder)
    exported = function_addresses(library, "--dynamic")
    skipped = {int(function["address"], 16) for function in luge.ask("inspect", library)["skipped"]}

    for options in [], ["--all"]:
        assert luge.record(*options, "--", *command) == output_of(command, folder)
        calls = Counter()
        for row in luge.rows():
            if row["module"] == MODULE:
                calls[exported.get(row["name"]) or int(row["name"].removeprefix(MODULE + "+"), 16)] += row["calls"]

        compared = (calls.keys() | called - skipped) & functions
        assert len(compared - set(exported.values())) > 100 and len(compared & set(exported.values())) > 100
        assert {hex(at): calls[at] for at in compared - loops} == {hex(at): executions[at] for at in compared - loops}
        assert all(0 < calls[at] <= executions[at] for at in compared & loops)
