"""The options of training and evaluation. The command line and the Python functions both take these."""

import math
from dataclasses import dataclass, fields
from typing import Literal

from hemjax.data.architecture import Architecture, Attention, Encoder
from hemjax.data.errors import require, require_choices

MAX_WORKERS = 1024


@dataclass(frozen=True, kw_only=True)
class CutsConfig:
    reward: Literal["time", "integral", "bound"] = "time"
    """hem: minus the time, minus the primal-dual integral, or the gain in the root's dual bound."""
    protocol: Literal["single-round", "every-round"] = "single-round"
    """hem: the paper's one root round, or every round of stock SCIP."""
    attention: Attention = "additive"
    """hem: the paper's additive attention, or the cheaper dot product."""
    encoder: Encoder = "lstm"
    """hem: the paper's LSTM, or a cheaper encoder that ignores the candidates' order."""
    width: int = 128
    """hem: size of the hidden states."""
    ratio: float | None = None
    """hem: take this share of the cuts, in place of learning how many."""
    solves: int = 3200
    """hem: stop after this many sampled solves."""
    batch_instances: int = 4
    """hem: instances per gradient step."""
    ratios: int = 2
    """hem: ratios drawn per instance."""
    orders: int = 2
    """hem: orders drawn per ratio."""
    upper_rate: float = 5e-4
    """hem: Adam's learning rate for the ratio head."""
    lower_rate: float = 1e-4
    """hem: Adam's learning rate for the pointer network."""
    imitation_steps: int = 0
    """hem: steps of imitating the score of SCIP's own selector, before any reward."""
    validate_every: int = 5
    """hem: gradient steps between validations."""

    def __post_init__(self) -> None:
        require_choices(self)
        for name in ("solves", "batch_instances", "ratios", "orders", "upper_rate", "lower_rate", "validate_every"):
            _require_positive(self, name)
        require(self.imitation_steps >= 0, "imitation_steps must be 0 or more")
        require(self.ratios > 1 or self.architecture.ratio is not None, "ratios must be 2 or more, to give a baseline")
        require(self.ratios * self.orders > 1, "ratios times orders must be 2 or more, to give a baseline")

    @property
    def architecture(self) -> Architecture:
        return Architecture(self.width, self.attention, self.encoder, self.ratio, self.protocol == "every-round")

    @property
    def batch_size(self) -> int:
        return self.batch_instances * self.ratios * self.orders


@dataclass(frozen=True, kw_only=True)
class CommonConfig:
    time_limit: float | None = None
    """Seconds per solve. Default: a thirtieth of the run in training; 60, or training's if longer, in evaluation."""
    workers: int | None = None
    """Solver processes. Default: the cores available."""
    relax: bool = False
    """Drop integrality."""

    def __post_init__(self) -> None:
        _require_positive(self, "time_limit")
        require(self.workers is None or 1 <= self.workers <= MAX_WORKERS, f"workers must be from 1 to {MAX_WORKERS}")


@dataclass(frozen=True, kw_only=True)
class RunConfig(CommonConfig):
    method: Literal["auto", "hem"] = "auto"
    """auto keeps whatever is fastest on validation instances; hem is the paper's method and protocol."""
    minutes: float = 15.0
    """The most wall time for the whole run, validation included."""
    solver: Literal["scip"] = "scip"
    """The solver to train for."""
    seed: int = 0
    """Seed of the split, the search and the weights."""


@dataclass(frozen=True, kw_only=True)
class TrainConfig(CutsConfig, RunConfig):
    def __post_init__(self) -> None:
        CutsConfig.__post_init__(self)
        RunConfig.__post_init__(self)
        _require_positive(self, "minutes")
        require(0 <= self.seed < 2**31, "seed must be between 0 and 2147483647")
        for option in fields(CutsConfig):
            chosen = getattr(self, option.name) != option.default
            require(self.method == "hem" or not chosen, f"{option.name} is an option of method hem, not {self.method}")


@dataclass(frozen=True, kw_only=True)
class EvaluateConfig(CommonConfig):
    seeds: int = 1
    """Solver seeds per instance."""
    safety_net: bool = True
    """Let a solve go back to stock behaviour."""
    controls: bool = True
    """Also run stock with another seed, and a policy's settings with SCIP's selector and with random cuts."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_positive(self, "seeds")


def _require_positive(config: object, name: str) -> None:
    value = getattr(config, name)
    require(value is None or 0 < value < math.inf, f"{name} must be above 0, not {value}")
