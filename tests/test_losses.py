from itertools import pairwise, permutations

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree

from hemjax.losses import Sample, hierarchical_advantages, hierarchical_loss, leave_one_out, ppo_loss
from hemjax.models import Action, decide, log_probs, pad

SIZE = 3
FEATURES = 2 * np.random.default_rng(0).normal(size=(SIZE, 13)).astype(np.float32)


def reward(count, order):
    return 5 + jnp.sum(jnp.array([2.0, -1.0, 0.5])[order] * jnp.array([1.0, -0.7, 0.0]) * (jnp.arange(SIZE) < count))


def expected_reward(params, architecture):
    """Every ordered subset, with z integrated numerically over the stretch that gives its length."""
    edges = [-9, *np.arctanh(2 * np.arange(1, SIZE) / SIZE - 1), 9]
    nodes, weights = np.polynomial.legendre.leggauss(40)
    rows = [
        (
            np.float32((low + high + node * (high - low)) / 2),
            count,
            pad(np.array(order, int), SIZE),
            weight * (high - low) / 2,
        )
        for count, (low, high) in enumerate(pairwise(edges))
        for order in permutations(range(SIZE), count)
        for node, weight in zip(nodes, weights, strict=True)
    ]

    def term(z, count, order, weight):
        chances = log_probs(params, FEATURES, SIZE, Action(z, count, order, False), architecture=architecture)
        return weight * jnp.exp(sum(chances)) * reward(count, order)

    return jax.vmap(term)(*map(jnp.array, zip(*rows, strict=True))).sum()


@pytest.mark.parametrize(("ratios", "orders"), [(2, 2), (4, 1)])
def test_both_levels_estimates_match_exact_enumeration(network, ratios, orders):
    net = network(width=4, attention="dot", encoder="set")
    architecture = net.architecture

    def group_loss(params, key):
        upper, lower = jax.random.split(key)
        keys = jnp.repeat(jax.random.split(upper, ratios), orders), jax.random.split(lower, ratios * orders)
        actions = jax.vmap(lambda keys: decide(net.params, keys, FEATURES, SIZE, architecture=architecture))(keys)
        advantages = hierarchical_advantages(jax.vmap(reward)(actions.taken, actions.order).reshape(ratios, orders))
        chances = jax.vmap(lambda action: log_probs(params, FEATURES, SIZE, action, architecture=architecture))(actions)
        return jax.vmap(hierarchical_loss)(chances, jax.tree.map(jnp.ravel, advantages)).mean()

    keys = jax.random.split(jax.random.key(0), 250_000)
    estimate = jax.jit(jax.grad(lambda params: -jax.vmap(group_loss, (None, 0))(params, keys).mean()))(net.params)
    exact = jax.jit(jax.grad(expected_reward), static_argnums=1)(net.params, architecture)
    for level in ("upper", "lower"):
        estimated, true = ravel_pytree(estimate[level])[0], ravel_pytree(exact[level])[0]
        assert np.linalg.norm(true) > 0.05
        assert np.linalg.norm(estimated - true) < 0.05 * np.linalg.norm(true)


def test_baselines_worked_out_on_paper():
    np.testing.assert_allclose(leave_one_out(jnp.array([1.0, 2.0, jnp.nan, 6.0])), [-3, -1.5, 0, 4.5])
    upper, lower = hierarchical_advantages(jnp.array([[1.0, 3.0], [10.0, jnp.nan]]))
    np.testing.assert_allclose(upper, [[-9, -7], [8, 0]])
    np.testing.assert_allclose(lower, [[-2, 2], [0, 0]])


@pytest.mark.parametrize(
    ("ratio", "advantage", "slope"), [(1.0, 2.0, -2.0), (1.3, 2.0, 0.0), (0.7, -2.0, 0.0), (0.5, 2.0, -1.0)]
)
def test_ppo_starts_as_reinforce_and_stops_pushing_a_choice_that_has_moved_enough(ratio, advantage, slope):
    gradient = jax.grad(lambda log_prob: ppo_loss(Sample(log_prob, 0.0, advantage)))(jnp.log(ratio))
    assert gradient == pytest.approx(slope)
