"""Racing policies: all meet the same instances and fresh seeds, capped by the leader, and losers drop out."""

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import cycle, islice

import numpy as np

from hemjax.execution.budget import Budget, OutOfTime
from hemjax.execution.instances import Instance
from hemjax.execution.runner import Ticket
from hemjax.measuring.trials import Trials
from hemjax.policy.policy import Policy

_CONFIDENCE = 1.7  # standard errors
_PRIOR_DEVIATION, _PRIOR_RUNS = 0.25, 2  # A few runs say little about their own spread.


@dataclass(frozen=True)
class Standings:
    values: dict[str, list[float]]  # of those still in, heat by heat
    costs: dict[str, list[float]]
    dropped: dict[str, tuple[float, float]] = field(default_factory=dict)  # their lag behind the leader of the time
    wrong: set[str] = field(default_factory=set)  # gave a wrong answer; the last entrant stays in all the same

    def ranking(self) -> list[str]:
        """Best first. With no heat run, that is the order given."""
        return sorted(self.costs, key=lambda name: sum(self.costs[name]))

    def lag(self, name: str, rival: str) -> tuple[float, float]:
        """How much worse `name` did than `rival`, in relative time, and the standard error of that."""
        differences = np.subtract(self.costs[name], self.costs[rival])
        if not len(differences):
            return 0.0, np.inf
        squares = np.sum((differences - differences.mean()) ** 2) + _PRIOR_RUNS * _PRIOR_DEVIATION**2
        return float(differences.mean()), float(
            np.sqrt(squares / (len(differences) - 1 + _PRIOR_RUNS) / len(differences))
        )

    def drop(self, name: str) -> None:
        self.dropped[name] = self.lag(name, self.ranking()[0])
        del self.values[name], self.costs[name]


def race(
    trials: Trials,
    entrants: dict[str, Policy],
    budget: Budget,
    *,
    heats: int,
    fewest: int = 0,
    defender: str | None = None,
) -> Standings:
    """Run up to `heats` instances, stopping early once one entrant is left and has run `fewest`.

    The `defender` is never dropped for lagging.
    """
    standings = Standings({name: [] for name in entrants}, {name: [] for name in entrants})
    schedule, run = cycle(trials.instances), 0
    while run < heats and budget.left and (len(standings.costs) > 1 or run < fewest):
        instances = list(islice(schedule, min(max(trials.runner.pool.workers, run // 3), heats - run)))
        alive = {name: entrants[name] for name in standings.ranking()}
        for heat in _run_heats(trials, alive, instances, budget, standings.wrong):
            for name, value in heat.items():
                standings.values[name].append(value)
                standings.costs[name].append(trials.cost(value))
        run += len(instances)
        _eliminate(standings, defender)
    return standings


def _run_heats(
    trials: Trials, entrants: dict[str, Policy], instances: list[Instance], budget: Budget, wrong: set[str]
) -> list[dict[str, float]]:
    """The heats that every entrant finished. The first entrant leads: the others start when its time is known."""
    leader, *others = entrants
    tickets = [trials.submit(instance, entrants[leader], trials.fresh_seed(instance), None) for instance in instances]
    entries: dict[Ticket, tuple[int, str]] = {ticket: (heat, leader) for heat, ticket in enumerate(tickets)}
    finished = []
    with suppress(OutOfTime):
        for ticket, rollout in trials.runner.as_completed(tickets, budget):
            finished.append((ticket, rollout.result))
            heat, name = entries[ticket]
            for other in others if name == leader else ():
                tickets.append(trials.submit(ticket.instance, entrants[other], ticket.job.seed, rollout.result.seconds))
                entries[tickets[-1]] = heat, other
    heats: list[dict[str, float]] = [{} for _ in instances]
    for ticket, result in finished:  # Checked last, so that each answer meets its rivals'.
        heat, name = entries[ticket]
        result = trials.runner.checked_result(ticket.instance, result)
        heats[heat][name] = trials.value(ticket, result)
        if result.fault and not entrants[name].is_stock:
            wrong.add(name)
    return [heat for heat in heats if len(heat) == len(entrants)]


def _eliminate(standings: Standings, defender: str | None) -> None:
    for name in standings.wrong.intersection(standings.costs):
        if len(standings.costs) > 1:
            standings.drop(name)
    leader, *others = standings.ranking()
    for name in others:
        lag, error = standings.lag(name, leader)
        if lag > _CONFIDENCE * error and name != defender:
            standings.drop(name)
