"""What it costs to record the causes of slow calls, and to explain them."""

import json
from collections.abc import Callable, Sequence
from functools import partial

from measuring import ROOT, WORKLOADS, Bench, Word
from report import Row, at_least, at_most


def measure_library_calls(bench: Bench) -> list[Row]:
    rounds = bench.sizes.calls // 4
    bench.output(["gcc", "-O2", "-pthread", ROOT / "bench/programs/library_loop.c", "-o", "library_loop"])

    def loop_ns(tracer: Sequence[Word], what: str) -> float:
        return float(bench.output([*tracer, "./library_loop", what, str(rounds)])) / rounds

    def luge(what: str, *options: str) -> float:
        result = loop_ns(bench.recording(*options), what)
        rows = json.loads(bench.output([bench.luge, "stats", "--format", "json", "trace"]))["rows"]
        timed = sum(row["timed_calls"] for row in rows if row["name"] == what)
        if what in ("malloc", "write") and timed < rounds:
            raise RuntimeError(f"the trace lacks calls of {what}: {rows}")
        return result

    def uftrace() -> float:
        result = loop_ns(["uftrace", "record", "--force", "--no-event", "-d", "peer"], "malloc")
        if (written := bench.bytes_in("peer")) < rounds:
            raise RuntimeError(f"uftrace wrote only {written} bytes")
        bench.remove("peer*")
        return result

    contestants: dict[str, Callable[[], float]] = {
        "uftrace": uftrace, "luge malloc": partial(luge, "malloc", "--library-calls=malloc", "--library-calls=free")}
    for what in "malloc", "mutex", "rwlock", "write":
        contestants[what] = partial(loop_ns, [], what)
        contestants.setdefault(f"luge {what}", partial(luge, what))
    ns = bench.medians(contestants)
    own, peer = (ns["luge malloc"] - ns["malloc"]) / 2, (ns["uftrace"] - ns["malloc"]) / 2

    def by_default(what: str, description: str) -> Row:
        added = ns[f"luge {what}"] - ns[what]
        return Row(f"Time added by default to {description}", f"{added:.1f} ns (to {ns[what]:.1f} ns)")

    return [
        at_least("Time added per library call by uftrace, against `--library-calls`", peer / own, 3, "times",
                 f"{peer:.0f} ns and {own:.1f} ns"),
        by_default("mutex", "locking and unlocking a free mutex"),
        at_most("Time added by default to locking and unlocking a free read-write lock",
                ns["luge rwlock"] - ns["rwlock"], 5, "ns", f"to {ns['rwlock']:.1f} ns"),
        by_default("write", "a `write` of 8 bytes"),
    ]


def measure_why(bench: Bench) -> list[Row]:
    bench.output(["gcc", "-O2", "-pthread", WORKLOADS / "slow_requests.c", "-o", "slow_requests"])
    rows = []
    modes: dict[str, list[str]] = {"by default": [], "with `--all`": ["--all"]}
    for mode, options in modes.items():
        bench.output([*bench.recording(*options), "./slow_requests"])
        seconds = bench.medians({
            "stats": lambda: bench.seconds([bench.luge, "stats", "trace"]),
            "why": lambda: bench.seconds([bench.luge, "why", "handle_request", "trace"]),
        })
        rows.append(at_most(f"Time of `why` against `stats`, `slow_requests` recorded {mode}",
                            seconds["why"] / seconds["stats"], 4, "times",
                            f"{seconds['why']:.3f} s and {seconds['stats']:.3f} s"))
    return rows
