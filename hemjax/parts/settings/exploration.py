"""The walk from a starting point towards better settings, one capped run at a time."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from hemjax.data.storage import append_line, read_lines
from hemjax.execution.budget import Budget
from hemjax.execution.runner import Ticket
from hemjax.measuring.trials import Trials
from hemjax.parts.settings.effects import Effects
from hemjax.policy.policy import Policy
from hemjax.solvers.knobs import Candidate

MAX_INSTANCES = 60
_RUNS_PER_INSTANCE = 12  # A new instance joins after this many runs.


class Exploration:
    """Each run is logged in `journal`, from which an interrupted exploration carries on."""

    def __init__(self, trials: Trials, effects: Effects, journal: Path, seed: int) -> None:
        self._trials, self._effects, self._journal = trials, effects, journal
        self._visits = np.zeros(min(len(trials.instances), MAX_INSTANCES), dtype=int)
        for line in read_lines(journal):
            if line["instance"] < len(self._visits):  # Files may have gone since.
                effects.observe(line["candidate"], line["instance"], line["cost"])
                self._visits[line["instance"]] += 1
        for _ in range(3):  # The noise and the leader each depend on the fit before.
            effects.refit()
        self._rng = np.random.default_rng([seed, len(effects)])

    def run(self, policy_of: Callable[[Candidate], Policy], budget: Budget, *, until: int) -> Iterator[None]:
        """Explore until the budget ends or `until` runs have been made in all, yielding after each."""
        trials, effects = self._trials, self._effects
        quick = trials.typical * min(1, trials.affordable_runs(budget) / 200)
        asked: dict[Ticket, tuple[Candidate, int]] = {}

        def tickets() -> Iterator[Ticket]:
            for _ in range(len(effects), until):
                effects.refit(lazily=True)
                candidate, index = effects.propose(self._rng), self._next_instance(quick)
                leader = trials.value_at(effects.levels()[index]) if self._visits[index] else None
                self._visits[index] += 1
                instance = trials.instances[index]
                ticket = trials.submit(instance, policy_of(candidate), trials.fresh_seed(instance), leader)
                asked[ticket] = candidate, index
                yield ticket

        for ticket, rollout in trials.runner.as_completed(tickets(), budget):
            (candidate, index), cost = (
                asked.pop(ticket),
                trials.cost_of(ticket, trials.runner.checked(ticket, rollout).result),
            )
            effects.observe(candidate, index, cost)
            append_line(self._journal, {"candidate": candidate, "instance": index, "cost": cost})
            yield

    def _next_instance(self, quick: float) -> int:
        """Instances that take longer than `quick` are drawn less often, so that they do not take all the time."""
        joined = min(len(self._visits), 4 + int(self._visits.sum()) // _RUNS_PER_INSTANCE)
        if not self._visits[:joined].all():
            return int(np.argmin(self._visits[:joined]))
        if self._trials.times_out:
            return int(self._rng.integers(joined))
        weights = np.array(
            [1 / (self._trials.value_at(level) + quick + 1e-6) for level in self._effects.levels()[:joined]]
        )
        return int(self._rng.choice(joined, p=weights / weights.sum()))
