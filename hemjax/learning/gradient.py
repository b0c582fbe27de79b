"""The policy gradient of a batch, under REINFORCE or a loss of the user's own."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from hemjax.learning.devices import PerExample, gradient_and_sums, map_over
from hemjax.losses import Sample, leave_one_out, reinforce_loss
from hemjax.models.hem import Params

Objective = tuple[PerExample, Hashable, Callable[[Sample], Array] | None]
"""The function that gives an example's log-probabilities, the architecture that it takes, and any own loss."""


class Example(NamedTuple):
    choices: Any  # a tree of padded arrays: a state, and one or more choices that were made in it
    advantages: np.ndarray  # [choices]
    weight: float  # in the batch's mean


def policy_gradient(
    objective: Objective, params: Params, examples: list[Example], drawn_by: Params
) -> tuple[Params, dict[str, float]]:
    """With the mean loss, and the mean entropy of all the choices in one solve."""
    old = [np.full(len(example.advantages), np.nan, np.float32) for example in examples]
    if params is not drawn_by:
        old = map_over(objective[0], objective[1], drawn_by, [example.choices for example in examples])
    rows = [
        (one.choices, np.float32(one.advantages), np.float32(one.weight), own)
        for one, own in zip(examples, old, strict=True)
    ]
    gradient, sums = gradient_and_sums(_loss_and_entropy, objective, params, rows)
    loss, entropy = np.sum(jax.device_get(sums), axis=0).tolist() if sums else (0.0, 0.0)
    return gradient, {"loss": loss, "entropy": entropy}


def unit_spread(advantages: np.ndarray) -> np.ndarray:
    """Advantages [samples, ...] scaled to a spread of 1."""
    return advantages / (np.sqrt(np.mean(advantages**2, axis=0)) + 1e-12)


def group_advantages(rewards: list[np.ndarray]) -> np.ndarray:
    """[instances, samples]: each reward less the mean of its instance's others, at a spread of 1."""
    advantages = np.asarray(_leave_one_out(np.stack([np.ravel(own) for own in rewards])))
    return unit_spread(advantages.ravel()).reshape(advantages.shape)


def _loss_and_entropy(objective: Objective, params: Params, row: tuple) -> Array:
    (log_probs_of, architecture, own_loss), (choices, advantages, weight, old) = objective, row
    log_probs = log_probs_of(architecture, params, choices)
    samples = Sample(log_probs, jnp.where(jnp.isnan(old), jax.lax.stop_gradient(log_probs), old), advantages)
    losses = jax.vmap(own_loss)(samples) if own_loss else reinforce_loss(log_probs, advantages)
    return weight * jnp.stack([losses.sum(), -log_probs.sum()])


_leave_one_out = jax.jit(jax.vmap(leave_one_out))
