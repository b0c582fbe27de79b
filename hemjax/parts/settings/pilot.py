"""A first look at a family: which styles suit it, whether it solves in time, and how long that typically takes."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from hemjax.data.result import Result
from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance
from hemjax.execution.runner import Runner, Ticket
from hemjax.learning.rewards import Measure, measured
from hemjax.policy.policy import Policy
from hemjax.solvers.scip.knobs import settings_of
from hemjax.solvers.scip.portfolio import PORTFOLIO

INSTANCES = 6
_FIRST_RUNG, _RUNG_GROWTH, _INSTANCES_PER_RUNG = 0.1, 3, 2
_INTEGRAL_SHARE = 0.25  # of the time limit: runs that never end early have to be short, or there are too few
_SMALLEST_TYPICAL = {"time": 0.005, "integral": 1e-5}


@dataclass(frozen=True)
class Pilot:
    measure: Measure
    time_limit: float  # for the search's runs
    typical: float
    order: list[str]  # digests of the instances seen to solve, quickest first
    ranking: list[str]  # the portfolio's entries, likeliest first


def fly_pilot(runner: Runner, instances: list[Instance], time_limit: float, budget: Budget) -> Pilot:
    """Rank the portfolio, then try its first two entries on more instances, the second capped by the first."""
    limit = time_limit / 2
    ranking = _climb_ladder(runner, instances[::-1], limit, budget.share(0.55))
    best: dict[str, Result] = {}
    for name, part in zip(ranking[:2], budget.split(2), strict=True):
        tickets = [_submit(runner, name, one, _cap(best.get(one.digest), limit)) for one in instances[:INSTANCES]]
        for ticket, rollout in runner.gather(tickets, part).items():
            digest, result = ticket.instance.digest, rollout.result
            best[digest] = min(result, best.get(digest, result), key=_rank)
        if len(best) > 2 and not any(result.solved for result in best.values()):
            break

    solved = sorted((digest for digest in best if best[digest].solved), key=lambda digest: best[digest].seconds)
    measure: Measure = "time" if 3 * len(solved) >= len(best) else "integral"
    median = np.median([measured(result, measure, limit) for result in best.values()] or [limit])
    typical = max(float(median), _SMALLEST_TYPICAL[measure])
    return Pilot(measure, time_limit * (1 if measure == "time" else _INTEGRAL_SHARE), typical, solved, ranking)


def _climb_ladder(runner: Runner, instances: list[Instance], limit: float, budget: Budget) -> list[str]:
    """Give every entry a short time, then three times as long, until some entry has solved two instances.

    With no leader yet to cap them by, this finds an entry that is far ahead without waiting for the others.
    """
    ranking, cap, schedule = list(PORTFOLIO), min(_FIRST_RUNG, limit), cycle(instances)
    costs: dict[str, float] = defaultdict(float)
    climbing, solved = len(ranking), 0
    while cap <= limit and solved < 2:
        climbing = min(climbing, int(0.8 * budget.left * runner.pool.workers / (cap * _INSTANCES_PER_RUNG)))
        if climbing < 2:
            break
        rung = list(islice(schedule, _INSTANCES_PER_RUNG))
        names = {_submit(runner, name, instance, cap): name for instance in rung for name in ranking[:climbing]}
        results = {ticket: rollout.result for ticket, rollout in runner.gather(list(names), budget).items()}
        integrals: dict[str, float] = defaultdict(float)
        for ticket, name in names.items():
            result = results.get(ticket, Result("", "lost"))
            costs[name] += math.log(result.seconds + cap / 10 if result.solved and not result.fault else 2 * cap)
            integrals[name] += measured(result, "integral", cap)
        ranking[:climbing] = sorted(ranking[:climbing], key=lambda name: (costs[name], _coarse(integrals[name])))
        solved += len({ticket.instance.digest for ticket, result in results.items() if result.solved})
        cap *= _RUNG_GROWTH
    return ranking


def _coarse(integral: float) -> int:
    """Entries that found no solution differ by the timer's noise alone, and keep the portfolio's order."""
    return round(20 * math.log(integral + 1e-9))


def _submit(runner: Runner, name: str, instance: Instance, time_limit: float) -> Ticket:
    policy = Policy.of(settings_of(PORTFOLIO[name]))
    return runner.submit(instance, policy, seed=instance.seed("training"), time_limit=time_limit)


def _cap(best: Result | None, limit: float) -> float:
    return min(best.seconds + 0.05, limit) if best and best.solved else limit


def _rank(result: Result) -> tuple[bool, bool, float]:
    return result.fault is not None, not result.solved, result.seconds if result.solved else result.integral
