import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from hemjax.data.storage import read_lines, read_tensors
from hemjax.execution.budget import UNLIMITED
from hemjax.learning import devices
from hemjax.learning.imitation import Lesson, fit
from hemjax.models import PointerNetwork
from hemjax.models.padding import longest

SCRIPT = """
import sys, hemjax
from hemjax.learning import devices
if sys.argv[3] == "1":
    devices.is_batched = lambda: True
small = {"width": 8, "attention": "dot", "encoder": "set", "batch_instances": 3, "save_rollouts": True, "quiet": True}
hemjax.train(sys.argv[1], sys.argv[2] + "/cuts", method="hem", reward="bound", solves=24, **small)
"""


def test_sharding_over_simulated_devices_gives_the_one_device_result(graphs, tmp_path):
    for count in ("1", "4"):
        environment = os.environ | {"JAX_NUM_CPU_DEVICES": count, "JAX_PLATFORMS": "cpu"}
        line = [sys.executable, "-c", SCRIPT, graphs, tmp_path / count, count]
        assert subprocess.run(line, env=environment).returncode == 0
    assert any(line.get("devices") == "4 x cpu" for line in read_lines(tmp_path / "4" / "cuts" / "metrics.jsonl"))
    one, four = (np.load(tmp_path / count / "cuts" / "rollouts" / "step-000001.npz") for count in ("1", "4"))
    assert one["taken"].sum() > 0
    for name in ("orders", "features", "rewards"):
        np.testing.assert_array_equal(one[name], four[name])
    one, four = (
        read_tensors(tmp_path / count / "cuts" / "checkpoint.safetensors", "checkpoint")[0] for count in ("1", "4")
    )
    for name in (name for name in one if name.startswith("optimizer")):
        np.testing.assert_allclose(one[name], four[name], rtol=1e-2, atol=1e-4)


def squared_error(architecture, params, example):
    return jnp.mean((example[0] @ params["line"] - example[1]) ** 2)


def noiseless_examples():
    rng = np.random.default_rng(0)
    inputs = [rng.normal(size=(rows, 2)).astype(np.float32) for rows in [3] * 9 + [5] * 4]
    return [(own, own @ np.float32([2, -1])) for own in inputs]


@pytest.mark.parametrize("allowance", [2**30, 200], ids=["on the device", "too large for it"])
def test_batched_fitting_learns_from_examples_of_several_shapes(allowance, monkeypatch):
    monkeypatch.setattr(devices, "is_batched", lambda: True)
    monkeypatch.setattr(devices, "memory_allowance", lambda: allowance)
    lesson, start = Lesson(squared_error, None, (("line", 0.1),), batch=4), {"line": np.zeros(2, np.float32)}
    learned = fit(lesson, start, noiseless_examples(), lambda example: example, 200, UNLIMITED)
    np.testing.assert_allclose(learned["line"], [2, -1], atol=0.01)


@pytest.mark.parametrize(("allowance", "batches"), [(2**30, 2), (1, 13)])
def test_batches_shrink_to_the_memory_and_give_the_same_gradient(allowance, batches, monkeypatch):
    arguments = squared_error, None, {"line": np.ones(2, np.float32)}, noiseless_examples()
    expected, _ = devices.gradient_and_sums(*arguments)
    monkeypatch.setattr(devices, "is_batched", lambda: True)
    monkeypatch.setattr(devices, "memory_allowance", lambda: allowance)
    gradient, sums = devices.gradient_and_sums(*arguments)
    np.testing.assert_allclose(gradient["line"], expected["line"], rtol=1e-5)
    assert len(sums) == batches


def test_a_batch_shares_its_longest_length():
    assert (int(longest(jnp.array(3))), jax.vmap(longest)(jnp.array([3, 7, 5])).tolist()) == (3, [7, 7, 7])


def test_the_pointers_branch_for_accelerators_agrees_with_the_cpus_on_the_papers_network(monkeypatch):
    module, rng = PointerNetwork(13), np.random.default_rng(0)
    items, sizes, counts = rng.normal(size=(2, 96, 13)).astype(np.float32), np.array([96, 40]), np.array([70, 5])
    orders = np.array([rng.permutation(96), np.resize(rng.permutation(40), 96)])
    variables = jax.jit(module.init)(jax.random.key(0), items[0], 96, 1)

    def value_and_gradient():
        def total(variables):
            return jax.vmap(lambda *own: module.apply(variables, *own, method="log_prob"))(
                items, sizes, counts, orders
            ).sum()

        return np.concatenate(
            [np.ravel(leaf) for leaf in jax.tree.leaves(jax.jit(jax.value_and_grad(total))(variables))]
        )

    on_cpu, taken = value_and_gradient(), []
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda *rows, cpu, default: taken.append(1) or default(*rows))
    np.testing.assert_allclose(value_and_gradient(), on_cpu, rtol=1e-3, atol=1e-4)
    assert taken
