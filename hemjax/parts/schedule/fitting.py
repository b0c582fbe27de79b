"""Fitting a schedule to stored runs. Each solver ran alone, and its progress tells what any turn would have given."""

from collections.abc import Mapping
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from hemjax.data.likeness import SLACK
from hemjax.data.progress import proven_gap
from hemjax.data.result import Result
from hemjax.measuring.statistics import SHIFT
from hemjax.parts.schedule.part import Schedule, Turn
from hemjax.solvers.knobs import Parameters
from hemjax.solvers.solver import solver_of

LONGEST_TURN = 4.0
_SECONDS, _GAPS = (0.25, 0.5, 1.0, 2.0, LONGEST_TURN), (0.01, 0.05, 0.2)
TURNS = [
    *(Turn(seconds) for seconds in (0.0, *_SECONDS)),
    *(Turn(seconds, gap, longer) for (seconds, longer), gap in product(combinations(_SECONDS, 2), _GAPS)),
]
_TIE_BREAKS = 1e-6 * np.arange(len(TURNS))  # for the shorter and plainer turn
_STARTS = ("lighter stock", "few rounds")
_SMALLEST_LEAF = 8  # instances


def candidates() -> dict[str, Parameters]:
    """The settings that SCIP's turn may have."""
    space = solver_of("scip").milp_space
    return {"stock SCIP": {}} | {name: space.parameters(space.starts[name]) for name in _STARTS}


class Evidence(NamedTuple):
    """For each instance, its traits, the time of the solver that takes over, and SCIP's run under each candidate."""

    traits: np.ndarray  # [instances, traits]
    seconds: np.ndarray  # [instances]
    runs: Mapping[str, list[Result]]

    def only(self, kept: np.ndarray) -> Evidence:
        runs = {
            name: [run for run, is_kept in zip(own, kept, strict=True) if is_kept] for name, own in self.runs.items()
        }
        return Evidence(self.traits[kept], self.seconds[kept], runs)

    def costs(self, name: str) -> np.ndarray:
        """Log time [instances, turns]. It leaves out what the second solver gains from SCIP's solution."""
        pairs = zip(self.runs[name], self.seconds.tolist(), strict=True)
        return np.log([[SHIFT + seconds_under(turn, *pair) for turn in TURNS] for pair in pairs]) + _TIE_BREAKS


def seconds_under(turn: Turn, run: Result, later_seconds: float) -> float:
    gaps = [proven_gap(mark.objective, mark.bound) for mark in run.progress or () if mark.seconds <= turn.seconds]
    limit = max(turn.seconds, turn.longer_seconds * (min(gaps, default=1) <= turn.gap))
    return run.seconds if run.solved and not run.fault and run.seconds <= limit else limit + later_seconds


def fit(evidence: Evidence, groups: np.ndarray, *, splits: bool | None = None) -> Schedule:
    """By default it splits by a trait only if that is better on groups [instances] that are left out in turn."""
    costs = {name: evidence.costs(name) for name in evidence.runs}
    name = min(costs, key=lambda name: costs[name].mean(axis=0).min())
    if splits is None:
        splits = _left_out(costs[name], evidence.traits, groups, True) < _left_out(
            costs[name], evidence.traits, groups, False
        )
    turns, trait, threshold = _tree(costs[name], evidence.traits, splits)
    return Schedule(tuple(TURNS[one] for one in turns), candidates()[name], list(SLACK)[trait], threshold)


def _tree(costs: np.ndarray, traits: np.ndarray, splits: bool) -> tuple[list[int], int, float]:
    """The cheapest tree of at most one split: its turns, its trait and its threshold."""
    totals = costs.sum(axis=0)
    least, best = totals.min(), ([int(totals.argmin())], 0, 0.0)
    for trait, values in enumerate(traits.T if splits else ()):
        order = np.argsort(values)
        below, ordered = costs[order].cumsum(axis=0), values[order]
        for size in range(_SMALLEST_LEAF, len(values) - _SMALLEST_LEAF + 1):
            sides = below[size - 1], totals - below[size - 1]
            if ordered[size - 1] < ordered[size] and (cost := sum(side.min() for side in sides)) < least - 1e-9:
                threshold = float(ordered[size - 1] + ordered[size]) / 2
                least, best = cost, ([int(side.argmin()) for side in sides], trait, threshold)
    return best


def _left_out(costs: np.ndarray, traits: np.ndarray, groups: np.ndarray, splits: bool) -> float:
    total = 0.0
    for group in np.unique(groups):
        turns, trait, threshold = _tree(costs[groups != group], traits[groups != group], splits)
        own = np.flatnonzero(groups == group)
        total += costs[own, np.where(traits[own, trait] > threshold, turns[-1], turns[0])].sum()
    return total
