"""A decoder with no loop: each item gets one score, and orders follow the Plackett-Luce distribution."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from hemjax.data import architecture
from hemjax.models.attention import MASKED
from hemjax.models.encoders import encoder_class


class ScoreNetwork(nn.Module):
    """Has the interface of `PointerNetwork`."""

    width: int = 32
    encoder: architecture.Encoder = "set"

    @nn.compact
    def scores(self, items: Array, size: ArrayLike) -> Array:
        embeddings, _ = encoder_class(self.encoder)(self.width, name="reader")(items, size)
        hidden = nn.relu(nn.Dense(self.width, name="hidden")(jnp.hstack([embeddings, items])))
        return jnp.where(jnp.arange(len(items)) < size, nn.Dense(1, name="output")(hidden)[:, 0], MASKED)

    def __call__(self, items: Array, size: ArrayLike, count: ArrayLike, key: Array | None = None) -> Array:
        scores = self.scores(items, size)
        return jnp.argsort(-scores if key is None else -scores - jax.random.gumbel(key, scores.shape))

    def log_prob(self, items: Array, size: ArrayLike, count: ArrayLike, order: Array) -> Array:
        scores, slots = self.scores(items, size), jnp.arange(len(items))
        taken = jnp.zeros(len(items), bool).at[order].max(slots < count)
        chosen = jnp.where(slots < count, scores[order], MASKED)
        left_over = nn.logsumexp(jnp.where(taken, MASKED, scores))
        rivals = jnp.logaddexp(jax.lax.cumlogsumexp(chosen, reverse=True), left_over)
        return jnp.sum(chosen - rivals, where=slots < count)
