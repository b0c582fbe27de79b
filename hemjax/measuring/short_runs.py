"""Ranking policies by runs of growing length, when nothing is known yet of how long a solve takes."""

import math
from collections.abc import Iterator
from itertools import cycle, islice
from typing import NamedTuple

from scipy.stats import rankdata

from hemjax.data.result import Result
from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance
from hemjax.execution.runner import Ticket
from hemjax.measuring.trials import CAP, SPARE_SECONDS, Trials
from hemjax.policy.policy import Policy

_FIRST_CAP, _CAP_GROWTH, _INSTANCES_PER_CAP = 0.1, 3, 2


class Ranking(NamedTuple):
    names: list[str]  # the best first
    seconds: float  # of the slowest solve that led its heat. Infinite if none ended.


def rank_by_short_runs(trials: Trials, starts: dict[str, Policy], limit: float, budget: Budget) -> Ranking:
    """Give every start a short time, then three times as long, until two instances have been solved.

    With no leader yet to cap them by, this finds a start that is far ahead without waiting for the others.
    """
    ranking, cap, instances = list(starts), min(_FIRST_CAP, limit), cycle(trials.instances[::-1])
    costs, solved = dict.fromkeys(starts, 0.0), list[float]()
    while cap <= limit and len(solved) < 2:
        affordable = budget.left * trials.runner.pool.workers / (cap * _INSTANCES_PER_CAP)
        if len(entrants := {name: starts[name] for name in ranking[: int(affordable)]}) < 2:
            break
        heats = _short_heats(trials, entrants, list(islice(instances, _INSTANCES_PER_CAP)), cap, budget)
        for name in starts:
            costs[name] += sum(_capped_cost(heat.get(name), cap) for heat in heats)
        promise = places_by_promise(heats)
        ranking.sort(key=lambda name: (round(costs[name], 6), promise.get(name, math.inf)))
        times = ([one.seconds for one in heat.values() if _is_answer(one)] for heat in heats)
        solved += [min(own) for own in times if own]
        cap *= _CAP_GROWTH
    return Ranking(ranking, max(solved, default=math.inf))


def _short_heats(
    trials: Trials, entrants: dict[str, Policy], instances: list[Instance], cap: float, budget: Budget
) -> list[dict[str, Result]]:
    """Each entrant's result on each instance that all have finished. One that solves it shortens the others' runs."""
    runner, heats = trials.runner, [dict[str, Result]() for _ in instances]
    entries: dict[Ticket, tuple[dict[str, Result], str]] = {}

    def tickets() -> Iterator[Ticket]:
        for instance, heat in zip(instances, heats, strict=True):
            seed = trials.fresh_seed(instance)
            for name, policy in entrants.items():
                limit = min([cap, *(CAP * one.seconds + SPARE_SECONDS for one in heat.values() if _is_answer(one))])
                ticket = runner.submit(instance, policy, seed=seed, time_limit=limit, safety_net=False)
                entries[ticket] = heat, name
                yield ticket

    for ticket, rollout in runner.as_completed(tickets(), budget):
        heat, name = entries[ticket]
        heat[name] = runner.checked(ticket, rollout).result
    return [heat for heat in heats if len(heat) == len(entrants)]


def places_by_promise(heats: list[dict[str, Result]]) -> dict[str, float]:
    """Among runs that were cut off: each entrant's place by its bound or by its integral, whichever is better.

    The bound foretells a quick proof, even with no solution yet. The integral is what counts if no run ever ends.
    """
    if not heats:
        return {}
    names = list(heats[0])
    rows = [[(_shortfall(heat[name]), heat[name].integral or math.inf) for name in names] for heat in heats]
    places = rankdata(rankdata(rows, axis=1).sum(0), axis=0)  # [entrants, 2]
    return dict(zip(names, (places.min(1) + places.max(1) / (len(places) + 1)).tolist(), strict=True))


def _shortfall(result: Result) -> float:
    """Lower for a better bound."""
    return math.inf if result.bound is None or result.fault else -result.minimised(result.bound)


def _is_answer(result: Result) -> bool:
    return result.solved and not result.fault


def _capped_cost(result: Result | None, cap: float) -> float:
    """Log time. A run that was cut off, or not made, counts at twice the cap."""
    return math.log(min(result.seconds, cap) + cap / 10 if result and _is_answer(result) else 2 * cap)
