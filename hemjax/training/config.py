"""The options of training and evaluation. The command line and the Python functions both take these."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

from hemjax.data.errors import require, require_choices

MAX_WORKERS = 1024
DEFAULT_TIME_LIMIT = 60.0  # outside training
Method = Literal["auto", "hem", "hem-no-h", "hem-ratio", "hem-ratio-order", "hem-plus", "sbp", "reorder"]

_SHARED = {"solves": 3200, "batch_instances": 4, "validate_every": 5, "width": 128, "attention": "additive"}
_HEM = _SHARED | {
    "reward": "time",
    "protocol": "single-round",
    "encoder": "lstm",
    "ratio": None,
    "ratios": 2,
    "orders": 2,
    "upper_rate": 5e-4,
    "lower_rate": 1e-4,
    "imitation_steps": 0,
}
_REORDER = {"axes": "both", "split": "blocks", "clusters": 20, "cluster_file": None, "pooling": "mean", "layers": 1}
# Each method's options, with their defaults.
DEFAULTS: dict[Method, dict[str, Any]] = {
    "auto": {},
    "hem": _HEM,
    "hem-no-h": _HEM,
    "hem-ratio": _HEM | {"ratio": 0.2},
    "hem-ratio-order": _HEM | {"ratio": 0.2},
    "hem-plus": _HEM
    | {
        "width": 32,
        "attention": "dot",
        "encoder": "set",
        "imitation_steps": 800,
        "upper_rate": 1e-2,
        "lower_rate": 1e-3,
    },
    "sbp": _HEM | {"ratio": 0.2, "width": 32, "lower_rate": 0.02},
    "reorder": _SHARED
    | _REORDER
    | {"reward": "iterations", "encoder": "lstm", "solves": 40_000, "orders": 8, "validate_every": 10}
    | {"graph_width": 32, "upper_rate": 0.08, "lower_rate": 1e-3},
}


@dataclass(frozen=True, kw_only=True)
class MethodConfig:
    """An option that is left out takes the method's default."""

    method: Method = "auto"
    """auto keeps whatever is fastest on validation instances. The others are trained and saved as asked."""
    reward: Literal["time", "integral", "bound", "iterations"] | None = None
    """Less time, primal-dual integral or iterations, or more gain in the root's bound. (time; reorder: iterations)"""
    solves: int | None = None
    """Stop after this many sampled solves. (3200; reorder: 40000)"""
    batch_instances: int | None = None
    """Instances per gradient step. (4)"""
    orders: int | None = None
    """Orders drawn per instance, or per ratio. (2; reorder: 8)"""
    upper_rate: float | None = None
    """Adam's learning rate for the ratio head, or for the weights of scores. (5e-4; reorder: 0.08)"""
    lower_rate: float | None = None
    """Adam's learning rate for the other networks. (1e-4; reorder: 1e-3)"""
    validate_every: int | None = None
    """Gradient steps between validations. (5; reorder: 10)"""
    width: int | None = None
    """Size of the pointer network's hidden states. (128)"""
    attention: Literal["additive", "dot"] | None = None
    """The papers' additive attention, or the cheaper dot product. (additive)"""
    encoder: Literal["lstm", "set"] | None = None
    """The papers' LSTM, or a cheaper encoder that ignores the items' order. (lstm)"""
    protocol: Literal["single-round", "every-round"] | None = None
    """Cuts: the paper's one root round, or every round of stock SCIP. (single-round)"""
    ratio: float | None = None
    """Cuts: take this share of them, in place of learning how many."""
    ratios: int | None = None
    """Cuts: ratios drawn per instance. (2)"""
    imitation_steps: int | None = None
    """Cuts: steps of imitating the look-ahead teacher, before any reward. (0; hem-plus: 800)"""
    axes: Literal["columns", "rows", "both"] | None = None
    """reorder: what to reorder. (both)"""
    split: Literal["blocks", "names", "file", "structure", "hypergraph", "single"] | None = None
    """reorder: how to form clusters. `single` gives each column and row a score of its own. (blocks)"""
    clusters: int | None = None
    """reorder: the most clusters on each side. (20)"""
    cluster_file: Path | None = None
    """reorder: a CSV file of names or patterns, each with its cluster."""
    pooling: Literal["mean", "max", "min"] | None = None
    """reorder: how a cluster's embeddings become one. (mean)"""
    graph_width: int | None = None
    """reorder: size of the GCNN's embeddings. (32)"""
    layers: int | None = None
    """reorder: the GCNN's layers. (1)"""

    def __post_init__(self) -> None:
        require_choices(self)
        defaults = DEFAULTS[self.method] | ({"split": "file"} if self.cluster_file and self.method == "reorder" else {})
        for name in METHOD_OPTIONS:
            if getattr(self, name) is None:
                object.__setattr__(self, name, defaults.get(name))
            owner = "reorder" if name not in _HEM else "hem"
            chosen = getattr(self, name) is not None
            require(name in defaults or not chosen, f"{name} is an option of method {owner}, not {self.method}")
        if self.cluster_file is not None:
            object.__setattr__(self, "cluster_file", Path(self.cluster_file))
        for name in ("solves", "batch_instances", "ratios", "orders", "upper_rate", "lower_rate", "validate_every"):
            _require_positive(self, name)
        require((self.imitation_steps or 0) >= 0, "imitation_steps must be 0 or more")
        unfit = "bound" if self.method == "reorder" else "iterations"
        require(self.reward != unfit, f"method {self.method} cannot learn from the reward {unfit}")
        require(self.method != "hem-no-h" or self.ratio is None, "method hem-no-h has no ratio")
        if self.method != "auto":
            require((self.ratios or 1) * (self.orders or 1) > 1, "an instance needs two samples, to give a baseline")
            learns_ratio = self.method in ("hem", "hem-plus") and self.ratio is None
            require(self.ratios != 1 or not learns_ratio, "ratios must be 2 or more, to give a baseline")


