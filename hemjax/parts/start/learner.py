"""Learning a start from the optimal bases of training LPs, and racing the ways to use it."""

import math
from dataclasses import replace
from functools import partial
from itertools import cycle

import numpy as np

from hemjax.data.architecture import GraphArchitecture
from hemjax.execution.budget import Budget
from hemjax.learning.learner import Learner
from hemjax.learning.run import Run
from hemjax.measuring.race import race
from hemjax.measuring.trials import Trials
from hemjax.parts.start.labels import Labelled, label_file, seconds_per_step
from hemjax.parts.start.part import MOST_STEPS, Start
from hemjax.parts.start.working_set import WorkingSet
from hemjax.policy.part import Part
from hemjax.policy.policy import Policy
from hemjax.solvers.solver import Backend, Request, solver_of

ARCHITECTURE = GraphArchitecture(order="none", start=True, width=16, layers=2)
_MOST_INSTANCES = 100
_LABELLING_SHARE, _TRAINING_SHARE, _RISK_SHARE, _DUEL_SHARE = 0.2, 0.6, 0.65, 0.2  # of the time that is left
_LEAST_SECONDS = 8  # Compiling alone takes half of this.
_ROUGH_SHARES, _FEWEST_STEPS = (0.12, 0.06, 0.03), 16  # of a solve without the start, for the first-order method
_RISKS = (0.01, 0.03, 0.003, 0.1)
_HEATS = 12
_SLACK, _LEAST_PATIENCE = 1.5, 0.3  # The deadline is 1.5 slow stock solves, so a failure wastes under half of one.


class StartLearner(Learner):
    share = 0.8

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._labelled: list[Labelled] = []
        self._looked_at = 0  # training instances

    def learn(self, base: Policy, budget: Budget) -> Part | None:
        if not self.run.is_for_lps:
            return None
        start = None
        if budget.left >= _LEAST_SECONDS:
            counts = self._step_counts(budget)
            start = self._trained(Start(ARCHITECTURE, {}, counts[0]), counts, base, budget)
        if start is None or not start.params:
            self.run.notes.append("No optimal basis was found in the time for the part start.")
            return None
        return self._best_use(start, counts, base, budget)

    def finish(self, policy: Policy, budget: Budget) -> Policy:
        """A working set leaves the settings nothing to tune, so their time goes to more training."""
        start = policy.parts.get(Start.name)
        if not (start and start.params and start.working_set) or budget.left < _LEAST_SECONDS:
            return policy
        self._labelled = [one for one in self._labelled if one.steps == start.steps]
        trained = self._trained(start, [start.steps], policy, budget)
        better = self._best_use(trained, [start.steps], policy, budget.share(1 - _DUEL_SHARE))
        return policy.with_part(fastest(self.run.trials.from_the_end(), policy, [start, better], budget)[0])

    def _step_counts(self, budget: Budget) -> list[int]:
        """How many first-order steps pay depends on the family. One network learns from each of these counts."""
        pace = min(self.run.runner.map_files(seconds_per_step, self.run.split.training[:2], budget), default=1.0)
        counts = np.multiply(_ROUGH_SHARES, self.run.trials.typical / max(pace, 1e-6)).clip(_FEWEST_STEPS, MOST_STEPS)
        return list(dict.fromkeys(map(int, counts)))

    def _trained(self, start: Start, counts: list[int], base: Policy, budget: Budget) -> Start:
        run, instances = self.run, self.run.split.training[self._looked_at : _MOST_INSTANCES]
        request, in_turn = Request(base.settings_for(0), run.config.seed, run.time_limit, basis=True), cycle(counts)
        label = partial(label_file, run.runner.backend, request)
        found = run.runner.map_files(label, instances, budget.share(_LABELLING_SHARE), lambda _: (next(in_turn),))
        run.runner.solves, self._looked_at = run.runner.solves + len(found), self._looked_at + len(found)
        self._labelled += [one for one in found if one is not None]
        if not self._labelled:
            return start
        from hemjax.learning.devices import describe_devices
        from hemjax.parts.start.network import train_network

        message = f"The start's network learns from {len(self._labelled)} optimal bases, on {describe_devices()}."
        run.report("device", message, devices=describe_devices())
        training = budget.share(_TRAINING_SHARE)
        params = train_network(self._labelled, start.architecture, start.params, run.config.seed, training)
        return replace(start, params=params)

    def _best_use(self, start: Start, counts: list[int], base: Policy, budget: Budget) -> Start:
        backend, trials = self.run.runner.backend, self.run.trials.from_the_end()
        best, seconds = fastest(trials, base, uses_of(start, backend), budget.share(_RISK_SHARE))
        if (terms := best.working_set) is None:
            return best
        deadline = min(kind.deadline or math.inf for kind in base.kinds)
        terms = replace(terms, patience=float(np.clip(_SLACK * seconds / deadline, _LEAST_PATIENCE, 1)))
        others = [
            replace(best, working_set=replace(terms, solver=solver, method=method))
            for solver in dict.fromkeys((backend, "highs"))
            for method in ("", *solver_of(solver).lp_space.starts)
        ]
        others += [replace(others[0], steps=steps) for steps in counts[1:]]
        return fastest(trials, base, [*others, replace(others[0], params={})], budget)[0]


def uses_of(start: Start, backend: Backend) -> list[Start]:
    """A working set at each risk, and last the plain basis."""
    terms = [WorkingSet(risk, is_bold, backend) for is_bold in (True, False) for risk in _RISKS]
    return [replace(start, working_set=one) for one in (*terms, None)]


def fastest(trials: Trials, base: Policy, uses: list[Start], budget: Budget) -> tuple[Start, float]:
    """The winner of a race, with the seconds that its slowest solve took."""
    standings = race(trials, {str(index): base.with_part(use) for index, use in enumerate(uses)}, budget, heats=_HEATS)
    costs = standings.costs[winner := standings.ranking()[0]]
    return uses[int(winner)], trials.value_at(max(costs, default=0.0))


LEARNER = StartLearner
