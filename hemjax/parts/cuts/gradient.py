"""The hierarchical policy gradient of a batch of episodes."""

from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from hemjax.data.architecture import Architecture
from hemjax.learning.devices import gradient_of
from hemjax.learning.task import Group, unit_spread
from hemjax.losses import hierarchical_advantages, hierarchical_loss
from hemjax.models import Action, log_probs, pad
from hemjax.models.hem import Params, Tensor
from hemjax.parts.cuts.inference import Decision


class Episode(NamedTuple):
    decisions: list[Decision]
    weight: float = 1.0  # rounds per decision kept


class Example(NamedTuple):
    features: Tensor  # [slots, features]
    size: Tensor  # []
    action: Action
    advantages: Tensor  # [2], upper then lower


def policy_gradient(params: Params, groups: list[Group], architecture: Architecture) -> Params:
    """Of the mean loss per episode. A group has rewards [ratios, orders], and its episodes row by row."""
    rewards = np.stack([group.rewards for group in groups])
    advantages = unit_spread(np.stack(_advantages(rewards), axis=-1).reshape(-1, 2))
    episodes = [episode for group in groups for episode in group.samples]
    examples = [
        example_of(decision, advantage * episode.weight)
        for episode, advantage in zip(episodes, advantages, strict=True)
        for decision in episode.decisions
        if advantage.any()
    ]
    return gradient_of(decision_loss, architecture, params, examples)


def example_of(decision: Decision, advantages: np.ndarray) -> Example:
    features, action = pad(decision.features), decision.action
    padded = action._replace(order=pad(action.order, len(features)))
    return Example(features, np.int32(len(decision.features)), padded, advantages.astype(np.float32))


def decision_loss(architecture: Architecture, params: Params, example: Example) -> Array:
    chances = log_probs(params, example.features, example.size, example.action, architecture=architecture)
    return hierarchical_loss(chances, tuple(example.advantages))


_advantages = jax.jit(jax.vmap(hierarchical_advantages))
