import subprocess
import sys

import jax
import numpy as np
import pytest

from hemjax.models import decide, log_probs, pad, padded_size

FEATURES = np.random.default_rng(0).normal(size=(20, 17)).astype(np.float32)
KEYS = tuple(jax.random.split(jax.random.key(3)))


@pytest.mark.parametrize("options", [{}, {"attention": "dot", "encoder": "set", "sequential": True}])
def test_padding_changes_no_action_probability_or_gradient(network, options):
    net = network(**options)
    features = FEATURES[:, : len(net.params["scaler"]["mean"])]

    @jax.jit
    def everything(features):
        sampled, greedy = (
            decide(net.params, keys, features, 20, architecture=net.architecture) for keys in (KEYS, None)
        )
        total = jax.value_and_grad(lambda p: sum(log_probs(p, features, 20, sampled, architecture=net.architecture)))
        return sampled._replace(order=sampled.order[:20]), greedy._replace(order=greedy.order[:20]), total(net.params)

    exact, padded = everything(features), everything(np.vstack([features, np.full((50, features.shape[1]), 1e6)]))
    assert exact[0].taken > 1
    jax.tree.map(lambda one, other: np.testing.assert_allclose(one, other, rtol=1e-3, atol=1e-4), exact, padded)


@pytest.mark.parametrize(("ratio", "limit", "count"), [(0.0, 20, 0), (0.35, 20, 7), (1.0, 20, 20), (1.0, 4, 4)])
def test_the_count_follows_the_ratio_and_the_limit(network, ratio, limit, count):
    net = network(ratio=ratio, encoder="set")
    act = jax.jit(decide, static_argnames="architecture")
    action = act(net.params, None, pad(FEATURES[:, :13]), 20, architecture=net.architecture, limit=limit)
    assert action.taken == count
    assert len(set(np.asarray(action.order)[:count].tolist()) & set(range(20))) == count


def test_there_are_few_padded_sizes_and_they_waste_little():
    sizes = {size: padded_size(size) for size in range(1, 20_001)}
    assert len(set(sizes.values())) <= 15
    assert all(size <= padded <= max(512, 1.5 * size) for size, padded in sizes.items())


def test_models_and_losses_load_no_solver():
    code = "import sys, hemjax; hemjax.models, hemjax.losses; assert not {'pyscipopt', 'highspy'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
