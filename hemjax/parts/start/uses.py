"""Racing the ways to use a start: the working set's terms, the number of first-order steps and the solver's method."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from hemjax.execution.budget import Budget
from hemjax.measuring.race import race
from hemjax.measuring.trials import Trials
from hemjax.parts.start.part import MOST_STEPS, RuleTerms, Start
from hemjax.parts.start.working_set import WorkingSet
from hemjax.policy.policy import Policy
from hemjax.solvers.solver import Backend, solver_of

_FIRST_TERMS = ((0.1, False), (0.01, True))  # risk, and whether it is bold
_RISK_FACTOR, _LARGEST_RISK = 3, 0.3
_RACE_SHARE = 0.4  # of the time that is left
_HEATS = 12
_SLACK, _LEAST_PATIENCE = 1.5, 0.3  # The deadline is 1.5 slow stock solves, so a failure wastes under half of one.
_CLEAR_LEAD = 1.25  # over stock's times from the start of the run, since which the machine's speed may have drifted


def best_use(trials: Trials, base: Policy, start: Start, steps: list[int], budget: Budget) -> tuple[Start, list[float]]:
    """With its seconds in its last race. One choice is raced at a time, so that a few slow solves settle the first."""
    backend, first = trials.runner.backend, [start] * bool(start.working_set)
    first += [replace(start, working_set=WorkingSet(risk, is_bold, backend)) for risk, is_bold in _FIRST_TERMS]
    best, seconds = fastest(trials, base, first, budget.share(_RACE_SHARE))
    assert best.working_set is not None
    risks = best.working_set.risk / _RISK_FACTOR, min(best.working_set.risk * _RISK_FACTOR, _LARGEST_RISK)
    solvers: set[Backend] = {backend, "highs"}
    methods = [(solver, method) for solver in sorted(solvers) for method in ("", *solver_of(solver).lp_space.starts)]

    def challenge(others: list[Start], share: float) -> tuple[Start, list[float]]:
        winner, latest = fastest(trials, base, [best, *others], budget.share(share))
        return winner, latest or seconds

    best, seconds = challenge([_with_terms(best, risk=risk) for risk in risks], 0.5)
    best, seconds = challenge([replace(best, steps=count) for count in steps], 0.5)
    by_method = [_with_terms(best, solver=solver, method=method) for solver, method in methods]
    best, seconds = challenge([replace(best, working_set=None), *by_method], 1)
    if best.working_set and seconds:
        deadline = min(kind.deadline or math.inf for kind in base.kinds)
        best = _with_terms(best, patience=float(np.clip(_SLACK * max(seconds) / deadline, _LEAST_PATIENCE, 1)))
    return best, seconds


def rule_terms(trials: Trials, base: Policy, start: Start, steps: int, budget: Budget) -> RuleTerms:
    """For the rule in the network's place, with about that many first-order steps."""
    counts = [min(2 * steps, MOST_STEPS), steps // 2]
    best, seconds = best_use(trials, base, Start(start.architecture, {}, steps), counts, budget)
    beats_stock = bool(seconds) and _CLEAR_LEAD * float(np.mean(seconds)) < trials.typical
    return RuleTerms(best.steps, best.working_set, beats_stock)


def fastest(trials: Trials, base: Policy, uses: list[Start], budget: Budget) -> tuple[Start, list[float]]:
    """The winner of a race, with its seconds. If there is no time, that is the first."""
    unique: dict[tuple, Start] = {}
    for use in uses:
        unique.setdefault((id(use.params), use.steps, use.working_set), use)
    entrants = {str(index): use for index, use in enumerate(unique.values())}
    standings = race(trials, {name: base.with_part(use) for name, use in entrants.items()}, budget, heats=_HEATS)
    winner = standings.ranking()[0]
    return entrants[winner], [trials.value_at(cost) for cost in standings.costs[winner]]


def _with_terms(start: Start, **terms: Any) -> Start:
    return replace(start, working_set=replace(start.working_set or WorkingSet(), **terms))
