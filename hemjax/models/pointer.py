"""The pointer network: a distribution over ordered subsets of a given length (Vinyals et al., 2015)."""

from collections.abc import Callable
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from hemjax.data import architecture
from hemjax.models.attention import MASKED, Attention, Memory
from hemjax.models.encoders import encoder_class
from hemjax.models.lstm import LSTM, State
from hemjax.models.padding import longest

LOGIT_RANGE = 5.0
STEPS_AT_ONCE = 64  # Bounds the memory of scoring, whatever the number of steps.


class _Encoded(NamedTuple):
    glimpse: Memory
    pointer: Memory
    state: State


class PointerNetwork(nn.Module):
    """Points at `count` of the first `size` rows of `items` [slots, features], one at a time and each at most once."""

    features: int
    width: int = 128
    attention: architecture.Attention = "additive"
    encoder: architecture.Encoder = "lstm"

    def setup(self) -> None:
        self.reader = encoder_class(self.encoder)(self.width)
        self.decoder = LSTM(self.features, self.width)
        self.glimpse = Attention(self.width, self.attention)
        self.pointer = Attention(self.width, self.attention)
        self.start = self.param("start", nn.initializers.normal(0.1), (self.features,))

    def __call__(
        self, items: Array, size: ArrayLike, count: ArrayLike, key: Array | None = None, end: ArrayLike = -1
    ) -> Array:
        """An order [slots], whose first `count` entries are the choice. It is sampled with a key, else greedy.

        It ends early once the item `end` has been chosen.
        """
        items = jnp.asarray(items)
        encoded = self._encode(items, size)
        slots = jnp.arange(len(items))
        draws = None if key is None else jax.random.uniform(key, slots.shape)

        def choose(carry: tuple) -> tuple:
            step, _, order, free, previous, state = carry
            state = self.decoder.step(self.decoder.drive(previous), state)
            scores = self._scores(state[0], encoded, free)
            choice = jnp.argmax(scores) if draws is None else _draw(draws[step], _logits(scores, free), free)
            return step + 1, choice == end, order.at[step].set(choice), free & (slots != choice), items[choice], state

        start: tuple = 0, False, jnp.zeros_like(slots), slots < size, self.start, encoded.state
        self.decoder.drive(self.start)  # Flax must create the decoder's weights outside the loop.
        return jax.lax.while_loop(lambda carry: (carry[0] < count) & ~carry[1], choose, start)[2]

    def log_prob(self, items: Array, size: ArrayLike, count: ArrayLike, order: Array) -> Array:
        """The log-probability of the first `count` entries of `order` [slots]."""
        items = jnp.asarray(items)
        encoded = self._encode(items, size)
        slots = jnp.arange(len(items))
        # The decoder's input is the previous choice, so a known order gives every query ahead of the attention.
        queries, _ = self.decoder(jnp.vstack([self.start, items[order[:-1]]]), count, encoded.state)
        taken_at = jnp.full_like(slots, len(items)).at[order].min(jnp.where(slots < count, slots, len(items)))

        def step_log_prob(step: Array, query: Array, choice: Array) -> Array:
            free = (slots < size) & (taken_at >= step)
            chances = nn.log_softmax(_logits(self._scores(query, encoded, free), free))
            return jnp.sum(chances, where=(slots == choice) & (step < count))

        last = longest(jnp.asarray(count))

        @jax.checkpoint
        def block_log_prob(block: tuple[Array, Array, Array]) -> Array:
            return jax.lax.cond(block[0][0] < last, lambda: self._map_steps(step_log_prob, block).sum(), lambda: 0.0)

        at_once = min(STEPS_AT_ONCE, len(items))
        spare = -len(items) % at_once
        steps = jnp.arange(len(items) + spare), jnp.pad(queries, ((0, spare), (0, 0))), jnp.pad(order, (0, spare))
        blocks = jax.tree.map(lambda rows: rows.reshape(-1, at_once, *rows.shape[1:]), steps)
        return jax.lax.map(block_log_prob, blocks).sum()

    def _map_steps(self, function: Callable[..., Array], steps: tuple[Array, ...]) -> Array:
        if self.attention == "dot":
            return jax.vmap(function)(*steps)
        # One step's [width, slots] table fits a CPU's cache. A block of them does not, and takes several times longer.
        return jax.lax.platform_dependent(
            *steps, cpu=lambda *rows: jax.lax.map(lambda row: function(*row), rows), default=jax.vmap(function)
        )

    def _encode(self, items: Array, size: ArrayLike) -> _Encoded:
        embeddings, state = self.reader(items, size)
        return _Encoded(self.glimpse.remember(embeddings), self.pointer.remember(embeddings), state)

    def _scores(self, query: Array, encoded: _Encoded, free: Array) -> Array:
        """One decoding step, for sampling, greedy choice and scoring alike: glimpse, then point."""
        query = self.glimpse.glimpse(query, encoded.glimpse, free)
        return jnp.where(free, self.pointer.scores(query, encoded.pointer), MASKED)


def _logits(scores: Array, free: Array) -> Array:
    return jnp.where(free, LOGIT_RANGE * jnp.tanh(scores), MASKED)


def _draw(uniform: Array, logits: Array, free: Array) -> Array:
    """Invert the distribution function. Whatever the rounding, the result is a free slot."""
    cumulative = jnp.cumsum(jnp.exp(logits))
    return jnp.argmax(free * (1 + (cumulative >= uniform * cumulative[-1])))
