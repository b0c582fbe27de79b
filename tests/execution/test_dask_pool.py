import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import dask
import pytest
from distributed import Client, LocalCluster, Security

import hemjax
from hemjax.execution.dask_pool import DaskPool
from hemjax.execution.pool import LOSSES
from hemjax.execution.runner import open_workers


def local_cluster(workers, **more):
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None, "processes": True}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=workers, threads_per_worker=1, scheduler_kwargs=scheduler, **options, **more)


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def secured():
    with local_cluster(1, security=Security.temporary(), protocol="tls://") as cluster:
        yield cluster


def credentials(authority, certificate, key):
    return dask.config.set(
        {
            "distributed.comm.tls.ca-file": authority,
            "distributed.comm.tls.client.cert": certificate,
            "distributed.comm.tls.client.key": key,
        }
    )


def test_a_file_travels_once_and_needs_no_shared_disk(client, tmp_path):
    def look(copy):
        time.sleep(0.02)
        return copy, copy.stat().st_mtime_ns, copy.read_text()

    path = tmp_path / "model.lp"
    path.write_text("the model")
    with DaskPool(client.scheduler.address) as cluster:
        first = cluster.submit(look, file=path)
        path.unlink()
        copies = {future.result() for future in [first, *(cluster.submit(look, file=path) for _ in range(20))]}
    assert {text for _, _, text in copies} == {"the model"}
    assert len(copies) <= cluster.workers == 2
    assert not any(copy.exists() for copy, _, _ in copies)
    assert not client.list_datasets()


def test_crashes_cost_one_job_and_a_slow_or_cancelled_job_holds_up_no_other(client):
    def my_bug():
        return 1 / 0

    with DaskPool(client.scheduler.address) as cluster:
        slow = cluster.submit(time.sleep, 600)
        assert [future.result(60) for future in [cluster.submit(abs, -n) for n in range(12)]] == list(range(12))
        with pytest.raises(LOSSES):
            cluster.submit(lambda: os.kill(os.getpid(), signal.SIGSEGV)).result(60)
        with pytest.raises(ZeroDivisionError) as raised:
            cluster.submit(my_bug).result(60)
        assert "my_bug" in str(raised.value.__cause__)
        second = cluster.submit(time.sleep, 600)
        time.sleep(0.3)
        assert slow.cancel()
        assert second.cancel()
        assert cluster.submit(abs, -1).result(60) == 1


def test_killing_a_worker_loses_no_result(client, graphs, tmp_path):
    victim, once = next(iter(client.run(os.getpid).values())), tmp_path / "killed"

    def kill_a_worker(cuts, rng):
        if not Path(once).exists():
            Path(once).touch()
            os.kill(victim, signal.SIGKILL)

    policy = hemjax.Policy(rule=kill_a_worker)
    evaluation = hemjax.evaluate(graphs, policy, scheduler=client.scheduler.address, controls=False)
    assert victim not in client.run(os.getpid).values()
    assert [(row.solved, row.wrong) for row in evaluation.rows.values()] == [(24, 0)] * 3
    assert not evaluation.faults


def test_training_on_the_cluster_gives_the_local_weights(client, placements, tmp_path):
    options = {"method": "reorder", "split": "single", "relax": True, "solves": 64, "validate_every": 1}
    remote = hemjax.train(placements, tmp_path / "remote", scheduler=client.scheduler.address, **options)
    assert remote.fingerprint() == hemjax.train(placements, tmp_path / "local", **options).fingerprint()


def test_a_secured_cluster_is_reached_through_dasks_configuration(secured, tmp_path):
    (tmp_path / "model.lp").write_text("the model")
    own = secured.security
    with (
        credentials(own.tls_ca_file, own.tls_client_cert, own.tls_client_key),
        open_workers(None, secured.scheduler_address) as pool,
    ):
        assert pool.submit(Path.read_text, file=tmp_path / "model.lp").result(60) == "the model"


def test_a_secured_cluster_refuses_a_client_without_its_credentials(secured, tmp_path, monkeypatch):
    def remember(self, **options):
        refused.append(self)
        start(self, **options)

    refused, start = [], Client.start
    monkeypatch.setattr(Client, "start", remember)
    address, own, other = secured.scheduler_address, secured.security, Security.temporary()
    with pytest.raises(hemjax.InputError, match=r"needs TLS credentials.*DASK_DISTRIBUTED__COMM__TLS__CA_FILE"):
        open_workers(None, address)
    with pytest.raises(hemjax.InputError, match="a secured one needs tls://"):
        open_workers(None, address.replace("tls://", "tcp://"))
    for wrong in [
        (own.tls_ca_file, other.tls_client_cert, other.tls_client_key),
        (other.tls_ca_file, own.tls_client_cert, own.tls_client_key),
        (own.tls_ca_file, own.tls_client_cert, other.tls_client_key),
        (own.tls_ca_file, own.tls_client_cert, str(tmp_path / "missing.key")),
    ]:
        with credentials(*wrong), pytest.raises(hemjax.InputError, match=r"no TLS connection \(.+\).*CA_FILE"):
            open_workers(None, address)
    assert {one.status for one in refused} == {"closed"}


SBATCH = """#!/bin/sh
cp "$1" job.sh
find slurm-logs/.tls-* -printf '%m\\n' > modes
bash -c "exec $(grep dask_worker job.sh)" > job.log 2>&1 &
echo "Submitted batch job $!"
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Slurm runs on Linux")
def test_the_slurm_launcher_solves_over_tls_and_leaves_no_key(cases, tmp_path):
    for name, script in {"sbatch": SBATCH, "scancel": '#!/bin/sh\nkill "$1"\n'}.items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o700)
    shutil.copy(cases / "01_max_constant_cuts.mps", tmp_path / "model.mps")
    launcher = [sys.executable, Path(__file__).parents[2] / "scripts" / "slurm.py", "--interface", "lo"]
    line = [*launcher, "--jobs", "1", "--cores", "1", "--", "evaluate", ".", "--policy", "general", "--json"]
    environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(line, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["instances"] == 1
    job = (tmp_path / "job.sh").read_text()
    assert ("tls://127.0.0.1" in job, "--tls-key slurm-logs/" in job, "BEGIN" in job) == (True, True, False)
    assert (tmp_path / "modes").read_text().split() == ["700", "600", "600"]
    assert not list((tmp_path / "slurm-logs").iterdir())
