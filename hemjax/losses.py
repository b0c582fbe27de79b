"""Policy-gradient losses. Each is written for one example, sees only arrays, and is batched by `vmap`."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

__all__ = ["Sample", "hierarchical_advantages", "hierarchical_loss", "leave_one_out", "ppo_loss", "reinforce_loss"]

_LARGEST_LOG_RATIO = 1.0  # An order of many cuts can become vastly likelier, and would then swamp its batch.


class Sample(NamedTuple):
    """One sampled choice, as a loss of your own sees it. Each field is a scalar."""

    log_prob: Array  # under the weights that are being trained
    old_log_prob: Array  # under the weights that drew the choice
    advantage: Array  # scaled to a spread of 1 over the batch

    @property
    def entropy(self) -> Array:
        """A one-sample estimate of the policy's entropy, whose gradient estimates the entropy's."""
        fixed = jax.lax.stop_gradient(self.log_prob)
        return -fixed * (1 + self.log_prob - fixed)


def reinforce_loss(log_prob: Array, advantage: Array) -> Array:
    """A loss whose gradient is minus the REINFORCE estimate `advantage * grad log p` (Williams, 1992)."""
    return -jax.lax.stop_gradient(advantage) * log_prob


def ppo_loss(sample: Sample, clip: float = 0.2) -> Array:
    """The clipped objective of Schulman et al. (2017), under which a batch can serve for several updates."""
    ratio = jnp.exp(jnp.minimum(sample.log_prob - sample.old_log_prob, _LARGEST_LOG_RATIO))
    return -jnp.minimum(ratio * sample.advantage, jnp.clip(ratio, 1 - clip, 1 + clip) * sample.advantage)


def hierarchical_loss(log_probs: tuple[Array, Array], advantages: tuple[Array, Array]) -> Array:
    """The hierarchical policy gradient of Wang et al. (2023). Both arguments are (upper, lower).

    upper = E[grad log p(k | s) E[r | s, k]] and lower = E[grad log p(a | s, k) r(s, a)].
    """
    return reinforce_loss(log_probs[0], advantages[0]) + reinforce_loss(log_probs[1], advantages[1])


def leave_one_out(rewards: Array) -> Array:
    """Each of `rewards` [samples] minus the mean of the others. NaN marks a lost sample, which gets 0."""
    return jnp.nan_to_num(rewards - _mean_of_others(rewards))


def hierarchical_advantages(rewards: Array) -> tuple[Array, Array]:
    """Upper and lower advantages of one instance's `rewards` [ratios, orders], where a row shares its ratio.

    The upper baseline is the other ratios' mean. The lower one is the other orders' at the same ratio, which keeps
    the luck of the ratio out of the lower gradient; with one order per ratio it is the upper baseline.
    """
    upper = jnp.nan_to_num(rewards - _mean_of_others(jnp.nanmean(rewards, axis=1))[:, None])
    return upper, upper if rewards.shape[1] == 1 else jax.vmap(leave_one_out)(rewards)


def _mean_of_others(values: Array) -> Array:
    return jnp.nanmean(jnp.where(jnp.eye(len(values), dtype=bool), jnp.nan, values), axis=1)
