"""A sweep's TOML file."""

import json
import tomllib
from dataclasses import dataclass, field, fields
from math import prod
from pathlib import Path
from typing import Any, Literal

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from hemjax.data.errors import InputError, require, require_choices
from hemjax.training.config import TrainConfig

MAX_TRIALS = 10_000
SET_BY_THE_SWEEP = ("seed", "split_seed")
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
        options = {option.name for option in fields(TrainConfig)} - {*SET_BY_THE_SWEEP}
        for name in (*self.space, *self.fixed):
            require(name in options, f"{name} is not an option to set; see `hemjax train --help`, or `seeds`")
            shared = name in (*_SHARED_BY_ALL, *self.fixed)
            require(not shared or name not in self.space, f"{name} must be the same for all trials, in [fixed] alone")
        require(self.space and self.seeds, "a sweep needs an option in [space], and a seed")
        self.distributions()
        if self.search == "grid":
            require(all(isinstance(values, list) for values in self.space.values()), "a grid needs lists of values")
        require(1 <= self.count <= MAX_TRIALS, f"a sweep has 1 to {MAX_TRIALS:,} trials, not {self.count:,}")

    @property
    def count(self) -> int:
        return prod(map(len, self.space.values())) if self.search == "grid" else self.trials

    def distributions(self) -> dict[str, BaseDistribution]:
        return {name: _distribution(values) for name, values in self.space.items()}


def read_plan(path: Path, *, complete: bool = True) -> SweepPlan:
    """The options of a plan that is not `complete` may need others to make sense, so only training checks them."""
    require(path.is_file(), f"{path}: no such file")
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        known = [option.name for option in fields(SweepPlan)]
        for name in table:
            require(name in known, f"{name} is not a key of a sweep; there are {', '.join(known)}")
        require({"instances", "space"} <= table.keys(), "a sweep needs `instances` and [space]")
        table["instances"] = str((path.parent / table["instances"]).resolve())
        if code := table.get("fixed", {}).get("code"):
            require(isinstance(code, list), "code must be a list of .py files")
            table["fixed"]["code"] = [str((path.parent / file).resolve()) for file in code]
        plan = SweepPlan(**table)
        first = {name: values[0 if isinstance(values, list) else "low"] for name, values in plan.space.items()}
        for seed in plan.seeds if complete else ():
            TrainConfig(**plan.fixed, **first, seed=seed)
        return plan
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"{path}: {error}") from None


def _distribution(values: list | dict) -> BaseDistribution:
    if isinstance(values, list):  # As JSON text, since Optuna cannot store a choice that is itself a list.
        return CategoricalDistribution([json.dumps(value) for value in values])
    require(isinstance(values, dict) and {"low", "high"} <= values.keys(), "a range is a list, or has low and high")
    whole = isinstance(values["low"], int) and isinstance(values["high"], int)
    return (IntDistribution if whole else FloatDistribution)(**values)
