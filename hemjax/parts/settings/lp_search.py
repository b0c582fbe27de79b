"""The search among an LP solver's algorithm options: greedy steps, each decided by a race."""

from dataclasses import replace

from hemjax.execution.budget import Budget
from hemjax.measuring.race import race
from hemjax.measuring.trials import Trials
from hemjax.policy.policy import Policy
from hemjax.solvers.lp_options import LP_OPTIONS, applies
from hemjax.solvers.scip.parameters import Settings

MOST_STEPS = 4
_HEATS = 24
_WORTH_A_CHANGE = 0.02


def with_settings(policy: Policy, settings: Settings) -> Policy:
    return replace(policy, kinds=(replace(policy.kinds[0], settings=settings),))


def search_options(trials: Trials, policy: Policy, budget: Budget) -> Settings:
    """From the policy's settings on, with its formulation in place."""
    leader, backend = policy.kinds[0].settings, trials.runner.backend
    starts = policy.formulation is not None and policy.formulation.architecture.start
    for step in range(MOST_STEPS):
        candidates = [leader, *({name: leader[name] for name in leader if name != dropped} for dropped in leader)]
        candidates += [
            {**leader, name: value}
            for name, values in LP_OPTIONS[backend].items()
            for value in values
            if leader.get(name) != value and applies(name, leader, starts)
        ]
        candidates = [{name: one[name] for name in one if applies(name, one, starts)} for one in candidates]
        entrants = {str(index): with_settings(policy, settings) for index, settings in enumerate(candidates)}
        standings = race(trials, entrants, budget.share(0.5 if step < MOST_STEPS - 1 else 1), heats=_HEATS)
        winner = standings.ranking()[0]
        lag = standings.dropped.get("0") or standings.lag("0", winner)
        if winner in standings.wrong or lag[0] < _WORTH_A_CHANGE:
            break
        leader = candidates[int(winner)]
    return leader
