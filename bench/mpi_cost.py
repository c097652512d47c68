"""What tracing adds to a small MPI message, and the memory that reading a large job takes."""

import json
import statistics

from measuring import ROOT, Bench, Word, install
from reading import peak_megabytes
from report import Row, at_most
from whole_commands import interval, run

LAUNCHERS: dict[str, tuple[str, list[Word]]] = {
    "openmpi": ("Open MPI", ["mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "core"]),
    "mpich": ("MPICH", ["mpiexec.mpich", "-localhost", "127.0.0.1", "-bind-to", "core"]),
}
SHARED_MEMORY_ONLY = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_plm": "isolated",
                      "OMPI_MCA_oob_tcp_if_include": "lo", "UCX_TLS": "self,sysv"}
RANKS = 4096


def ping_pong(bench: Bench, library: str) -> list[Row]:
    """Each rank is bound to a core, which its recorder shares. So the mean includes all of the recorder's work."""
    name, launcher = LAUNCHERS[library]
    what = f"Added to the one-way time of an 8-byte ping-pong, {name}"
    if not (bench.luge.parents[1] / f"lib/luge/libluge-{library}.so").exists():
        return [Row(what, "not built")]
    rounds = bench.sizes.calls // 50
    bench.output([f"mpicc.{library}", "-O2", ROOT / "bench/programs/ping_pong.c", "-o", "ping_pong"])

    def one_way_ns(is_traced: bool, count: int = rounds) -> list[float]:
        command = [*launcher, "-n", "2", *(bench.recording() if is_traced else []), "./ping_pong", str(count)]
        return [float(figure) for figure in bench.output(command, SHARED_MEMORY_ONLY).split()]

    one_way_ns(True)  # fills the plan cache
    pairs = [(one_way_ns(False), one_way_ns(True)) for _ in range(bench.sizes.pairs)]
    rows = []
    for figure, (title, target) in enumerate([(f"{what}: the mean", 300),
                                              ("The same while the recorders sleep: the median", 120)]):
        added = [traced[figure] - plain[figure] for plain, traced in pairs]
        untraced = statistics.median(plain[figure] for plain, _ in pairs)
        rows.append(at_most(title, statistics.median(added), target, "ns",
                            "{:.0f} to {:.0f}; {:.0f} ns untraced".format(*interval(added), untraced)))
    one_way_ns(True, 5 * rounds)
    answer = json.loads(bench.output([bench.luge, "ranks", "--format", "json", "trace"]))
    if answer["matched_messages"] < 10 * rounds or answer["unmatched_messages"] != 0:
        raise RuntimeError(f"the trace of the ping-pong lacks messages: {answer}")
    messages = answer["matched_messages"]
    cpu_s = bench.with_rounds(3).medians({"ranks": lambda: run(bench, [bench.luge, "ranks", "trace"]).cpu_s})["ranks"]
    return [*rows, Row("Its trace", f"{bench.bytes_in('trace') / messages:.1f} bytes a message"),
            at_most(f"CPU time of `ranks`, {messages:,} messages", cpu_s, 5, "s")]


def measure_messages(bench: Bench) -> list[Row]:
    install("openmpi-bin", "mpich")
    return [row for library in LAUNCHERS for row in ping_pong(bench, library)]


def measure_many_ranks(bench: Bench) -> list[Row]:
    writer = bench.luge.parents[1] / "tests/write_ranks_trace"
    if not writer.exists():
        return [Row(f"Peak memory on {RANKS:,} ranks", "not built: scripts/test builds the trace's writer")]
    steps = bench.sizes.calls // 100_000
    bench.output([writer, "trace", str(RANKS), str(steps)])
    rows = []
    for command in "stats", "ranks":
        bench.remove("trace/*.luge-index")  # so each has to align the clocks
        limited: list[Word] = ["prlimit", "--nofile=256", bench.luge, command, "trace"]
        rows.append(at_most(f"Peak memory of `{command}`, {RANKS:,} ranks on 64 hosts, {RANKS * steps:,} messages",
                            peak_megabytes(bench, limited), 1000, "MB",
                            f"{bench.seconds(limited):.1f} s once the clocks are aligned"))
    return rows
