"""Builds and launches MPI programs with each of Debian's libraries, and pairs the messages of a trace."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from luge_command import Json, Luge
from running import Environment, Outcome, Word, output_of, run, tool
from toolchains import need_adapter

PROGRAMS = Path(__file__).resolve().parent / "programs/mpi"
LIBRARIES = ["openmpi", "mpich"]

# Shared memory alone, on however few cores, and as whichever user.
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none", "OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader", "OMPI_MCA_btl_vader_single_copy_mechanism": "none", "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_oob_tcp_if_include": "lo", "UCX_TLS": "self,sysv", "HWLOC_COMPONENTS": "-opencl,-cuda,-gl",
}


@dataclass(frozen=True)
class Mpi:
    library: str
    luge: Luge

    def __post_init__(self) -> None:
        need_adapter(self.luge.path, self.library)

    def build(self, source: Path | str, *flags: str) -> Path:
        compiler = tool(("mpicc." if str(source).endswith(".c") else "mpif90.") + self.library)
        binary = self.luge.folder / Path(source).stem
        output_of([compiler, "-O2", "-w", PROGRAMS / source, "-o", binary, *flags], self.luge.folder)
        return binary

    def launcher(self, ranks: int) -> list[Word]:
        return [tool(f"mpiexec.{self.library}"), *(["-localhost", "127.0.0.1"] if self.library == "mpich" else []),
                "-n", str(ranks)]

    def launch(self, ranks: int, command: Sequence[Word], env: Environment = {}) -> Outcome:
        return run([*self.launcher(ranks), *command], self.luge.folder, {**SETTINGS, **env})

    def record(self, ranks: int, *command: Word) -> str:
        outcome = self.launch(ranks, [self.luge.path, "record", "-q", *command])
        assert outcome.status == 0, outcome
        return outcome.out


def mpi_calls(luge: Luge, *arguments: Word) -> list[Json]:
    """The rows of `luge calls`, each with its rank."""
    ranks = {process["pid"]: process["rank"] for process in luge.ask("info")["processes"]}
    return [{**row, "rank": ranks[row["pid"]]} for row in luge.ask("calls", "--kinds", "mpi", *arguments)["rows"]]


def messages(luge: Luge) -> list[tuple[Json, Json]]:
    """The two ends of each message, which must agree."""
    points = mpi_calls(luge, "--only", "message")
    starts, ends = ([point for point in points if point["args"]["step"] == step] for step in ("start", "end"))
    by_id = {end["args"]["id"]: end for end in ends}
    assert len(starts) == len(ends) == len(by_id)
    pairs = [(start, by_id.pop(start["args"]["id"])) for start in starts]
    for start, end in pairs:
        assert {**start["args"], "step": "end", "peer": start["rank"]} == end["args"]
        assert start["args"]["peer"] == end["rank"] and start["start_ns"] <= end["start_ns"], (start, end)
    return pairs
