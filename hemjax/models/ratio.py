"""The upper level of HEM: a tanh-Gaussian over the share of items to take."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from hemjax.data import architecture
from hemjax.models.attention import Attention
from hemjax.models.encoders import encoder_class

ATTENTION_PASSES = 3
LOG_DEVIATION_RANGE = (-20.0, 2.0)
STOP_PRIOR = -2.5  # An untrained policy ends separation in one round out of thirteen.


class RatioDistribution(NamedTuple):
    mean: Array  # [] of z, where the ratio is (tanh z + 1) / 2
    log_deviation: Array  # []
    stop_logit: Array  # [] for ending separation after this round


class RatioHead(nn.Module):
    """Reads the first `size` rows of `items` [slots, features]."""

    width: int = 128
    attention: architecture.Attention = "additive"
    encoder: architecture.Encoder = "lstm"

    @nn.compact
    def __call__(self, items: Array, size: ArrayLike) -> RatioDistribution:
        embeddings, (summary, _) = encoder_class(self.encoder)(self.width, name="reader")(items, size)
        attention = Attention(self.width, self.attention, name="attention")
        memory = attention.remember(embeddings)
        for _ in range(ATTENTION_PASSES):
            summary = attention.glimpse(summary, memory, jnp.arange(len(items)) < size)
        for layer in range(2):
            summary = nn.relu(nn.Dense(self.width, name=f"hidden_{layer}")(summary))
        mean, log_deviation, stop = nn.Dense(3, kernel_init=nn.initializers.normal(1e-3), name="output")(summary)
        return RatioDistribution(mean, jnp.clip(log_deviation, *LOG_DEVIATION_RANGE), stop + STOP_PRIOR)


def ratio_of(z: ArrayLike) -> Array:
    return (jnp.tanh(z) + 1) / 2
