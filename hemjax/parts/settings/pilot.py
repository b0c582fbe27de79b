"""A first look at a family: which starting points suit it, whether it solves in time, and how long that takes."""

import math
from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np

from hemjax.data.result import Result
from hemjax.execution.budget import Budget
from hemjax.measuring.race import race
from hemjax.measuring.trials import Trials, measured
from hemjax.policy.policy import Policy
from hemjax.solvers.solver import Measure, solver_of

_INSTANCES = 6
_FIRST_CAP, _CAP_GROWTH, _INSTANCES_PER_CAP = 0.1, 3, 2
_INTEGRAL_SHARE = 0.25  # of the time limit: runs that never end early have to be short, or there are too few
_SMALLEST_TYPICAL = 1e-4


def fly_pilot(trials: Trials, starts: dict[str, Policy], budget: Budget) -> dict[str, Any]:
    """Rank the starting points, then try the first two on more instances, the second capped by the first.

    Gives the `ranking`, the digests of the instances solved in `order` of time, and the `measure`, `time_limit` and
    `typical` value for the search's runs.
    """
    runner, limit = trials.runner, trials.time_limit / 2
    ranking = _rank_by_short_runs(trials, starts, limit, budget.share(0.55))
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
    times_out = 3 * len(solved) < len(best) and "integral" in solver_of(runner.backend).measures
    measure: Measure = "integral" if times_out else "time"
    median = np.median([measured(result, measure, limit) for result in best.values()] or [limit])
    return {
        "measure": measure,
        "time_limit": trials.time_limit * (_INTEGRAL_SHARE if times_out else 1),
        "typical": max(float(median), _SMALLEST_TYPICAL),
        "order": solved,
        "ranking": ranking,
        "starved": not best,
    }


def _rank_by_short_runs(trials: Trials, starts: dict[str, Policy], limit: float, budget: Budget) -> list[str]:
    """Give every start a short time, then three times as long, until two instances have been solved.

    With no leader yet to cap them by, this finds a start that is far ahead without waiting for the others.
    """
    ranking, cap, instances = list(starts), min(_FIRST_CAP, limit), trials.instances[::-1]
    costs: dict[str, float] = defaultdict(float)
    count, solved = len(ranking), 0
    while cap <= limit and solved < 2:
        count = int(min(count, 0.8 * budget.left * trials.runner.pool.workers / (cap * _INSTANCES_PER_CAP)))
        if count < 2:
            break
        capped = trials.but(instances=instances, time_limit=cap, own_cost=partial(_capped_cost, cap))
        standings = race(
            capped, {name: starts[name] for name in ranking[:count]}, budget, heats=_INSTANCES_PER_CAP, survivors=1
        )
        for name in ranking[:count]:
            earlier = round(costs[name], 3)  # Rounding drops the shorter runs' tie-breaks, which are mostly noise.
            costs[name] = earlier + sum(standings.costs.get(name, [math.inf]))
        ranking[:count] = sorted(ranking[:count], key=costs.__getitem__)
        solved += int(np.sum(np.min(list(standings.costs.values()), axis=0) < math.log(1.5 * cap)))
        cap, instances = _CAP_GROWTH * cap, instances[_INSTANCES_PER_CAP:] + instances[:_INSTANCES_PER_CAP]
    return ranking


def _capped_cost(cap: float, result: Result) -> float:
    """Log time, with a time-out at twice the cap. The integral breaks ties, in steps of 5% that hide timer noise."""
    if result.solved and not result.fault:
        return math.log(min(result.seconds, cap) + cap / 10)
    return math.log(2 * cap) + 1e-6 * round(20 * math.log(measured(result, "integral", cap) + 1e-9))


def _cap(best: Result | None, limit: float) -> float:
    return min(best.seconds + 0.05, limit) if best and best.solved else limit


def _rank(result: Result) -> tuple[bool, bool, float]:
    return result.fault is not None, not result.solved, result.seconds if result.solved else result.integral or 0
