"""The hierarchical sequence model (Wang et al., 2023): how many items, then which and in what order.

Every function takes one state: `features` [slots, features], of which the first `size` rows are real.
"""

from functools import partial
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from hemjax.data.architecture import Architecture
from hemjax.models.pointer import PointerNetwork
from hemjax.models.ratio import RatioDistribution, RatioHead, ratio_of
from hemjax.models.scaling import fit_scaler, scale
from hemjax.models.scorer import ScoreNetwork

Params = dict[str, Any]  # "upper" and "lower" are trained; "scaler" is fixed by `init_params`.
Tensor = Any  # a JAX array on the device, or a NumPy array on its way there


class Action(NamedTuple):
    z: Tensor  # [] the Gaussian draw, kept because inverting tanh overflows
    taken: Tensor  # [] how many items
    order: Tensor  # [slots], of which the first `taken` are the choice; an end token that was drawn comes next
    stop: Tensor  # [] bool: this round is the last


class LogProbs(NamedTuple):
    upper: Array  # [] of z and stop
    lower: Array  # [] of the order, given the count


def init_params(key: Array, examples: Array, *, architecture: Architecture) -> Params:
    """Fresh weights, with features standardised by their spread over `examples` [items, features]."""
    upper_key, lower_key = jax.random.split(key)
    items = jnp.zeros((1, examples.shape[1]))
    params = {
        "scaler": fit_scaler(examples),
        "lower": _lower(architecture, items).init(lower_key, items, 1, 1)["params"],
    }
    if architecture.has_upper_level:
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
    items = scale(params["scaler"], features)
    z, stop = jnp.zeros(()), jnp.zeros((), bool)
    if architecture.has_upper_level:
        z, stop = _draw_upper(_upper(params, items, size, architecture), None if keys is None else keys[0])
    ratio = ratio_of(z) if architecture.has_upper_level else 1.0 if architecture.ratio is None else architecture.ratio
    # The nudge keeps a product that is whole, such as 0.29 * 100, from rounding down.
    count = jnp.floor(size * ratio * (1 + 1e-6)).astype(int)
    count = jnp.minimum(count, size if limit is None else jnp.minimum(size, limit))
    choose = partial(_lower(architecture, items).apply, {"params": params["lower"]}, items, size, count)
    key = None if keys is None else keys[1]
    order = jnp.asarray(choose(key, size - 1) if architecture.end_token else choose(key))
    if architecture.end_token:
        count = jnp.min(jnp.where(order == size - 1, jnp.arange(len(order)), count))
    return Action(z, count, order, stop & architecture.sequential)


def log_probs(
    params: Params, features: Array, size: ArrayLike, action: Action, *, architecture: Architecture
) -> LogProbs:
    """Each level's log-probability of `action`. The upper one is z's density, as tanh adds no weight to it."""
    items = scale(params["scaler"], features)
    upper = jnp.zeros(())
    if architecture.has_upper_level:
        mean, log_deviation, stop_logit = _upper(params, items, size, architecture)
        upper = jax.scipy.stats.norm.logpdf(action.z, mean, jnp.exp(log_deviation))
        if architecture.sequential:
            upper += nn.log_sigmoid(jnp.where(action.stop, stop_logit, -stop_logit))
    count, order = action.taken, jnp.asarray(action.order)
    if architecture.end_token:
        count += order[count] == size - 1  # A choice that reached the limit ended without drawing the token.
    lower = _lower(architecture, items).apply({"params": params["lower"]}, items, size, count, order, method="log_prob")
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


def _lower(architecture: Architecture, items: Array) -> nn.Module:
    if callable(architecture.decoder):
        return architecture.decoder(architecture.width)
    if architecture.decoder == "scores":
        return ScoreNetwork(architecture.width, architecture.encoder)
    return PointerNetwork(items.shape[1], architecture.width, architecture.attention, architecture.encoder)
