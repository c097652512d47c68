"""What tracing adds to a small MPI message, and the memory that reading a large job takes."""

import json

from measuring import ROOT, Bench, Word, install
from reading import peak_megabytes
from report import Row, at_most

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

    def one_way_ns(is_traced: bool, figure: int) -> float:
        command = [*launcher, "-n", "2", *(bench.recording() if is_traced else []), "./ping_pong", str(rounds)]
        return float(bench.output(command, SHARED_MEMORY_ONLY).split()[figure])

    rows = []
    for figure, title in enumerate([f"{what}: the mean", "The same while the recorders sleep: the median"]):
        ns = bench.medians({"plain": lambda: one_way_ns(False, figure), "traced": lambda: one_way_ns(True, figure)})
        rows.append(at_most(title, ns["traced"] - ns["plain"], 150, "ns", f"{ns['plain']:.0f} ns untraced"))
    answer = json.loads(bench.output([bench.luge, "ranks", "--format", "json", "trace"]))
    if answer["matched_messages"] < 2 * rounds or answer["unmatched_messages"] != 0:
        raise RuntimeError(f"the trace of the ping-pong lacks messages: {answer}")
    return [*rows, Row("Its trace", f"{bench.bytes_in('trace') / answer['matched_messages']:.1f} bytes a message")]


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
