"""A one-node Slurm from Debian's packages, which exists only for one command and only on a loopback of its own."""

import os
from pathlib import Path
from unittest import SkipTest

from mpi_jobs import on_own_loopback
from running import Environment, Outcome, run, tool

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
AuthType=auth/none
CredType=cred/none
SlurmUser=root
PluginDir={plugins}
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
TmpFS={folder}
MailProg=/bin/true
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=localhost Default=YES
"""

# The daemons end with the first process of their namespace.
START = """
set -e
hostname localhost
"$SLURM/usr/sbin/slurmctld-wlm" -D >slurmctld.log 2>&1 &
"$SLURM/usr/sbin/slurmd-wlm" -D -N localhost -d "$SLURM/usr/sbin/slurmstepd-wlm" >slurmd.log 2>&1 &
until [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; do kill -0 %1 && kill -0 %2 || exit 99; sleep 0.1; done
"""


def run_on_cluster(script: str, folder: Path, env: Environment) -> Outcome:
    """Runs a shell script that has `srun` and the other commands."""
    root = Path(os.environ.get("LUGE_TEST_SLURM") or "/nonexistent")
    plugins = next(root.glob("usr/lib/*/slurm-wlm"), None)
    if plugins is None:
        raise SkipTest("LUGE_TEST_SLURM does not name Slurm's unpacked packages, as in scripts/test")
    unshare = [*on_own_loopback(folder), tool("unshare"), "--uts", "--pid", "--mount-proc", "--fork", "--kill-child"]
    if os.geteuid() != 0 or run([*unshare, "true"], folder).status != 0:
        raise SkipTest("Slurm's daemons need root, and a namespace for processes")
    for name in "state", "spool":
        (folder / name).mkdir()
    (folder / "slurm.conf").write_text(CONFIGURATION.format(plugins=plugins, folder=folder))
    return run([*unshare, tool("bash"), "-c", START + script], folder, {
        **env, "SLURM": str(root), "SLURM_CONF": str(folder / "slurm.conf"), "LD_LIBRARY_PATH": str(plugins),
        "PATH": f"{root}/usr/bin:/usr/sbin:{os.environ['PATH']}"})
