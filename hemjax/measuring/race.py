"""Racing policies. In a heat all meet one instance with one fresh seed; between heats, those that lag drop out."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle, islice

import numpy as np

from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance
from hemjax.execution.runner import Ticket
from hemjax.measuring.trials import Trials
from hemjax.policy.policy import Policy

_FEW_HEATS = 10
_CONFIDENCE = 1.7  # standard errors
_PRIOR_DEVIATION, _PRIOR_RUNS = 0.25, 2  # A few runs say little about their own spread.


@dataclass(frozen=True)
class Standings:
    costs: dict[str, list[float]]  # of those still in, heat by heat
    dropped: dict[str, tuple[float, float]] = field(default_factory=dict)  # their lag behind the leader of the time
    wrong: set[str] = field(default_factory=set)  # gave a wrong answer; the last entrant stays in all the same

    @property
    def heats(self) -> int:
        return min(map(len, self.costs.values()))

    def ranking(self) -> list[str]:
        """Best first. With no heat run, that is the order given."""
        return sorted(self.costs, key=lambda name: sum(self.costs[name]))

    def lag(self, name: str, rival: str) -> tuple[float, float]:
        """How much worse `name` did than `rival`, in relative time, and the standard error of that."""
        if name in self.dropped:
            return self.dropped[name]
        differences = np.subtract(self.costs[name], self.costs[rival])
        if not len(differences):
            return 0.0, np.inf
        squares = np.sum((differences - differences.mean()) ** 2) + _PRIOR_RUNS * _PRIOR_DEVIATION**2
        return float(differences.mean()), float(
            np.sqrt(squares / (len(differences) - 1 + _PRIOR_RUNS) / len(differences))
        )

    def drop(self, name: str) -> None:
        self.dropped[name] = self.lag(name, self.ranking()[0])
        del self.costs[name]


def race(
    trials: Trials,
    entrants: dict[str, Policy],
    budget: Budget,
    *,
    heats: int,
    fewest: int = 0,
    defender: str | None = None,
    survivors: float | None = None,
    overtime: Budget | None = None,
) -> Standings:
    """Run up to `heats` instances, stopping early once one entrant is left and has run `fewest`.

    Until it has had a few heats, the race may go on into `overtime`. Its first may go to compiling a network.

    An entrant drops out when it lags significantly, unless it is the `defender`. With `survivors`, that share of the
    entrants stays after each round instead, as in successive halving.
    """
    standings = Standings({name: [] for name in entrants})
    schedule, run = cycle(trials.instances), 0
    while run < heats and (len(standings.costs) > 1 or run < fewest):
        if not (allowed := overtime if overtime and standings.heats < _FEW_HEATS else budget).left:
            break
        instances = list(islice(schedule, min(max(trials.runner.pool.workers, run // 3), heats - run)))
        alive = {name: entrants[name] for name in standings.ranking()}
        for heat in _run_heats(trials, alive, instances, allowed, standings.wrong):
            for name, cost in heat.items():
                standings.costs[name].append(cost)
        run += len(instances)
        _eliminate(standings, defender, survivors)
    return standings


def _run_heats(
    trials: Trials, entrants: dict[str, Policy], instances: list[Instance], budget: Budget, wrong: set[str]
) -> list[dict[str, float]]:
    """The heats that every entrant finished. The first entrant leads: the others start when its time is known."""
    leader, *others = entrants
    waiting: deque[tuple[int, str, int, float | None]] = deque(
        (heat, leader, trials.fresh_seed(instance), None) for heat, instance in enumerate(instances)
    )
    entries: dict[Ticket, tuple[int, str]] = {}

    def tickets() -> Iterator[Ticket | None]:
        while True:
            ticket = None
            if waiting:
                heat, name, seed, seconds = waiting.popleft()
                entries[ticket := trials.submit(instances[heat], entrants[name], seed, seconds)] = heat, name
            yield ticket

    finished = []
    for ticket, rollout in trials.runner.as_completed(tickets(), budget):
        finished.append((ticket, rollout))
        if entries[ticket][1] == leader:
            waiting += [(entries[ticket][0], other, ticket.job.seed, rollout.result.seconds) for other in others]
    heats: list[dict[str, float]] = [{} for _ in instances]
    for ticket, rollout in finished:  # Checked last, so that each answer meets its rivals'.
        (heat, name), result = entries[ticket], trials.runner.checked(ticket, rollout).result
        heats[heat][name] = trials.cost_of(ticket, result)
        if result.fault and not entrants[name].is_stock:
            wrong.add(name)
    return [heat for heat in heats if len(heat) == len(entrants)]


def _eliminate(standings: Standings, defender: str | None, survivors: float | None) -> None:
    for name in standings.wrong.intersection(standings.costs):
        if len(standings.costs) > 1:
            standings.drop(name)
    leader, *others = standings.ranking()
    for place, name in enumerate(others, 1):
        lag, error = standings.lag(name, leader)
        behind = lag > _CONFIDENCE * error if survivors is None else place >= survivors * (len(others) + 1)
        if behind and name != defender:
            standings.drop(name)
