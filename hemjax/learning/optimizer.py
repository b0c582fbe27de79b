"""Adam on Optax, with a rate and a clipped norm for each part of a network."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
import optax

from hemjax.data.architecture import GraphArchitecture
from hemjax.data.graph import Graph
from hemjax.models import formulation
from hemjax.models.hem import Params

MAX_GRADIENT_NORM = 2.0
_SCALING_NODES = 4096
_FROZEN = "scaler"


def make_optimizer(rates: Mapping[str, float], own: Any = None) -> optax.GradientTransformation:
    """A top-level part of the weights with no rate stays as it is. A gradient that is not finite is skipped.

    `own` is an Optax optimiser that takes Adam's place.
    """
    levels = {
        name: own or optax.chain(optax.clip_by_global_norm(MAX_GRADIENT_NORM), optax.adam(rates[name]))
        for name in rates
    }
    by_level = optax.multi_transform(
        {**levels, _FROZEN: optax.set_to_zero()},
        lambda params: {name: name if name in rates else _FROZEN for name in params},
    )
    return optax.apply_if_finite(by_level, max_consecutive_errors=2**30)


def update(
    optimizer: optax.GradientTransformation, params: Params, state: optax.OptState, gradient: Params, share: float = 1.0
) -> tuple[Params, optax.OptState]:
    """One step, at `share` of the rates."""
    updates, state = optimizer.update(gradient, state, params)
    return optax.apply_updates(params, jax.tree.map(lambda change: share * change, updates)), state


def initialise(init_params: Callable[..., Params], examples: np.ndarray, architecture: Hashable, seed: int) -> Params:
    key = jax.random.key(seed, impl="unsafe_rbg")  # XLA's own generator compiles many times faster than the default.
    return jax.device_get(jax.jit(partial(init_params, architecture=architecture))(key, examples))


def initial_graph_params(graphs: Sequence[Graph], architecture: GraphArchitecture, seed: int) -> Params:
    nodes = np.vstack([graph.nodes for graph in graphs])
    examples = nodes[np.random.default_rng(0).integers(len(nodes), size=_SCALING_NODES)]
    return initialise(formulation.init_params, examples, architecture, seed)
