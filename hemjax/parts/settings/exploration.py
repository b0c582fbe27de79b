"""The Optuna study that walks from a starting point towards better settings, one capped run per trial."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.trial import FrozenTrial

from hemjax.data.storage import append_line, read_lines
from hemjax.execution.budget import Budget, OutOfTime
from hemjax.execution.runner import Ticket
from hemjax.measuring.trials import Trials
from hemjax.parts.settings.effects import Effects
from hemjax.solvers.scip.diagnosis import Diagnosis
from hemjax.solvers.scip.knobs import DEFAULT, KNOBS, Candidate, tidy

MAX_INSTANCES = 60
RUNS_PER_INSTANCE = 12  # A new instance joins after this many runs.
DISTRIBUTIONS: dict[str, BaseDistribution] = {
    name: CategoricalDistribution((DEFAULT, *knob.options)) for name, knob in KNOBS.items()
}


class ThompsonSampler(optuna.samplers.BaseSampler):
    """Proposes from `Effects`, and feeds it each finished trial."""

    def __init__(self, effects: Effects, rng: np.random.Generator) -> None:
        self._effects, self._rng = effects, rng

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return DISTRIBUTIONS

    def sample_relative(self, study: optuna.Study, trial: FrozenTrial, search_space: dict) -> dict[str, Any]:
        self._effects.refit(lazily=True)
        return dict.fromkeys(search_space, DEFAULT) | dict(self._effects.propose(self._rng))

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: Any
    ) -> str:
        return DEFAULT

    def after_trial(self, study: optuna.Study, trial: FrozenTrial, state: Any, values: Any) -> None:
        self._effects.observe(trial.params, trial.user_attrs["instance"], values[0])


class Exploration:
    """Each run is logged in `journal`, from which an interrupted exploration carries on."""

    def __init__(self, trials: Trials, start: Candidate, diagnosis: Diagnosis, journal: Path, seed: int) -> None:
        self.instances = trials.instances[:MAX_INSTANCES]
        self.effects = Effects(start, diagnosis, len(self.instances))
        self._journal = journal
        self._visits = np.zeros(len(self.instances), dtype=int)
        for line in read_lines(journal):
            self.effects.observe(line["candidate"], line["instance"], line["cost"])
            self._visits[line["instance"]] += 1
        for _ in range(3):  # The noise and the leader each depend on the fit before.
            self.effects.refit()
        self._rng = np.random.default_rng([seed, len(self.effects)])

    def run(self, trials: Trials, budget: Budget, *, until: int) -> Iterator[None]:
        """Explore until the budget ends or `until` runs have been made in all, yielding after each."""
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        study = optuna.create_study(sampler=ThompsonSampler(self.effects, self._rng))
        affordable = min(trials.typical, budget.left * trials.runner.pool.workers / 200)
        tickets: list[Ticket] = []
        asked: dict[Ticket, optuna.Trial] = {}

        def ask() -> None:
            if len(self.effects) + len(asked) >= until or not budget.left:
                return
            trial, index = study.ask(DISTRIBUTIONS), self._next_instance(trials, affordable)
            trial.set_user_attr("instance", index)
            leader = trials.value_at(self.effects.levels()[index]) if self._visits[index] else None
            self._visits[index] += 1
            instance = self.instances[index]
            tickets.append(trials.submit(instance, trials.policy(trial.params), trials.fresh_seed(instance), leader))
            asked[tickets[-1]] = trial

        for _ in range(trials.runner.pool.workers + 1):
            ask()
        with suppress(OutOfTime):
            for ticket, rollout in trials.runner.as_completed(tickets, budget):
                result = trials.runner.checked_result(ticket.instance, rollout.result)
                trial, cost = asked.pop(ticket), trials.cost(trials.value(ticket, result))
                study.tell(trial, cost)
                line = {"candidate": tidy(trial.params), "instance": trial.user_attrs["instance"], "cost": cost}
                append_line(self._journal, line)
                ask()
                yield

    def _next_instance(self, trials: Trials, affordable: float) -> int:
        """Slow instances are drawn less often, so that they do not take all the time."""
        joined = min(len(self.instances), 4 + int(self._visits.sum()) // RUNS_PER_INSTANCE)
        if not self._visits[:joined].all():
            return int(np.argmin(self._visits[:joined]))
        if trials.measure == "integral":
            return int(self._rng.integers(joined))
        weights = np.array(
            [1 / (trials.value_at(level) + affordable + 1e-6) for level in self.effects.levels()[:joined]]
        )
        return int(self._rng.choice(joined, p=weights / weights.sum()))
