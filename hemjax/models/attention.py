"""Attention of one query over items whose keys are projected once, outside any decoding loop."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from hemjax.data.architecture import Attention as Kind

MASKED = -1e9  # Finite, so that a step with nothing left to choose gives no NaN.
_EXPONENT_LIMIT = 40.0  # The product of two such exponentials still fits float32.


class Memory(NamedTuple):
    keys: Array  # [width, slots]
    values: Array  # [slots, width]


class Attention(nn.Module):
    """Scores `v . tanh(W q + U r)` if additive, else `W q . U r / sqrt(width)`."""

    width: int
    kind: Kind

    def setup(self) -> None:
        init = nn.initializers.lecun_normal()
        self.query_kernel = self.param("query_kernel", init, (self.width, self.width))
        self.key_kernel = self.param("key_kernel", init, (self.width, self.width))
        self.query_bias = self.param("query_bias", nn.initializers.zeros, (self.width,))
        if self.kind == "additive":
            self.weights = self.param("weights", nn.initializers.normal(self.width**-0.5), (self.width,))

    def remember(self, embeddings: Array) -> Memory:
        values = embeddings @ self.key_kernel
        return Memory(_exp_twice(values.T) if self.kind == "additive" else values.T, values)

    def scores(self, query: Array, memory: Memory) -> Array:
        query = query @ self.query_kernel + self.query_bias
        if self.kind == "dot":
            return query * self.width**-0.5 @ memory.keys
        return _weighted_tanh(self.weights, _exp_twice(query), memory.keys)

    def glimpse(self, query: Array, memory: Memory, allowed: Array) -> Array:
        return nn.softmax(jnp.where(allowed, self.scores(query, memory), MASKED)) @ memory.values


def _exp_twice(values: Array) -> Array:
    return jnp.exp(jnp.clip(2 * values, -_EXPONENT_LIMIT, _EXPONENT_LIMIT))


@jax.checkpoint
def _weighted_tanh(weights: Array, exp_query: Array, exp_keys: Array) -> Array:
    """tanh(q + k) = 1 - 2 / (1 + exp(2q) exp(2k)): a division per entry in place of a tanh."""
    return weights @ (1 - 2 / (1 + exp_query[:, None] * exp_keys))
