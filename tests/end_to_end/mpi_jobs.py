"""Builds and launches MPI programs with each library, and pairs the messages of a trace."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from unittest import SkipTest

from luge_command import Json, Luge
from running import Environment, Outcome, Word, output_of, run, tool
from toolchains import need_adapter

PROGRAMS = Path(__file__).resolve().parent / "programs/mpi"
STEPS_FLAGS = ["-D_GNU_SOURCE", f"-I{PROGRAMS.parents[3]}/include"]
LIBRARIES = ["openmpi", "mpich"]
# From conda-forge. The last is MPICH's build of the standard ABI.
NEWER_LIBRARIES = ["openmpi-5", "mpich-5", "mpi_abi-5"]

# Shared memory alone, on however few cores, and as whichever user.
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none", "OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader", "OMPI_MCA_btl_vader_single_copy_mechanism": "none", "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_oob_tcp_if_include": "lo", "UCX_TLS": "self,sysv", "HWLOC_COMPONENTS": "-opencl,-cuda,-gl",
    "OMPI_MCA_btl_sm_single_copy_mechanism": "none", "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}


def on_own_loopback(folder: Path) -> list[Word]:
    """The start of a command that has a network to itself, for servers that would listen on every interface."""
    # glibc resolves no address while 127.0.0.1 is the only one.
    command: list[Word] = [tool("unshare"), *([] if os.geteuid() == 0 else ["--map-root-user"]), "--net", "sh", "-ec",
                           f'{tool("ip")} link set lo up; {tool("ip")} address add 127.0.0.2/8 dev lo; exec "$@"', "sh"]
    if run([*command, "true"], folder).status != 0:
        raise SkipTest("this machine allows no network namespaces")
    return command


@dataclass(frozen=True)
class Mpi:
    library: str
    luge: Luge

    def __post_init__(self) -> None:
        need_adapter(self.luge.path, self.library.removesuffix("-5"))

    def prefix(self) -> Path:
        """Of one of the newer libraries."""
        prefix = Path(os.environ.get("LUGE_TEST_MPI", ""), "openmpi" if "openmpi" in self.library else "mpich")
        if not (prefix / "bin/mpiexec").exists():
            raise SkipTest("LUGE_TEST_MPI does not name what scripts/install-test-mpi has installed")
        return prefix

    def build(self, source: Path | str, *flags: str) -> Path:
        binary = self.luge.folder / Path(source).stem
        if self.library in LIBRARIES:
            compiler: list[Word] = [tool(("mpicc." if str(source).endswith(".c") else "mpif90.") + self.library)]
        else:
            compiler = [self.prefix() / ("bin/mpicc_abi" if "abi" in self.library else "bin/mpicc"),
                        f"-Wl,-rpath,{self.prefix()}/lib"]
        output_of([*compiler, "-O2", "-w", PROGRAMS / source, "-o", binary, *flags], self.luge.folder,
                  {"OMPI_CC": "gcc", "MPICH_CC": "gcc"})
        return binary

    def launcher(self, ranks: int) -> list[Word]:
        program: list[Word] = [tool(f"mpiexec.{self.library}")] if self.library in LIBRARIES else [
            *on_own_loopback(self.luge.folder), self.prefix() / "bin/mpiexec"]
        return [*program, *([] if "openmpi" in self.library else ["-localhost", "127.0.0.1"]), "-n", str(ranks)]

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
        sent = {**start["args"], "step": "end", "peer": start["rank"], "request": None}
        assert sent == {**end["args"], "request": None}
        assert start["args"]["peer"] == end["rank"] and start["start_ns"] <= end["start_ns"], (start, end)
    return pairs
