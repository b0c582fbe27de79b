"""The hierarchical policy gradient, on Optax."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from hemjax.data.architecture import Architecture
from hemjax.learning.inference import Decision
from hemjax.losses import hierarchical_advantages, hierarchical_loss
from hemjax.models import Action, log_probs, pad, padded_size
from hemjax.models.hem import Params, Tensor

MAX_GRADIENT_NORM = 2.0
CHUNK = 16  # decisions per compiled call, so that the batch size never causes a compilation


class Episode(NamedTuple):
    decisions: list[Decision]
    weight: float = 1.0  # rounds per decision kept


class Group(NamedTuple):
    """One instance's samples, which are each other's baseline."""

    rewards: np.ndarray  # [ratios, orders]
    episodes: list[Episode]  # in the same order, row by row


class Batch(NamedTuple):
    features: Tensor  # [CHUNK, slots, features]
    sizes: Tensor  # [CHUNK]
    actions: Action  # each field with a leading [CHUNK]
    advantages: Tensor  # [CHUNK, 2], upper then lower


def make_optimizer(upper_rate: float, lower_rate: float) -> optax.GradientTransformation:
    """Each level has its own clipping and rate. A gradient that is not finite is skipped."""

    def level(rate: float) -> optax.GradientTransformation:
        return optax.chain(optax.clip_by_global_norm(MAX_GRADIENT_NORM), optax.adam(rate))

    levels = {"upper": level(upper_rate), "lower": level(lower_rate), "scaler": optax.set_to_zero()}
    by_level = optax.multi_transform(levels, lambda params: {name: name for name in params})
    return optax.apply_if_finite(by_level, max_consecutive_errors=2**30)


def update(
    optimizer: optax.GradientTransformation, params: Params, state: optax.OptState, gradient: Params
) -> tuple[Params, optax.OptState]:
    updates, state = optimizer.update(gradient, state, params)
    return optax.apply_updates(params, updates), state


def policy_gradient(params: Params, groups: list[Group], architecture: Architecture) -> Params:
    """The gradient of the mean loss per episode, with each level's advantages scaled to a spread of 1."""
    rewards = np.stack([group.rewards for group in groups])
    advantages = np.stack(_advantages(rewards), axis=-1).reshape(-1, 2)
    advantages /= np.sqrt(np.mean(advantages**2, axis=0)) * len(advantages) + 1e-12
    episodes = [episode for group in groups for episode in group.episodes]
    examples = [
        (decision, advantage * episode.weight)
        for episode, advantage in zip(episodes, advantages, strict=True)
        for decision in episode.decisions
        if advantage.any()
    ]
    return gradient_of(params, examples, architecture)


def gradient_of(params: Params, examples: list[tuple[Decision, np.ndarray]], architecture: Architecture) -> Params:
    """The gradient of the summed loss of decisions, each with its upper and lower advantage."""
    total = jax.tree.map(np.zeros_like, params)
    vectorised = jax.default_backend() != "cpu"
    for batch, count in batches(examples):
        total = add_gradient(total, params, batch, count, architecture=architecture, vectorised=vectorised)
    return total


def batches(examples: list[tuple[Decision, np.ndarray]]) -> Iterator[tuple[Batch, int]]:
    """Decisions with their advantages, padded and stacked by size, and how many of each batch are real."""
    by_slots = defaultdict(list)
    for (features, action), advantage in examples:
        slots = padded_size(len(features))
        padded = action._replace(order=pad(action.order, slots))
        by_slots[slots].append(Batch(pad(features), np.int32(len(features)), padded, advantage.astype(np.float32)))
    for rows in by_slots.values():
        for start in range(0, len(rows), CHUNK):
            chunk = rows[start : start + CHUNK]
            yield jax.tree.map(lambda *fields: pad(np.stack(fields), CHUNK), *chunk), len(chunk)


@partial(jax.jit, static_argnames=("architecture", "vectorised"))
def add_gradient(
    total: Params, params: Params, batch: Batch, count: int, *, architecture: Architecture, vectorised: bool
) -> Params:
    """An accelerator takes the batch at once. A CPU is faster one decision at a time, and skips the padding."""

    def loss(params: Params, example: Batch) -> Array:
        chances = log_probs(params, example.features, example.sizes, example.actions, architecture=architecture)
        return hierarchical_loss(chances, tuple(example.advantages))

    def add_one(index: Array, total: Params) -> Params:
        return jax.tree.map(jnp.add, total, jax.grad(loss)(params, jax.tree.map(lambda field: field[index], batch)))

    if vectorised:
        gradient = jax.grad(lambda params: jax.vmap(loss, (None, 0))(params, batch).sum())(params)
        return jax.tree.map(jnp.add, total, gradient)
    return jax.lax.fori_loop(0, count, add_one, total)


_advantages = jax.jit(jax.vmap(hierarchical_advantages))
