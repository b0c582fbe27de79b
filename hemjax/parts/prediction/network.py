"""The network as a source of guesses, and its training."""

from typing import Any

import jax
import jax.numpy as jnp
import jraph
import numpy as np
import optax
from jax import Array
from scipy.special import expit

from hemjax.data.graph import Graph
from hemjax.execution.budget import Budget
from hemjax.learning.imitation import Lesson, fit
from hemjax.learning.optimizer import initialise
from hemjax.models import SolutionNetwork, pad, pad_graphs
from hemjax.models.hem import Params
from hemjax.parts.prediction.architecture import PredictionArchitecture
from hemjax.parts.prediction.graph import FEATURES, IS_ROW, LP_LOGIT, base_values, observe
from hemjax.policy.clock import Clock
from hemjax.policy.networks import call_on_host
from hemjax.policy.search.guess import View

Labelled = tuple[Graph, np.ndarray]  # with each column's chance of the higher value; NaN for a continuous one
_RATE, _EPOCHS, _FEWEST_STEPS = 5e-3, 10, 300


def predict(architecture: PredictionArchitecture, params: Params, view: View, clock: Clock) -> np.ndarray:
    found = call_on_host(logits, architecture, (params, pad_graphs([observe(view)])), clock)
    return np.where(
        view.problem.is_integer, base_values(view) + expit(np.asarray(found)[: len(view.point)]), view.point
    )


def init_params(key: Array, nodes: Array, architecture: PredictionArchitecture) -> Params:
    one, zero = jnp.ones(1, int), jnp.zeros(1, int)
    graph = jraph.GraphsTuple(nodes[:1], jnp.zeros((1, 1)), zero, zero, None, one, one)
    return {"network": SolutionNetwork(**vars(architecture)).init(key, graph, one > 0)["params"]}


def logits(architecture: PredictionArchitecture, params: Params, graph: jraph.GraphsTuple) -> Array:
    """[nodes]. The network corrects the LP's guess, which is where it starts."""
    nodes = jnp.asarray(graph.nodes)
    correction: Any = SolutionNetwork(**vars(architecture)).apply(
        {"params": params["network"]}, graph, nodes[:, IS_ROW] > 0
    )
    return 4 * nodes[:, LP_LOGIT] + correction


def fresh_params(architecture: PredictionArchitecture, seed: int) -> Params:
    return initialise(init_params, np.zeros((1, FEATURES), np.float32), architecture, seed)


def train(architecture: PredictionArchitecture, params: Params, labelled: list[Labelled], budget: Budget) -> Params:
    return fit(lesson_of(architecture), params, labelled, example_of, _FEWEST_STEPS + _EPOCHS * len(labelled), budget)


def lesson_of(architecture: PredictionArchitecture) -> Lesson:
    return Lesson(_cross_entropy, architecture, (("network", _RATE),), batch=1)


def example_of(labelled: Labelled) -> tuple[jraph.GraphsTuple, np.ndarray]:
    graph = pad_graphs([labelled[0]])
    return graph, pad(np.nan_to_num(labelled[1], nan=-1).astype(np.float32), len(graph.nodes), -1)  # type: ignore[arg-type]


def _cross_entropy(
    architecture: PredictionArchitecture, params: Params, example: tuple[jraph.GraphsTuple, Array]
) -> Array:
    graph, chances = example
    losses = optax.sigmoid_binary_cross_entropy(logits(architecture, params, graph), jax.nn.relu(chances))
    return jnp.mean(losses, where=chances >= 0)
