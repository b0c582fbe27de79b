"""A network as a cut selector."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from hemjax.data.architecture import Architecture
from hemjax.models import Action, decide, pad
from hemjax.models.hem import Params
from hemjax.parts.cuts.observation import network_input
from hemjax.parts.cuts.rounds import CutRound, Selection
from hemjax.policy.networks import call_on_host, on_host
from hemjax.policy.policy import Network


class Decision(NamedTuple):
    """What the gradient needs of one round."""

    features: np.ndarray  # [items, features]
    action: Action  # as NumPy arrays, with an order of length [taken]


class NetworkSelector:
    """Greedy, or with `noise` (a seed for each level) sampling and keeping its decisions."""

    def __init__(
        self,
        network: Network[Architecture],
        noise: tuple[int, int] | None = None,
        compiling: Callable[[], AbstractContextManager] = nullcontext,
        replay: Decision | None = None,
    ) -> None:
        self.decisions: list[Decision] = []
        self._architecture, self._params = network.architecture, on_host(network)
        self._noise, self._replay, self._compiling = noise, replay, compiling

    def __call__(self, cuts: CutRound) -> Selection:
        features = network_input(cuts, self._architecture)
        if self._replay is not None and not self.decisions and np.array_equal(self._replay.features, features):
            action = self._replay.action
        else:
            arguments = self._params, state_of(features, cuts.limit, self._noise, len(self.decisions))
            action = trimmed(call_on_host(act, self._architecture, arguments, self._compiling))
        if self._noise is not None:
            self.decisions.append(Decision(features, action))
        return Selection(action.order if self._architecture.ordered else np.sort(action.order), bool(action.stop))


def state_of(features: np.ndarray, limit: int, noise: tuple[int, int] | None, round_number: int = 0) -> tuple:
    seeds = None if noise is None else np.array([*noise, round_number], np.uint32)
    return pad(features), np.int32(len(features)), np.int32(limit), seeds


def trimmed(action: Action) -> Action:
    action = Action(*map(np.array, action))
    return action._replace(order=action.order[: int(action.taken)])


def act(architecture: Architecture, params: Params, state: tuple[Array, Array, Array, Array | None]) -> Action:
    features, size, limit, seeds = state
    keys = None
    if seeds is not None:
        upper, lower = (jax.random.fold_in(jax.random.key(seed), seeds[2]) for seed in seeds[:2])
        keys = upper, lower
    return decide(params, keys, features, size, architecture=architecture, limit=limit)
