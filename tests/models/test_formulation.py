from functools import partial
from itertools import permutations

import jax
import numpy as np
import pytest
from scipy.special import logsumexp

from hemjax.data.graph import Graph
from hemjax.learning.optimizer import initialise
from hemjax.models import GraphArchitecture, ScoreNetwork, formulation, graph_of, pad_graphs
from hemjax.models.formulation import Clusters

SMALL = GraphArchitecture(width=4, pointer_width=4, clusters=4, start=True, encoder="set", attention="dot")


@pytest.fixture(scope="module")
def lp(placement):
    graph = graph_of(placement)
    params = initialise(formulation.init_params, graph.nodes, SMALL, 0)
    return graph, params, jax.jit(partial(formulation.embed, params, architecture=SMALL))


def test_embeddings_follow_their_nodes_and_ignore_the_rest_of_a_batch(lp):
    graph, _, embed = lp
    size, order = len(graph.nodes), np.random.default_rng(0).permutation(len(graph.nodes))
    places = np.argsort(order).astype(np.int32)
    renumbered = Graph(graph.nodes[order], graph.entries, places[graph.columns], places[graph.rows])
    alone, both = embed(pad_graphs([graph]))[:size], embed(pad_graphs([renumbered, graph]))
    np.testing.assert_allclose(both[:size], alone[order], atol=1e-4)
    np.testing.assert_allclose(both[size : 2 * size], alone, atol=1e-4)
    assert not np.allclose(embed(pad_graphs([graph._replace(entries=-graph.entries)]))[:size], alone, atol=1e-2)


@pytest.mark.parametrize(("pooling", "expected"), [("mean", 2), ("max", 3), ("min", 1)])
def test_pooling(pooling, expected):
    clusters = Clusters(np.array([0, 0, 1, 2, 4]), np.array([2, 1]))
    embeddings = np.array([[1.0], [3], [5], [7], [99]])
    pooled = formulation.pool(embeddings, clusters, architecture=GraphArchitecture(pooling=pooling, clusters=2))
    assert pooled[..., 0].tolist() == [[expected, 5], [7, 0]]


def test_the_chances_of_all_orders_add_up_to_one(lp):
    pooled, counts = np.random.default_rng(0).normal(size=(2, 4, 4)), np.array([3, 2])
    orders = np.array([[[*one, 0], [*two, 0, 0]] for one in permutations(range(3)) for two in permutations(range(2))])
    log_prob = partial(formulation.order_log_prob, lp[1], pooled, counts, architecture=SMALL)
    assert logsumexp(jax.jit(jax.vmap(log_prob))(orders)) == pytest.approx(0, abs=1e-4)


def test_scores_sample_orders_with_their_stated_chances():
    network, items = ScoreNetwork(4), 2 * np.random.default_rng(0).normal(size=(6, 3))
    apply = partial(network.apply, jax.jit(network.init)(jax.random.key(0), items, 4, 2), items, 4, 2)
    pairs = np.array([[*pair, 0, 0, 0, 0] for pair in permutations(range(4), 2)])
    chances = np.exp(jax.jit(jax.vmap(partial(apply, method="log_prob")))(pairs))
    drawn = np.array(jax.jit(jax.vmap(apply))(jax.random.split(jax.random.key(1), 20_000)))
    assert chances.sum() == pytest.approx(1, abs=1e-4)
    np.testing.assert_allclose([np.all(drawn[:, :2] == pair[:2], axis=1).mean() for pair in pairs], chances, atol=0.015)