Settled = Any
"""A `MethodConfig` as its method sees it: each of that method's options has a value."""
METHOD_OPTIONS = tuple(option.name for option in fields(MethodConfig) if option.name != "method")


@dataclass(frozen=True, kw_only=True)
class CommonConfig:
    time_limit: float | None = None
    """Seconds per solve. Default: a thirtieth of the run in training; 60, or training's if longer, in evaluation."""
    solver: Literal["scip", "highs", "clp", "gurobi"] | None = None
    """Default: the policy's, else SCIP for MILPs and HiGHS for LPs."""
    relax: bool = False
    """Drop integrality."""
    workers: int | None = None
    """Solver processes. Default: the cores available, or the cluster's threads."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then run the solves."""

    def __post_init__(self) -> None:
        require_choices(self)
        _require_positive(self, "time_limit")
        require(self.workers is None or 1 <= self.workers <= MAX_WORKERS, f"workers must be from 1 to {MAX_WORKERS}")


@dataclass(frozen=True, kw_only=True)
class RunConfig(CommonConfig):
    minutes: float = 15.0
    """The most wall time for the whole run, validation included."""
    seed: int = 0
    """Seed of the split, the search and the weights."""
    split_seed: int | None = None
    """Another seed for the split alone."""
    tensorboard: bool = False
    """Also log the metrics for TensorBoard."""
    save_rollouts: bool = False
    """Keep each step's samples as plain arrays."""


@dataclass(frozen=True, kw_only=True)
class TrainConfig(MethodConfig, RunConfig):
    def __post_init__(self) -> None:
        MethodConfig.__post_init__(self)
        RunConfig.__post_init__(self)
        _require_positive(self, "minutes")
        require(0 <= self.seed < 2**31, "seed must be between 0 and 2147483647")
        require((self.split_seed or 0) >= 0, "split_seed must be 0 or more")
        for_any = self.method in ("auto", "reorder")
        require(for_any or self.solver in (None, "scip"), f"method {self.method} is for SCIP, not for {self.solver}")

    @staticmethod
    def options_in(saved: dict[str, Any]) -> dict[str, Any]:
        """Those of a saved config that bear on its method."""
        return {
            name: value
            for name, value in saved.items()
            if name not in METHOD_OPTIONS or name in DEFAULTS[saved["method"]]
        }

    def as_json(self) -> dict[str, Any]:
        values = {option.name: getattr(self, option.name) for option in fields(TrainConfig)}
        return values | {"cluster_file": self.cluster_file and str(Path(self.cluster_file).resolve())}


@dataclass(frozen=True)
class OwnParts:
    """A researcher's code, which only the Python function takes."""

    reward: Callable | None = None  # (Result, time limit) -> a number, where higher is better
    encoder: Callable | None = None  # a Flax module class with the interface of `models.SetEncoder`
    features: tuple[Callable, ...] = ()  # each CutRound -> [cuts]

    def names(self) -> list[str]:
        return [
            getattr(part, "__name__", type(part).__name__)
            for part in (self.reward, self.encoder, *self.features)
            if part
        ]


@dataclass(frozen=True, kw_only=True)
class EvaluateConfig(CommonConfig):
    seeds: int = 1
    """Solver seeds per instance."""
    safety_net: bool = True
    """Let a solve go back to stock behaviour."""
    controls: bool = True
    """Also run stock with another seed, and the policy's settings without its network and with random choices."""
    baselines: bool = False
    """Also run the cut-selection paper's baselines, under the policy's settings."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_positive(self, "seeds")


@dataclass(frozen=True, kw_only=True)
class VariabilityConfig(CommonConfig):
    draws: int = 10
    """Solves of each kind."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(2 <= self.draws <= 10_000, "draws must be from 2 to 10,000")


def _require_positive(config: object, name: str) -> None:
    value = getattr(config, name)
    require(value is None or 0 < value < math.inf, f"{name} must be above 0, not {value}")
