"""Racing the ways to use a start: the working set's terms, the solver's method and the number of first-order steps."""

import math
from dataclasses import replace

import numpy as np

from hemjax.execution.budget import Budget
from hemjax.measuring.race import race
from hemjax.measuring.trials import Trials
from hemjax.parts.start.part import MOST_STEPS, RuleTerms, Start
from hemjax.parts.start.working_set import WorkingSet
from hemjax.policy.policy import Policy
from hemjax.solvers.solver import solver_of

DUEL_SHARE, _RISK_SHARE = 0.2, 0.65  # of the time that is left
_RISKS = (0.01, 0.03, 0.003, 0.1)
_HEATS = 12
_SLACK, _LEAST_PATIENCE = 1.5, 0.3  # The deadline is 1.5 slow stock solves, so a failure wastes under half of one.


def best_use(trials: Trials, base: Policy, start: Start, other_steps: list[int], budget: Budget) -> Start:
    backend = trials.runner.backend
    sets = [WorkingSet(risk, is_bold, backend) for is_bold in (True, False) for risk in _RISKS]
    uses = [replace(start, working_set=one) for one in (*sets, None)]
    best, seconds = fastest(trials, base, uses, budget.share(_RISK_SHARE))
    if (terms := best.working_set) is None:
        return best
    deadline = min(kind.deadline or math.inf for kind in base.kinds)
    terms = replace(terms, patience=float(np.clip(_SLACK * seconds / deadline, _LEAST_PATIENCE, 1)))
    uses = [
        replace(best, working_set=replace(terms, solver=solver, method=method))
        for solver in dict.fromkeys((backend, "highs"))
        for method in ("", *solver_of(solver).lp_space.starts)
    ]
    uses += [replace(uses[0], steps=steps) for steps in set(other_steps) - {start.steps}]
    uses += [uses[0].without_network()] * bool(start.params and not start.rule)
    return fastest(trials, base, uses, budget)[0]


def rule_terms(trials: Trials, base: Policy, start: Start, steps: int, budget: Budget) -> RuleTerms:
    """For the rule in the network's place, with about that many first-order steps."""
    rule, other_steps = Start(start.architecture, {}, steps), [min(2 * steps, MOST_STEPS), steps // 2]
    best = best_use(trials, base, rule, other_steps, budget.share(1 - DUEL_SHARE))
    standings = race(trials, {"rule": base.with_part(best), "stock": Policy(solver=base.backend)}, budget, heats=_HEATS)
    lag, error = standings.lag("stock", "rule") if standings.ranking()[0] == "rule" else (0, 0)
    return RuleTerms(best.steps, best.working_set, beats_stock=lag > error)


def fastest(trials: Trials, base: Policy, uses: list[Start], budget: Budget) -> tuple[Start, float]:
    """The winner of a race, with the seconds that its slowest solve took."""
    standings = race(trials, {str(index): base.with_part(use) for index, use in enumerate(uses)}, budget, heats=_HEATS)
    costs = standings.costs[winner := standings.ranking()[0]]
    return uses[int(winner)], trials.value_at(max(costs, default=0.0))
