"""What a thread and a process cost, and whether that stays the same when there are ten times as many."""

from measuring import FULL, ROOT, Bench
from report import Row, at_most

CALLS_OF_EACH = 100
# By the word that bench/programs/crowd.c takes.
CROWDS = {
    "threads": ("short-lived thread", 2000),
    "live": ("live thread", 1000),
    "processes": ("forked process", 1000),
    "programs": ("process that starts a program", 1000),
}


def added_microseconds(bench: Bench, sort: str, count: int) -> float:
    """Of the whole command, so the recorder's work at the end counts too."""
    def traced(members: int) -> float:
        seconds = bench.seconds([*bench.recording(), "./crowd", sort, str(members)])
        calls = sum(row["calls"] for row in bench.functions() if row["name"] == "step")
        if calls != members * CALLS_OF_EACH:
            raise RuntimeError(f"the trace of {members} {sort} has {calls} calls")
        return seconds

    seconds = bench.with_rounds(3).medians({
        "one": lambda: traced(1),
        "traced": lambda: traced(count),
        "untraced": lambda: bench.seconds(["./crowd", sort, str(count)]),
    })
    return (seconds["traced"] - seconds["one"] - seconds["untraced"]) / count * 1e6


def measure(bench: Bench) -> list[Row]:
    bench.output(["gcc", "-O2", "-pthread", ROOT / "bench/programs/crowd.c", "-o", "crowd"])
    rows = []
    for sort, (member, usual) in CROWDS.items():
        count = usual if bench.sizes == FULL else usual // 10
        few, many = added_microseconds(bench, sort, count), added_microseconds(bench, sort, 10 * count)
        rows.append(at_most(f"Time added per {member}, {10 * count:,} against {count:,}", many / few, 1.25, "times",
                            f"{many:.0f} µs and {few:.0f} µs"))
    return rows
