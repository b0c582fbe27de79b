import gzip
import os
import shutil
import signal
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

import hemjax
from hemjax import InputError, Policy, Result
from hemjax.data.layout import shuffled
from hemjax.execution import runner as runner_module
from hemjax.execution.instances import scan, split
from hemjax.execution.locks import locked
from hemjax.execution.pool import LOSSES, Pool
from hemjax.execution.runner import Runner
from hemjax.learning.rewards import sample_rewards, time_reward
from hemjax.policy.policy import STOCK
from hemjax.solvers.files.reading import open_model


@pytest.fixture(scope="module")
def instance(graph, pool):
    return scan(graph.parent, pool)[0]


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (lambda cuts, rng: os.kill(os.getpid(), signal.SIGSEGV), "crashed"),
        (lambda cuts, rng: time.sleep(999), "hung"),
        (lambda cuts, rng: bytearray(2**60), "ran out of memory"),
    ],
)
def test_a_failing_worker_costs_one_sample_and_names_the_instance(pool, instance, mishap, cause, monkeypatch):
    runner = Runner(pool)
    tickets = [runner.submit(instance, STOCK, seed=0, time_limit=30, root_only=True)]
    with monkeypatch.context() as patch:
        patch.setattr(runner_module, "GRACE_SECONDS", -56 if cause == "hung" else 60)
        tickets.append(runner.submit(instance, Policy(rule=mishap), seed=0, time_limit=30))
    tickets.append(runner.submit(instance, STOCK, seed=1, time_limit=30, root_only=True))
    assert [rollout.result.status == "lost" for rollout in runner.collect(tickets)] == [False, True, False]
    [fault] = runner.faults
    assert instance.name in fault
    assert cause in fault


def test_an_exception_in_a_rule_reaches_the_caller_with_its_traceback(pool, instance):
    def my_broken_rule(cuts, rng):
        return 1 / 0

    runner = Runner(pool)
    with pytest.raises(ZeroDivisionError) as raised:
        runner.collect([runner.submit(instance, Policy(rule=my_broken_rule), seed=0, time_limit=30)])
    assert "my_broken_rule" in str(raised.value.__cause__)


def test_a_false_optimum_is_reported_and_ranks_last_however_fast(pool, instance):
    runner = Runner(pool)
    right = [
        one.result for one in runner.collect([runner.submit(instance, STOCK, seed=n, time_limit=30) for n in (1, 2)])
    ]
    value = right[0].objective - 1
    wrong = runner.checked_result(
        instance, Result("f", "optimal", value, 1e-4, bound=value, maximize=True), Policy.of({"lp/pricing": "s"})
    )
    lost = Result("f", "lost", fault="crashed")
    rewards = sample_rewards([*right, wrong, lost], time_reward, 30)
    assert runner.faults == [f"Wrong answer on {instance.name}: {wrong.fault}; with the settings lp/pricing=s"]
    assert rewards[2] < rewards[:2].min()
    assert np.isnan(rewards[3])


def test_a_messy_folder_gives_each_model_once(pool, graphs, cases, tmp_path, caplog):
    first, second = sorted(graphs.iterdir())[:2]
    (tmp_path / "deep").mkdir()
    shutil.copy(first, tmp_path / "a.mps")
    shutil.copy(second, tmp_path / "deep" / "b.MPS")
    (tmp_path / "copy.mps.gz").write_bytes(gzip.compress(first.read_bytes().replace(b"\n", b"\r\n")))
    hemjax.reorder(first, tmp_path / "shuffled.mps", Policy(arranger=shuffled))
    with open_model(first) as model:
        model.writeProblem(str(tmp_path / "converted.lp"))
    for name in ("04_integer_infeasible.lp", "17_truncated.mps", "README.md"):
        shutil.copy(cases / name, tmp_path)
    names = [instance.name for instance in scan(tmp_path, pool)]
    assert len(names) == 3
    assert {"04_integer_infeasible.lp", "deep/b.MPS"} < set(names)
    assert "17_truncated.mps: the file is cut off" in caplog.text


def test_splits_and_their_seeds_are_disjoint(pool, graphs):
    instances = scan(graphs, pool)
    parts = split(instances, seed=0)
    assert sorted(parts.training + parts.validation + parts.test, key=lambda one: one.name) == instances
    assert min(len(parts.training), len(parts.validation), len(parts.test)) >= 5
    seeds = [[one.seed(use, n) for one in instances for n in range(50)] for use in ("training", "validation", "test")]
    assert max(seeds[0]) < min(seeds[1]) <= max(seeds[1]) < min(seeds[2])


def test_two_runs_cannot_share_a_folder(tmp_path):
    with locked(tmp_path), pytest.raises(InputError, match="another run"), locked(tmp_path):
        pass


def test_cancelling_a_job_ends_it_and_never_the_next_one():
    with Pool(1) as pool:
        endless = pool.submit(time.sleep, 999)
        time.sleep(0.3)
        assert endless.cancel()
        for delay in np.linspace(0.08, 0.12, 20):  # Each job ends at about the moment when its worker would be killed.
            pool.submit(int).result(30)
            cancelled, following = pool.submit(time.sleep, delay), pool.submit(abs, -1)
            time.sleep(0.01)
            cancelled.cancel()
            assert following.result(30) == 1
        left = [pool.submit(time.sleep, 999) for _ in range(2)]
    assert all(future.cancelled() for future in left)


def test_a_killed_worker_leaves_no_temporary_file():
    def die_in_a_temporary_folder():
        tempfile.mkdtemp()
        os.kill(os.getpid(), signal.SIGKILL)

    with Pool(1) as pool:
        scratch = Path(pool.submit(tempfile.gettempdir).result())
        assert isinstance(pool.submit(die_in_a_temporary_folder).exception(), LOSSES)
        assert any(scratch.iterdir())
    assert not scratch.exists()
