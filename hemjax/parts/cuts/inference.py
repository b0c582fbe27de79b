"""A network as a cut selector, and the log-probabilities of what it chose."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from hemjax.data.architecture import Architecture
from hemjax.models import Action, decide, log_probs, pad
from hemjax.models.hem import Params
from hemjax.parts.cuts.observation import network_input
from hemjax.parts.cuts.rounds import CutRound, Selection
from hemjax.policy.networks import call_on_host
from hemjax.policy.part import SolveContext


class Choice(NamedTuple):
    """What the gradient needs of one round."""

    features: np.ndarray  # [items, features]
    action: Action  # as NumPy arrays, with an order that ends one past the last cut taken

    def padded(self) -> tuple[np.ndarray, np.ndarray, Action]:
        features = pad(self.features)
        order = pad(self.action.order, len(features))
        return features, np.array(len(self.features), np.int32), self.action._replace(order=order)


class NetworkSelector:
    """Greedy or, if the solve has noise, sampling and keeping its choices."""

    def __init__(self, architecture: Architecture, params: Params, solve: SolveContext) -> None:
        self._architecture, self._params, self._solve = architecture, params, solve
        self.choices: list[Choice] = []

    def __call__(self, cuts: CutRound) -> Selection:
        architecture, noise = self._architecture, self._solve.noise
        features = network_input(cuts, architecture)
        arguments = self._params, state_of(features, cuts.limit, noise, len(self.choices))
        action = trimmed(call_on_host(act, architecture, arguments, self._solve.clock))
        if noise is not None:
            self.choices.append(Choice(features, action))
        chosen = action.order[: int(action.taken)]
        return Selection(chosen if architecture.ordered else np.sort(chosen), bool(action.stop))


def state_of(features: np.ndarray, limit: int, noise: tuple[int, int] | None, round_number: int = 0) -> tuple:
    seeds = None if noise is None else np.array([*noise, round_number], np.uint32)
    return pad(features), np.int32(len(features)), np.int32(limit), seeds


def trimmed(action: Action) -> Action:
    action = Action(*map(np.array, action))
    return action._replace(order=action.order[: int(action.taken) + 1])


def act(architecture: Architecture, params: Params, state: tuple[Array, Array, Array, Array | None]) -> Action:
    features, size, limit, seeds = state
    keys = None
    if seeds is not None:
        upper, lower = (jax.random.fold_in(jax.random.key(seed), seeds[2]) for seed in seeds[:2])
        keys = upper, lower
    return decide(params, keys, features, size, architecture=architecture, limit=limit)


def level_log_probs(architecture: Architecture, params: Params, choice: tuple[Array, Array, Action]) -> Array:
    """[2]: the upper level's, then the lower one's, for a `Choice.padded`."""
    return jnp.stack(log_probs(params, *choice, architecture=architecture))
