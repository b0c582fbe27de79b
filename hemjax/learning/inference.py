"""A network as a cut selector."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from hemjax.data.architecture import Architecture
from hemjax.data.cuts import CutRound, Selection
from hemjax.learning.policy import Network
from hemjax.models import Action, decide, pad
from hemjax.models.hem import Params

_COMPILED: dict[tuple[Architecture, tuple[int, ...], bool], Callable[..., Action]] = {}


class Decision(NamedTuple):
    """What the gradient needs of one round."""

    features: np.ndarray  # [cuts, features]
    action: Action  # as NumPy arrays, with an order of length [count]


def network_input(cuts: CutRound, architecture: Architecture) -> np.ndarray:
    if not architecture.sequential:
        return cuts.features
    return np.hstack([cuts.features, np.tile(cuts.progress, (len(cuts.features), 1))])


class NetworkSelector:
    """Greedy, or with `noise` (a seed for each level) sampling and keeping its decisions."""

    def __init__(
        self,
        network: Network,
        noise: tuple[int, int] | None = None,
        compiling: Callable[[], AbstractContextManager] = nullcontext,
    ) -> None:
        self.decisions: list[Decision] = []
        self._architecture = network.architecture
        self._params = jax.device_put(network.params, _host())
        self._noise = noise
        self._compiling = compiling

    def __call__(self, cuts: CutRound) -> Selection:
        features = network_input(cuts, self._architecture)
        seeds = None if self._noise is None else np.array([*self._noise, len(self.decisions)], np.uint32)
        arguments = self._params, seeds, pad(features), np.int32(len(features)), np.int32(cuts.limit)
        signature = self._architecture, arguments[2].shape, seeds is None
        if signature not in _COMPILED:
            with self._compiling():
                _COMPILED[signature] = jax.jit(partial(_act, self._architecture)).lower(*arguments).compile()
                jax.block_until_ready(_COMPILED[signature](*arguments))  # The first call loads the kernels.
        action = Action(*map(np.array, _COMPILED[signature](*arguments)))
        order = action.order[: int(action.taken)]
        if seeds is not None:
            self.decisions.append(Decision(features, action._replace(order=order)))
        return Selection(order, bool(action.stop))


@cache
def _host() -> jax.Device:
    """One decision is a chain of small steps, which an accelerator only slows down."""
    return jax.devices("cpu")[0]


def _act(
    architecture: Architecture, params: Params, seeds: Array | None, features: Array, size: Array, limit: Array
) -> Action:
    keys = None
    if seeds is not None:
        upper, lower = (jax.random.fold_in(jax.random.key(seed), seeds[2]) for seed in seeds[:2])
        keys = upper, lower
    return decide(params, keys, features, size, architecture=architecture, limit=limit)
