"""The network's greedy order, and the samples and log-probabilities that training needs."""

from functools import partial

import jax
import jraph
import numpy as np
from jax import Array

from hemjax.data.architecture import GraphArchitecture
from hemjax.data.layout import Layout
from hemjax.models import formulation, pad, pad_graphs
from hemjax.models.formulation import Clusters
from hemjax.models.hem import Params
from hemjax.parts.order.clusters import COLUMNS, ROWS
from hemjax.parts.order.observation import Observation, observe
from hemjax.policy.clock import Clock
from hemjax.policy.networks import call_on_host
from hemjax.policy.part import Plan

State = tuple[jraph.GraphsTuple, Clusters] | None  # None for scores, whose action does not depend on the instance


def greedy_layout(architecture: GraphArchitecture, params: Params, plan: Plan, clock: Clock) -> Layout:
    seen, (rows, columns) = observe(plan.problem, architecture, plan.graph), plan.problem.matrix.shape
    if seen.labels is not None:
        return seen.layout(
            np.asarray(call_on_host(_order_clusters, architecture, (params, padded(seen, architecture)), clock))
        )
    graph, logits = pad_graphs([seen.graph]), None
    if architecture.start:  # With no start in the policy, no node counts as basic.
        known = (
            np.full((1, formulation.STATES), -np.inf, np.float32) if plan.state_logits is None else plan.state_logits
        )
        logits = np.resize(known, (len(graph.nodes), formulation.STATES))
    scores = np.asarray(call_on_host(_score_nodes, architecture, (params, graph, logits), clock))
    by_side = scores[:columns], scores[columns : columns + rows]
    order = [np.argsort(by_side[side]) if side in architecture.sides else None for side in (COLUMNS, ROWS)]
    return Layout(order[COLUMNS], order[ROWS])


def padded(seen: Observation, architecture: GraphArchitecture) -> State:
    if seen.labels is None:
        return None
    graph, slots = pad_graphs([seen.graph]), architecture.clusters
    labels = np.concatenate([seen.labels[COLUMNS], seen.labels[ROWS] + slots])
    return graph, Clusters(pad(labels, len(graph.nodes), 2 * slots), seen.counts)  # type: ignore[arg-type]


def sample_orders(architecture: GraphArchitecture, params: Params, example: tuple[State, Array]) -> Array:
    """One action for each of the seeds."""
    state, seeds = example
    if state is not None:
        pooled = _pooled(architecture, params, *state)
        return jax.vmap(
            lambda seed: formulation.order_clusters(params, jax.random.key(seed), *pooled, architecture=architecture)
        )(seeds)
    return jax.vmap(lambda seed: formulation.draw_weights(params, jax.random.key(seed)))(seeds)


def order_log_probs(architecture: GraphArchitecture, params: Params, example: tuple[State, Array]) -> Array:
    """Of one instance's actions, which share one pass of the GCNN."""
    state, actions = example
    if state is None:
        return jax.vmap(partial(formulation.weights_log_prob, params))(actions)
    pooled = _pooled(architecture, params, *state)
    return jax.vmap(partial(formulation.order_log_prob, params, *pooled, architecture=architecture))(actions)


def _pooled(
    architecture: GraphArchitecture, params: Params, graph: jraph.GraphsTuple, clusters: Clusters
) -> tuple[Array, Array]:
    embeddings = formulation.embed(params, graph, architecture=architecture)
    return formulation.pool(embeddings, clusters, architecture=architecture), clusters.counts


def _order_clusters(architecture: GraphArchitecture, params: Params, state: tuple) -> Array:
    return formulation.order_clusters(params, None, *_pooled(architecture, params, *state), architecture=architecture)


def _score_nodes(
    architecture: GraphArchitecture, params: Params, graph: jraph.GraphsTuple, logits: Array | None
) -> Array:
    return formulation.node_scores(params, graph, logits)
