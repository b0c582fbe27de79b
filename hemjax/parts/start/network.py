"""The prediction of each node's state in the optimal basis, and its training."""

import jax.numpy as jnp
import jraph
import numpy as np
from jax import Array

from hemjax.data.architecture import GraphArchitecture
from hemjax.data.graph import Graph
from hemjax.data.solution import FREE
from hemjax.execution.budget import Budget
from hemjax.learning.imitation import Lesson, fit
from hemjax.learning.optimizer import initial_graph_params
from hemjax.models import formulation, pad, pad_graphs
from hemjax.models.hem import Params

MOST_STEPS = 3000
_RATE = 1e-2
_UNLABELLED = FREE


def state_logits(architecture: GraphArchitecture, params: Params, graph: jraph.GraphsTuple) -> Array:
    return formulation.start_logits(params, graph, formulation.embed(params, graph, architecture=architecture))


def train_network(
    labelled: list[tuple[Graph, np.ndarray]], architecture: GraphArchitecture, seed: int, budget: Budget
) -> Params:
    params = initial_graph_params([graph for graph, _ in labelled], architecture, seed)
    return fit(lesson_of(architecture), params, labelled, example_of, MOST_STEPS, budget)


def lesson_of(architecture: GraphArchitecture) -> Lesson:
    return Lesson(_cross_entropy, architecture, (("gcnn", _RATE), ("start", _RATE)), batch=1)


def example_of(labelled: tuple[Graph, np.ndarray]) -> tuple[jraph.GraphsTuple, np.ndarray]:
    graph = pad_graphs([labelled[0]])
    return graph, pad(labelled[1], len(graph.nodes), _UNLABELLED)  # type: ignore[arg-type]


def _cross_entropy(architecture: GraphArchitecture, params: Params, example: tuple[jraph.GraphsTuple, Array]) -> Array:
    graph, states = example
    is_right = states[:, None] == jnp.arange(formulation.STATES)
    return -jnp.mean(
        jnp.sum(state_logits(architecture, params, graph), axis=1, where=is_right), where=states != _UNLABELLED
    )
