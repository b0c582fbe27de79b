"""Run a hemjax command with its solves on Slurm workers.

    python scripts/slurm.py --jobs 8 --cores 32 --interface ib0 -- train instances/ --out runs/mine

Dask has no authentication, and runs any code that it is sent. Name an interface of the cluster's private network.
"""

import subprocess
import sys
from pathlib import Path

import tyro
from dask_jobqueue import SLURMCluster


def main(
    command: tyro.conf.Positional[tuple[str, ...]],
    interface: str,
    jobs: int = 4,
    cores: int = 16,
    gigabytes_per_core: int = 2,
    walltime: str = "01:00:00",
    queue: str | None = None,
    account: str | None = None,
    logs: Path = Path("slurm-logs"),
    dry_run: bool = False,
) -> None:
    """Start the workers, run the command, and cancel them.

    Args:
        command: train, evaluate, sweep or variability, with its arguments.
        interface: The network interface on which the scheduler and the workers listen.
        jobs: Slurm jobs, each on one node.
        cores: Solves at a time in each job.
        gigabytes_per_core: Memory for each solve.
        walltime: Of each job.
        queue: The Slurm partition.
        account: The Slurm account.
        logs: Where the workers write their output.
        dry_run: Print a job's script, and submit nothing.
    """
    with SLURMCluster(
        cores=cores,
        processes=1,  # Its threads only wait for solver processes.
        memory=f"{cores * gigabytes_per_core}GB",
        walltime=walltime,
        queue=queue,
        account=account,
        interface=interface,
        log_directory=str(logs),
        worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
        scheduler_options={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        if dry_run:
            print(cluster.job_script())
            return
        cluster.scale(jobs=jobs)
        where = ["--scheduler", cluster.scheduler_address, "--workers", str(jobs * cores)]
        status = subprocess.run([sys.executable, "-m", "hemjax", *command, *where]).returncode
    sys.exit(status)


if __name__ == "__main__":
    tyro.cli(main)
