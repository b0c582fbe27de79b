"""Fitting the network to the gains that strong branching found."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from hemjax.execution.budget import Budget
from hemjax.learning.imitation import Lesson, fit
from hemjax.learning.optimizer import initialise
from hemjax.models.hem import Params
from hemjax.parts.branching.architecture import BranchingArchitecture
from hemjax.parts.branching.blas import one_blas_thread
from hemjax.parts.branching.features import logarithm, spring_graph
from hemjax.parts.branching.network import init_params, log_gains
from hemjax.parts.branching.table import empty_table
from hemjax.parts.branching.teaching.teacher import Label

_SHARPNESS = 4.0  # A candidate's share of the target is its score to this power.
_REGRESSION_WEIGHT = 0.3
_BATCH, _EPOCHS, _FEWEST_STEPS = 8, 5, 300
_RATE, _LINEAR_RATE = 0.005, 0.02
_SIZE_QUANTILES = 0.5, 0.95


def imitation_loss(predicted: Array, observed: Array, is_tried: Array) -> Array:
    """Of one node. Both are logarithms of gains [columns, 2], which count only where `is_tried`.

    The cross-entropy ranks the candidates by their product score. The regression tells the two children apart.
    """

    def logits(log_gains: Array) -> Array:
        return jnp.where(is_tried, _SHARPNESS * log_gains.sum(1), jnp.finfo(log_gains.dtype).min / 2)

    ranking = optax.softmax_cross_entropy(logits(predicted), jax.nn.softmax(logits(observed)))
    return ranking + _REGRESSION_WEIGHT * optax.huber_loss(predicted, observed).sum(1).mean(where=is_tried)


def training_sizes(labels: Sequence[Label]) -> list[int]:
    """Compiling a gradient takes seconds, so training pads to two sizes, and leaves the rare larger graphs out."""
    sizes = np.quantile([label.table.size for label in labels], _SIZE_QUANTILES, method="higher")
    return sorted(set(map(int, sizes)))


def imitate(
    architecture: BranchingArchitecture,
    params: Params | None,
    labels: Sequence[Label],
    sizes: Sequence[int],
    *,
    seed: int,
    budget: Budget,
) -> Params:
    """Goes on from `params`, or else from fresh weights."""
    usable = [label for label in labels if label.table.size <= sizes[-1]]
    params = params or initialise(init_params, empty_table(sizes[0]), architecture, seed)
    steps = _FEWEST_STEPS + (0 if architecture.linear else _EPOCHS * len(usable) // _BATCH)
    with one_blas_thread():
        return fit(lesson_of(architecture), params, usable, lambda label: label.arrays(sizes), steps, budget)


def lesson_of(architecture: BranchingArchitecture) -> Lesson:
    return Lesson(_loss, architecture, (("network", _LINEAR_RATE if architecture.linear else _RATE),), _BATCH)


def _loss(architecture: BranchingArchitecture, params: Params, example: tuple[Array, Array]) -> Array:
    table, gains = example
    observed = logarithm(jnp.nan_to_num(gains) / spring_graph(table)[1])
    return imitation_loss(log_gains(architecture, params, table), observed, ~jnp.isnan(gains[:, 0]))
