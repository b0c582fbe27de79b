"""A first look at a family: does it solve in the time allowed, and how long does a typical instance take?"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from hemjax.data.result import Result
from hemjax.learning.budget import Budget, OutOfTime
from hemjax.learning.instances import Instance
from hemjax.learning.policy import Policy
from hemjax.learning.rewards import Measure, measured
from hemjax.learning.runner import Runner
from hemjax.learning.search.portfolio import PILOTS, PORTFOLIO
from hemjax.learning.search.space import settings_of

INSTANCES = 6
_SMALLEST_TYPICAL = {"time": 0.005, "integral": 1e-5}


@dataclass(frozen=True)
class Pilot:
    measure: Measure
    time_limit: float  # for the search's runs
    typical: float
    order: list[str]  # digests of the instances seen to solve, quickest first
    leader: str  # the portfolio entry that did best


def fly_pilot(runner: Runner, instances: list[Instance], time_limit: float, budget: Budget) -> Pilot:
    """Try a few unlike styles in turn. Each is capped by the best time so far."""
    limit, instances = time_limit / 2, instances[:INSTANCES]
    best: dict[str, tuple[Result, str]] = {}
    for turn, name in enumerate(PILOTS):
        policy = Policy.of(settings_of(PORTFOLIO[name]))
        tickets = [
            runner.submit(one, policy, seed=one.seed("training"), time_limit=_cap(best.get(one.digest), limit))
            for one in instances
        ]
        with suppress(OutOfTime):
            for ticket, rollout in runner.as_completed(tickets, budget.share(1 / (len(PILOTS) - turn))):
                entry = runner.checked_result(ticket.instance, rollout.result), name
                best[ticket.instance.digest] = min(entry, best.get(ticket.instance.digest, entry), key=_rank)

    solved = sorted((digest for digest in best if best[digest][0].solved), key=lambda digest: best[digest][0].seconds)
    measure: Measure = "time" if 3 * len(solved) >= len(best) else "integral"
    telling = [best[digest] for digest in (solved if measure == "time" else best)]
    typical = np.median([measured(result, measure, limit) for result, _ in telling] or [limit])
    winners = [name for _, name in telling]
    leader = max(PILOTS, key=winners.count)
    return Pilot(
        measure,
        time_limit if measure == "time" else limit,
        max(float(typical), _SMALLEST_TYPICAL[measure]),
        solved,
        leader,
    )


def _cap(best: tuple[Result, str] | None, limit: float) -> float:
    return min(best[0].seconds + 0.05, limit) if best and best[0].solved else limit


def _rank(entry: tuple[Result, str]) -> tuple[bool, bool, float]:
    result = entry[0]
    return result.fault is not None, not result.solved, result.seconds if result.solved else result.integral
