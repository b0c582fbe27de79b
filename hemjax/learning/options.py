"""The options of every network that is trained on rewards. One that is left out takes the method's default."""

from dataclasses import dataclass
from typing import Any, Literal

from hemjax.data.errors import require
from hemjax.measuring.options import require_positive

REWARD_NAMES = ("time", "integral", "bound", "iterations")
DEFAULTS: dict[str, Any] = {
    "reward": "time",
    "solves": 3200,
    "batch_instances": 4,
    "orders": 4,
    "lower_rate": 1e-2,
    "validate_every": 5,
    "window": 1,
    "epochs": 1,
    "loss": None,
    "optimizer": None,
}
"""Those of a part of your own. The built-in methods change some, and add others."""


@dataclass(frozen=True, kw_only=True)
class NetworkOptions:
    reward: str | None = None
    """Less time, integral or iterations, more gain in the root's bound, or your own. (time; reorder: iterations)"""
    solves: int | None = None
    """Stop after this many sampled solves. (3200; reorder: 40000)"""
    batch_instances: int | None = None
    """Instances per gradient step. (4)"""
    orders: int | None = None
    """Samples drawn per instance, or per ratio. (2; reorder: 8; a part of your own: 4)"""
    upper_rate: float | None = None
    """Adam's learning rate for the ratio head, or for the weights of scores. (5e-4; reorder: 0.08)"""
    lower_rate: float | None = None
    """Adam's learning rate for the other networks. (1e-4; reorder: 1e-3; a part of your own: 0.01)"""
    validate_every: int | None = None
    """Gradient steps between validations. (5; reorder: 10)"""
    window: int | None = None
    """Weights are judged by the mean of this many validations, so that no lucky one picks them. (1; hem-plus and
    reorder: 5)"""
    epochs: int | None = None
    """Updates from each batch. More than one needs a loss such as ppo. (1; hem-plus: 4)"""
    loss: str | None = None
    """ppo, or your own, from a `hemjax.losses.Sample` to a number. (REINFORCE; hem-plus: ppo)"""
    optimizer: str | None = None
    """Your own, from Optax. (Adam with a clipped norm)"""
    width: int | None = None
    """Size of the pointer network's hidden states. (128)"""
    attention: Literal["additive", "dot"] | None = None
    """The papers' additive attention, or the cheaper dot product. (additive)"""
    encoder: str | None = None
    """The papers' lstm, the cheaper set, which ignores the items' order, or your own. (lstm)"""

    def check(self: Any) -> None:
        require_positive(self, "solves", "batch_instances", "orders", "validate_every", "window", "epochs")
        require_positive(self, "upper_rate", "lower_rate")
        require(self.orders != 1 or (self.ratios or 1) > 1, "an instance needs two samples, to give a baseline")
