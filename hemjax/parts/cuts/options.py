"""The named cut-selection methods, and the options that only they have."""

from dataclasses import dataclass
from typing import Any, Literal

from hemjax.data.errors import require
from hemjax.learning.options import DEFAULTS
from hemjax.measuring.options import require_positive
from hemjax.policy.portfolio.processes import CAN_FORK

_NETWORK = {"width": 128, "attention": "additive", "encoder": "lstm", "decoder": "pointer", "features": ()}
_HEM = DEFAULTS | _NETWORK | {"protocol": "single-round", "ratio": None, "ratios": 2, "orders": 2, "imitation_steps": 0}
_HEM |= {"upper_rate": 5e-4, "lower_rate": 1e-4, "share_root": False}
_SMALL = {"width": 32, "attention": "dot", "encoder": "set", "decoder": "scores"}
_QUICK = {"imitation_steps": 800, "upper_rate": 1e-2, "lower_rate": 1e-3, "loss": "ppo", "epochs": 4, "window": 5}
METHODS = {
    "hem": _HEM,
    "hem-no-h": _HEM,
    "hem-ratio": _HEM | {"ratio": 0.2},
    "hem-ratio-order": _HEM | {"ratio": 0.2},
    "hem-plus": _HEM | _SMALL | _QUICK,
    "sbp": _HEM | {"ratio": 0.2, "width": 32, "decoder": "scores", "lower_rate": 0.02},
}


@dataclass(frozen=True, kw_only=True)
class Options:
    protocol: Literal["single-round", "every-round"] | None = None
    """Cuts: the paper's one root round, or every round of stock SCIP. (single-round)"""
    ratio: float | None = None
    """Cuts: take this share of them, in place of learning how many."""
    ratios: int | None = None
    """Cuts: ratios drawn per instance. (2)"""
    share_root: bool | None = None
    """Cuts: under single-round, one worker solves an instance's root once, and forks for each sample. (False)"""
    imitation_steps: int | None = None
    """Cuts: steps of imitating the look-ahead teacher, before any reward. (0; hem-plus: 800)"""
    decoder: str | None = None
    """Cuts: the paper's pointer, one of scores for each cut, or your own. (pointer; hem-plus, sbp: scores)"""
    features: tuple[str, ...] | None = None
    """Cuts: further features of your own."""

    def check(self: Any) -> None:
        if self.method not in METHODS:
            return
        require_positive(self, "ratios")
        require(self.imitation_steps >= 0, "imitation_steps must be 0 or more")
        require(self.reward != "iterations", f"method {self.method} cannot learn from the reward iterations")
        require(self.method != "hem-no-h" or self.ratio is None, "method hem-no-h has no ratio")
        require(self.method != "sbp" or not self.loss, "method sbp learns by evolution, so it takes no loss")
        require(self.method != "sbp" or not self.share_root, "method sbp cannot share a root among its samples")
        require(not self.share_root or CAN_FORK, "sharing a root needs Linux or macOS")
        learns_ratio = self.method in ("hem", "hem-plus") and self.ratio is None
        require(self.ratios != 1 or not learns_ratio, "ratios must be 2 or more, to give a baseline")
