"""The prediction of each node's state in the optimal basis, and its training."""

import jax
import jax.numpy as jnp
import jraph
import numpy as np
import optax
from jax import Array

from hemjax.data.architecture import GraphArchitecture
from hemjax.data.solution import BASIC, FREE
from hemjax.execution.budget import Budget
from hemjax.learning.imitation import Lesson, fit
from hemjax.learning.optimizer import initial_graph_params
from hemjax.models import formulation, pad, pad_graphs
from hemjax.models.hem import Params
from hemjax.parts.start.labels import Labelled

MOST_STEPS = 3000
_RATE = 1e-2
_UNLABELLED = FREE


def log_chances(architecture: GraphArchitecture, params: Params, graph: jraph.GraphsTuple) -> Array:
    """[nodes, 4]: of lower, basic and upper, and of being basic and off its bounds."""
    states, inside = _predict(architecture, params, graph)
    return jnp.column_stack([states, states[:, BASIC] + jax.nn.log_sigmoid(inside)])


def train_network(
    labelled: list[Labelled], architecture: GraphArchitecture, params: Params, seed: int, budget: Budget
) -> Params:
    """From `params`, or from fresh weights if that is empty."""
    params = params or initial_graph_params([one.graph for one in labelled], architecture, seed)
    return fit(lesson_of(architecture), params, labelled, example_of, MOST_STEPS, budget)


def lesson_of(architecture: GraphArchitecture) -> Lesson:
    return Lesson(_cross_entropy, architecture, (("gcnn", _RATE), ("start", _RATE), ("inside", _RATE)), batch=1)


def example_of(labelled: Labelled) -> tuple[jraph.GraphsTuple, np.ndarray, np.ndarray]:
    graph = pad_graphs([labelled.graph])
    slots = len(graph.nodes)  # type: ignore[arg-type]
    return graph, pad(labelled.states, slots, _UNLABELLED), pad(labelled.is_inside, slots)


def _predict(architecture: GraphArchitecture, params: Params, graph: jraph.GraphsTuple) -> tuple[Array, Array]:
    embeddings = formulation.embed(params, graph, architecture=architecture)
    return formulation.start_logits(params, graph, embeddings), formulation.inside_logits(params, embeddings)


def _cross_entropy(architecture: GraphArchitecture, params: Params, example: tuple) -> Array:
    graph, states, is_inside = example
    logits, inside = _predict(architecture, params, graph)
    losses = -jnp.sum(logits, axis=1, where=states[:, None] == jnp.arange(formulation.STATES))
    losses += (states == BASIC) * optax.sigmoid_binary_cross_entropy(inside, is_inside)
    return jnp.mean(losses, where=states != _UNLABELLED)
