from collections import Counter
from itertools import permutations

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from hemjax.models import PointerNetwork, pad
from hemjax.models.attention import Attention
from hemjax.models.lstm import LSTM

SIZE, SLOTS = 4, 6
ITEMS = pad(2 * np.random.default_rng(0).normal(size=(SIZE, 3)).astype(np.float32), SLOTS)


@pytest.fixture(scope="module", params=[("additive", "lstm"), ("dot", "lstm"), ("dot", "set")], ids="-".join)
def pointer(request):
    """Functions that score many orders, sample many, and choose greedily."""
    module = PointerNetwork(3, 8, *request.param)
    variables = jax.jit(module.init)(jax.random.key(1), ITEMS, SIZE, 1)
    score = jax.jit(
        jax.vmap(lambda n, order: module.apply(variables, ITEMS, SIZE, n, order, method="log_prob"), (None, 0))
    )
    sample = jax.jit(jax.vmap(lambda n, key: module.apply(variables, ITEMS, SIZE, n, key), (None, 0)))

    def chances(count):
        orders = list(permutations(range(SIZE), count))
        padded = pad(np.array([pad(np.array(order, dtype=np.int32), SLOTS) for order in orders]), 24)
        return dict(zip(orders, np.exp(np.asarray(score(count, padded), dtype=float)), strict=False))

    return chances, sample, lambda count: jax.jit(module.apply)(variables, ITEMS, SIZE, count)


@pytest.mark.parametrize("count", range(SIZE + 1))
def test_all_ordered_subsets_sum_to_one(pointer, count):
    assert sum(pointer[0](count).values()) == pytest.approx(1, abs=1e-5)


def test_sampling_matches_the_probabilities(pointer):
    chances, draws = pointer[0](3), 40_000
    samples = np.asarray(pointer[1](3, jax.random.split(jax.random.key(2), draws)))[:, :3]
    counts = Counter(map(tuple, samples.tolist()))
    assert counts.keys() <= chances.keys()
    assert max(chances.values()) > 1.3 * min(chances.values())
    expected = draws * np.array(list(chances.values())) / sum(chances.values())
    assert stats.chisquare([counts[order] for order in chances], expected).pvalue > 1e-3


def test_greedy_choice_takes_the_likeliest_item_at_each_step(pointer):
    order = tuple(np.asarray(pointer[2](3))[:3].tolist())
    for count in (1, 2, 3):
        continuations = {key: p for key, p in pointer[0](count).items() if key[:-1] == order[: count - 1]}
        assert max(continuations, key=continuations.get) == order[:count]


def test_additive_attention_is_the_papers_formula():
    rng = np.random.default_rng(0)
    query, items = rng.normal(size=8), 3 * rng.normal(size=(5, 8))
    module = Attention(8, "additive")

    def scores(attention):
        return attention.scores(query, attention.remember(items))

    actual, variables = module.init_with_output(jax.random.key(0), method=scores)
    weights = variables["params"]
    expected = np.tanh(query @ weights["query_kernel"] + items @ weights["key_kernel"]) @ weights["weights"]
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_the_lstms_own_gradient_equals_autodiff_of_a_plain_loop():
    rng = np.random.default_rng(0)
    inputs, start = jnp.array(rng.normal(size=(7, 3))), tuple(jnp.array(rng.normal(size=(2, 4))))
    module = LSTM(3, 4)
    variables = module.init(jax.random.key(0), inputs, 5, start)

    def fast(variables, inputs, state):
        hidden, (_, cell) = module.apply(variables, inputs, 5, state)
        return jnp.sum(hidden**2) + cell.sum()

    def plain(variables, inputs, state):
        weights, (hidden, cell), total = variables["params"], state, 0
        for row in inputs[:5]:
            i, f, g, o = jnp.split(
                row @ weights["input_kernel"] + hidden @ weights["hidden_kernel"] + weights["bias"], 4
            )
            cell = jax.nn.sigmoid(f) * cell + jax.nn.sigmoid(i) * jnp.tanh(g)
            hidden = jax.nn.sigmoid(o) * jnp.tanh(cell)
            total += jnp.sum(hidden**2)
        return total + cell.sum()

    results = [jax.jit(jax.value_and_grad(loss, (0, 1, 2)))(variables, inputs, start) for loss in (fast, plain)]
    jax.tree.map(lambda one, other: np.testing.assert_allclose(one, other, atol=1e-5), *results)
