import os
import signal
import time
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import hemjax
from hemjax.execution.dask_pool import Cluster
from hemjax.execution.pool import LOSSES


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None, "processes": True}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_file_travels_once_and_needs_no_shared_disk(client, tmp_path):
    def look(copy):
        time.sleep(0.02)
        return copy, copy.stat().st_mtime_ns, copy.read_text()

    path = tmp_path / "model.lp"
    path.write_text("the model")
    with Cluster(client.scheduler.address) as cluster:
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

    with Cluster(client.scheduler.address) as cluster:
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
    assert [(row.solved, row.wrong) for row in evaluation.rows.values()] == [(24, 0), (24, 0)]
    assert not evaluation.faults


def test_training_on_the_cluster_gives_the_local_weights(client, placements, tmp_path):
    options = {"method": "reorder", "split": "single", "relax": True, "solves": 64, "validate_every": 1}
    remote = hemjax.train(placements, tmp_path / "remote", scheduler=client.scheduler.address, **options)
    assert remote.fingerprint() == hemjax.train(placements, tmp_path / "local", **options).fingerprint()
