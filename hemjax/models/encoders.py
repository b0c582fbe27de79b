"""Encoders map items [slots, features], of which the first `size` are real, to embeddings and a summary."""

from collections.abc import Callable

import flax.linen as nn
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from hemjax.data.architecture import Encoder
from hemjax.models.lstm import LSTM, State


class SequenceEncoder(nn.Module):
    """The paper's encoder: an LSTM that reads the items in the order given."""

    width: int

    @nn.compact
    def __call__(self, items: Array, size: ArrayLike) -> tuple[Array, State]:
        blank = jnp.zeros(self.width)
        return LSTM(items.shape[1], self.width, name="lstm")(items, size, (blank, blank))


class SetEncoder(nn.Module):
    """Embeds each item beside the mean of all, so their order does not matter."""

    width: int

    @nn.compact
    def __call__(self, items: Array, size: ArrayLike) -> tuple[Array, State]:
        real = jnp.arange(len(items))[:, None] < size
        alone = jnp.tanh(nn.Dense(self.width, name="alone")(items))
        mean = jnp.sum(alone, axis=0, where=real) / jnp.maximum(size, 1)
        together = nn.Dense(self.width, name="item")(alone) + nn.Dense(self.width, name="mean")(mean)
        return jnp.where(real, jnp.tanh(together), 0), (mean, mean)


class AloneEncoder(nn.Module):
    """Embeds each item by itself."""

    width: int

    @nn.compact
    def __call__(self, items: Array, size: ArrayLike) -> tuple[Array, State]:
        return jnp.tanh(nn.Dense(self.width, name="alone")(items)), (jnp.zeros(self.width), jnp.zeros(self.width))


def encoder_class(encoder: Encoder) -> Callable:
    built_in = {"lstm": SequenceEncoder, "set": SetEncoder, "alone": AloneEncoder}
    return built_in[encoder] if isinstance(encoder, str) else encoder
