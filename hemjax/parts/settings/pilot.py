"""A first look at a family: which starting points suit it, whether it solves in time, and how long that takes."""

from typing import Any

import numpy as np

from hemjax.data.result import Result
from hemjax.execution.budget import Budget
from hemjax.execution.instances import are_lps
from hemjax.measuring.anytime import time_to_solution
from hemjax.measuring.short_runs import rank_by_short_runs
from hemjax.measuring.trials import SPARE_SECONDS, Trials, measured
from hemjax.policy.policy import Policy
from hemjax.solvers.solver import Measure

_INSTANCES, _FEWEST_SOLVED = 6, 3
_SHORT_RUNS_SHARE = 0.7  # at most
_INTEGRAL_SHARE = 0.25  # of the time limit: runs that never end early have to be short, or there are too few
_SMALLEST_TYPICAL = 1e-4


def fly_pilot(
    trials: Trials, starts: dict[str, Policy], budget: Budget, ranking: list[str] | None = None
) -> dict[str, Any]:
    """Rank the starting points unless that is done, then try the first two, the second capped by the first.

    Gives the `ranking`, the digests of the instances solved in `order` of time, and the `measure`, `time_limit` and
    `typical` value for the search's runs.
    """
    runner, limit = trials.runner, trials.time_limit / 2
    short_runs = budget.share(_SHORT_RUNS_SHARE)
    if ranking:
        budget = budget.minus(short_runs.left)
    ranking = ranking or rank_by_short_runs(trials, starts, limit, short_runs).names
    best: dict[str, Result] = {}
    for name, turn in zip(ranking[:2], budget.split(2), strict=False):
        tickets = [
            runner.submit(
                one,
                starts[name],
                seed=one.seed("training"),
                time_limit=_cap(best.get(one.digest), limit),
                safety_net=False,
            )
            for one in trials.instances[:_INSTANCES]
        ]
        for ticket, rollout in runner.gather(tickets, turn).items():
            digest, result = ticket.instance.digest, rollout.result
            best[digest] = min(result, best.get(digest, result), key=_rank)
        if len(best) > 2 and not any(result.solved for result in best.values()):
            break
    solved = sorted((digest for digest in best if best[digest].solved), key=lambda digest: best[digest].seconds)
    is_anecdote = trials.times_out and len(solved) < min(_FEWEST_SOLVED, len(trials.instances))  # Stock timed out.
    times_out = 3 * len(solved) < len(best) or is_anecdote
    times_out &= not are_lps(trials.instances)
    measure: Measure = "integral" if times_out else "time"
    median = np.median([measured(result, measure, limit) for result in best.values()] or [min(limit, trials.typical)])
    return {
        "measure": measure,
        "time_limit": _short_limit(list(best.values()), trials) if times_out else trials.time_limit,
        "typical": max(float(median), _SMALLEST_TYPICAL),
        "order": solved,
        "ranking": ranking,
        "starved": not best and not times_out,
    }


def _short_limit(results: list[Result], trials: Trials) -> float:
    """Runs that stop ahead of their first solution all look the same, so they get time for one, up to the limit."""
    first = time_to_solution(results) if results else trials.first_solution
    return float(np.clip(2 * first, _INTEGRAL_SHARE * trials.time_limit, trials.time_limit))


def _cap(best: Result | None, limit: float) -> float:
    return min(best.seconds + SPARE_SECONDS, limit) if best and best.solved else limit


def _rank(result: Result) -> tuple[bool, bool, float]:
    return result.fault is not None, not result.solved, result.seconds if result.solved else result.integral or 0
