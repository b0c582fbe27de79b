"""A sweep's TOML file."""

import tomllib
from dataclasses import dataclass, field, fields
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, Literal

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from hemjax.data.errors import InputError, require, require_choices
from hemjax.training.config import TrainConfig

MAX_TRIALS = 10_000
_THE_SWEEPS_OWN = ("seed", "split_seed")
_SHARED_BY_ALL = ("relax", "solver", "workers", "scheduler")


@dataclass(frozen=True)
class SweepPlan:
    instances: str  # relative to the file
    space: dict[str, Any]  # by option, a list of values or a table with low, high and optionally log
    fixed: dict[str, Any] = field(default_factory=dict)
    search: Literal["grid", "random", "tpe"] = "grid"
    trials: int = 20  # of random and tpe
    seeds: list[int] = field(default_factory=lambda: [0])
    score: Literal["time", "integral", "iterations", "bound"] = "time"
    prune: bool = True

    def __post_init__(self) -> None:
        require_choices(self)
        options = {option.name for option in fields(TrainConfig)} - {*_THE_SWEEPS_OWN}
        for name in (*self.space, *self.fixed):
            require(
                name in options, f"{name} is not an option to set; see `hemjax train --help`, and `seeds` for seeds"
            )
        for name in self.space:
            require(
                name not in (*_SHARED_BY_ALL, *self.fixed), f"{name} must be the same for all trials, in [fixed] alone"
            )
        require(self.space and self.seeds, "a sweep needs an option in [space], and a seed")
        self.distributions()
        if self.search == "grid":
            require(all(isinstance(values, list) for values in self.space.values()), "a grid needs lists of values")
        require(1 <= self.count <= MAX_TRIALS, f"a sweep has 1 to {MAX_TRIALS:,} trials, not {self.count:,}")
        for seed in self.seeds:
            TrainConfig(**self.fixed, **{name: _first(values) for name, values in self.space.items()}, seed=seed)

    @property
    def count(self) -> int:
        return prod(map(len, self.space.values())) if self.search == "grid" else self.trials

    def grid(self) -> list[dict[str, Any]]:
        return [dict(zip(self.space, values, strict=True)) for values in product(*self.space.values())]

    def distributions(self) -> dict[str, BaseDistribution]:
        return {name: _distribution(values) for name, values in self.space.items()}


def read_plan(path: Path) -> SweepPlan:
    require(path.is_file(), f"{path}: no such file")
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        known = [option.name for option in fields(SweepPlan)]
        for name in table:
            require(name in known, f"{name} is not a key of a sweep; there are {', '.join(known)}")
        require({"instances", "space"} <= table.keys(), "a sweep needs `instances` and [space]")
        table["instances"] = str((path.parent / table["instances"]).resolve())
        return SweepPlan(**table)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"{path}: {error}") from None


def _first(values: list | dict) -> Any:
    return values[0] if isinstance(values, list) else values["low"]


def _distribution(values: list | dict) -> BaseDistribution:
    if isinstance(values, list):
        return CategoricalDistribution(values)
    require(isinstance(values, dict) and {"low", "high"} <= values.keys(), "a range is a list, or has low and high")
    whole = isinstance(values["low"], int) and isinstance(values["high"], int)
    return (IntDistribution if whole else FloatDistribution)(**values)
