"""The hierarchical sequence model (Wang et al., 2023): how many items, then which and in what order.

Every function takes one state: `features` [slots, features], of which the first `size` rows are real.
"""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from hemjax.data.architecture import Architecture
from hemjax.models.pointer import PointerNetwork
from hemjax.models.ratio import RatioDistribution, RatioHead, ratio_of

Params = dict[str, Any]  # "upper" and "lower" are trained; "scaler" is fixed by `init_params`.
Tensor = Any  # a JAX array on the device, or a NumPy array on its way there
_SCALED_RANGE = 8.0
_MIN_DEVIATION = 0.01


class Action(NamedTuple):
    z: Tensor  # [] the Gaussian draw, kept because inverting tanh overflows
    taken: Tensor  # [] how many items
    order: Tensor  # [slots], of which the first `taken` are the choice
    stop: Tensor  # [] bool: this round is the last


class LogProbs(NamedTuple):
    upper: Array  # [] of z and stop
    lower: Array  # [] of the order, given the count


def init_params(key: Array, examples: Array, *, architecture: Architecture) -> Params:
    """Fresh weights, with features standardised by their spread over `examples` [items, features]."""
    upper_key, lower_key = jax.random.split(key)
    squashed = _squash(examples)
    items = jnp.zeros((1, examples.shape[1]))
    params = {
        "scaler": {"mean": squashed.mean(0), "deviation": jnp.maximum(squashed.std(0), _MIN_DEVIATION)},
        "lower": _pointer(architecture, items).init(lower_key, items, 1, 1)["params"],
    }
    if architecture.ratio is None:
        params["upper"] = _head(architecture).init(upper_key, items, 1)["params"]
    return params


def decide(
    params: Params,
    keys: tuple[Array, Array] | None,
    features: Array,
    size: ArrayLike,
    *,
    architecture: Architecture,
    limit: ArrayLike | None = None,
) -> Action:
    """Choose at most `limit` items: sampled with one key for each level, or greedy with none."""
    items = _scale(params, features)
    z, stop = jnp.zeros(()), jnp.zeros((), bool)
    if architecture.ratio is None:
        z, stop = _draw_upper(_upper(params, items, size, architecture), None if keys is None else keys[0])
    ratio = ratio_of(z) if architecture.ratio is None else architecture.ratio
    # The nudge keeps a product that is whole, such as 0.29 * 100, from rounding down.
    count = jnp.floor(size * ratio * (1 + 1e-6)).astype(int)
    count = jnp.minimum(count, size if limit is None else jnp.minimum(size, limit))
    pointer = _pointer(architecture, items)
    order = pointer.apply({"params": params["lower"]}, items, size, count, None if keys is None else keys[1])
    return Action(z, count, jnp.asarray(order), stop & architecture.sequential)


def log_probs(
    params: Params, features: Array, size: ArrayLike, action: Action, *, architecture: Architecture
) -> LogProbs:
    """Each level's log-probability of `action`. The upper one is z's density, as tanh adds no weight to it."""
    items = _scale(params, features)
    upper = jnp.zeros(())
    if architecture.ratio is None:
        mean, log_deviation, stop_logit = _upper(params, items, size, architecture)
        upper = jax.scipy.stats.norm.logpdf(action.z, mean, jnp.exp(log_deviation))
        if architecture.sequential:
            upper += nn.log_sigmoid(jnp.where(action.stop, stop_logit, -stop_logit))
    pointer = _pointer(architecture, items)
    lower = pointer.apply({"params": params["lower"]}, items, size, action.taken, action.order, method="log_prob")
    return LogProbs(upper, jnp.asarray(lower))


def _draw_upper(distribution: RatioDistribution, key: Array | None) -> tuple[Array, Array]:
    if key is None:
        return distribution.mean, distribution.stop_logit > 0
    ratio_key, stop_key = jax.random.split(key)
    z = distribution.mean + jnp.exp(distribution.log_deviation) * jax.random.normal(ratio_key)
    return z, jax.random.bernoulli(stop_key, nn.sigmoid(distribution.stop_logit))


def _upper(params: Params, items: Array, size: ArrayLike, architecture: Architecture) -> RatioDistribution:
    return RatioDistribution(*_head(architecture).apply({"params": params["upper"]}, items, size))


def _head(architecture: Architecture) -> RatioHead:
    return RatioHead(architecture.width, architecture.attention, architecture.encoder)


def _pointer(architecture: Architecture, items: Array) -> PointerNetwork:
    return PointerNetwork(items.shape[1], architecture.width, architecture.attention, architecture.encoder)


def _squash(features: Array) -> Array:
    return jnp.sign(features) * jnp.log1p(jnp.abs(features))


def _scale(params: Params, features: Array) -> Array:
    scaler = jax.lax.stop_gradient(params["scaler"])
    return jnp.clip((_squash(features) - scaler["mean"]) / scaler["deviation"], -_SCALED_RANGE, _SCALED_RANGE)
