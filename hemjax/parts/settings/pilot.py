"""A first look at a family: which starting points suit it, whether it solves in time, and how long that takes."""

import math
from collections.abc import Iterator
from itertools import cycle, islice
from typing import Any

import numpy as np
from scipy.stats import rankdata

from hemjax.data.result import Result
from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance
from hemjax.execution.runner import Ticket
from hemjax.measuring.anytime import time_to_solution
from hemjax.measuring.trials import CAP, Trials, measured
from hemjax.policy.policy import Policy
from hemjax.solvers.solver import Measure, solver_of

_INSTANCES = 6
_FIRST_CAP, _CAP_GROWTH, _INSTANCES_PER_CAP = 0.1, 3, 2
_SHORT_RUNS_SHARE = 0.7  # at most
_INTEGRAL_SHARE = 0.25  # of the time limit: runs that never end early have to be short, or there are too few
_SPARE_SECONDS = 0.05
_SMALLEST_TYPICAL = 1e-4


def fly_pilot(trials: Trials, starts: dict[str, Policy], budget: Budget) -> dict[str, Any]:
    """Rank the starting points, then try the first two on more instances, the second capped by the first.

    Gives the `ranking`, the digests of the instances solved in `order` of time, and the `measure`, `time_limit` and
    `typical` value for the search's runs.
    """
    runner, limit = trials.runner, trials.time_limit / 2
    ranking = _rank_by_short_runs(trials, starts, limit, budget.share(_SHORT_RUNS_SHARE))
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
    times_out = 3 * len(solved) < len(best) if best else trials.measure == "integral"
    times_out &= "integral" in solver_of(runner.backend).measures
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


def _rank_by_short_runs(trials: Trials, starts: dict[str, Policy], limit: float, budget: Budget) -> list[str]:
    """Give every start a short time, then three times as long, until two instances have been solved.

    With no leader yet to cap them by, this finds a start that is far ahead without waiting for the others.
    """
    ranking, cap, instances = list(starts), min(_FIRST_CAP, limit), cycle(trials.instances[::-1])
    costs, solved = dict.fromkeys(starts, 0.0), 0
    while cap <= limit and solved < 2:
        affordable = budget.left * trials.runner.pool.workers / (cap * _INSTANCES_PER_CAP)
        if len(entrants := {name: starts[name] for name in ranking[: int(affordable)]}) < 2:
            break
        heats = _short_heats(trials, entrants, list(islice(instances, _INSTANCES_PER_CAP)), cap, budget)
        for name in starts:
            costs[name] += sum(_capped_cost(heat.get(name), cap) for heat in heats)
        promise = places_by_promise(heats)
        ranking.sort(key=lambda name: (round(costs[name], 6), promise.get(name, math.inf)))
        solved += sum(any(map(_is_answer, heat.values())) for heat in heats)
        cap *= _CAP_GROWTH
    return ranking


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
                limit = min([cap, *(CAP * one.seconds + _SPARE_SECONDS for one in heat.values() if _is_answer(one))])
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


def _cap(best: Result | None, limit: float) -> float:
    return min(best.seconds + _SPARE_SECONDS, limit) if best and best.solved else limit


def _rank(result: Result) -> tuple[bool, bool, float]:
    return result.fault is not None, not result.solved, result.seconds if result.solved else result.integral or 0
