"""`srun` on a real Slurm."""

import pytest

from mpi_jobs import SETTINGS, Mpi, messages
from slurm_cluster import run_on_cluster


@pytest.mark.parametrize("library, interface", [("mpich", "pmi2"), ("openmpi", "pmix")])
def test_the_ranks_of_a_step_make_one_trace(luge, folder, library, interface):
    program = Mpi(library, luge).build("messages.c")
    launch = f"srun --mpi={interface} {luge.path} record -q {program}"
    settings = {name: value for name, value in SETTINGS.items() if name != "OMPI_MCA_plm"}
    outcome = run_on_cluster(f"salloc --quiet -n3 sh -ec '{launch}; SLURM_NTASKS=2 {launch}'", folder, settings)
    assert (outcome.status, outcome.out) == (0, "15\n10\n"), outcome
    assert luge.is_whole() and len(messages(luge)) == 10
    for trace, ranks in ("luge.trace", [0, 1]), ("luge.trace.old", [0, 1, 2]):
        assert [row["rank"] for row in luge.ask("ranks", trace)["rows"]] == ranks
