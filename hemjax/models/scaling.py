"""Standardising features, with a scaler that is fitted once and never trained."""

import jax
import jax.numpy as jnp
from jax import Array

_SCALED_RANGE = 8.0
_MIN_DEVIATION = 0.01


def fit_scaler(examples: Array) -> dict[str, Array]:
    """From `examples` [items, features]."""
    squashed = _squash(examples)
    return {"mean": squashed.mean(0), "deviation": jnp.maximum(squashed.std(0), _MIN_DEVIATION)}


def scale(scaler: dict[str, Array], features: Array) -> Array:
    scaler = jax.lax.stop_gradient(scaler)
    return jnp.clip((_squash(features) - scaler["mean"]) / scaler["deviation"], -_SCALED_RANGE, _SCALED_RANGE)


def _squash(features: Array) -> Array:
    return jnp.sign(features) * jnp.log1p(jnp.abs(features))
