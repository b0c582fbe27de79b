"""Run a hemjax command with its solves on Slurm workers.

    python scripts/slurm.py --jobs 8 --cores 32 --interface ib0 -- train instances/ --out runs/mine

The scheduler, the workers and the command prove themselves to each other by TLS, with a key made for this run.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import tyro
from dask_jobqueue import SLURMCluster
from distributed import Security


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
        logs: Where the workers write their output and read the key. All nodes must see this folder.
        dry_run: Print a job's script, and submit nothing.
    """
    for ending in (signal.SIGTERM, signal.SIGHUP):  # These too must cancel the jobs and remove the key.
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    with (
        temporary_credentials(logs) as security,
        SLURMCluster(
            cores=cores,
            processes=1,  # Its threads only wait for solver processes.
            memory=f"{cores * gigabytes_per_core}GB",
            walltime=walltime,
            queue=queue,
            account=account,
            interface=interface,
            security=security,
            log_directory=str(logs),
            worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
            scheduler_options={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
    ):
        if dry_run:
            print(cluster.job_script())
            return
        cluster.scale(jobs=jobs)
        where = ["--scheduler", cluster.scheduler_address, "--workers", str(jobs * cores)]
        credentials = {
            "DASK_DISTRIBUTED__COMM__TLS__CA_FILE": security.tls_ca_file,
            "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT": security.tls_client_cert,
            "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY": security.tls_client_key,
        }
        done = subprocess.run([sys.executable, "-m", "hemjax", *command, *where], env=os.environ | credentials)
    sys.exit(done.returncode)


@contextmanager
def temporary_credentials(shared: Path) -> Iterator[Security]:
    """A new certificate and key, in files that only the user can read. Job scripts get their paths alone."""
    made = Security.temporary()
    shared.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".tls-", dir=shared) as private:
        folder = shared / Path(private).name  # Job scripts do not quote paths, so keep a relative one relative.
        files = {"cert": folder / "cert.pem", "key": folder / "key.pem"}
        for kind, path in files.items():
            path.touch(mode=0o600)
            path.write_text(getattr(made, f"tls_client_{kind}"))
        roles = ("client", "scheduler", "worker")
        paths = {f"tls_{role}_{kind}": str(path) for role in roles for kind, path in files.items()}
        yield Security(require_encryption=True, tls_ca_file=str(files["cert"]), **paths)


if __name__ == "__main__":
    tyro.cli(main)
