"""Learning a start from the optimal bases of training LPs."""

from dataclasses import replace
from functools import partial
from itertools import cycle

import numpy as np

from hemjax.data.architecture import GraphArchitecture
from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance
from hemjax.learning.learner import Learner
from hemjax.learning.run import Run
from hemjax.parts.start.labels import Labelled, label_file, seconds_per_step
from hemjax.parts.start.part import MOST_STEPS, Start
from hemjax.parts.start.uses import best_use, fastest, rule_terms
from hemjax.policy.part import Part
from hemjax.policy.policy import Policy
from hemjax.solvers.solver import Request

ARCHITECTURE = GraphArchitecture(order="none", start=True, width=16, layers=2)
_MOST_INSTANCES = 100
_LABELLING_SHARE, _TRAINING_SHARE, _RULE_SHARE, _USE_SHARE = 0.2, 0.6, 0.25, 0.5  # of the time that is left
_LEAST_SECONDS = 8  # Compiling alone takes half of this.
_ROUGH_SHARES, _FEWEST_STEPS = (0.12, 0.06, 0.03), 16  # of a solve without the start, for the first-order method


class StartLearner(Learner):
    share = 0.8

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._labelled: list[Labelled] = []
        self._pace: float | None = None  # seconds for a first-order step
        self._steps_of: dict[str, int] = {}  # by digest, for the instances that were sent to be labelled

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
        return best_use(self.run.trials.from_the_end(), base, start, counts, budget)[0]

    def finish(self, policy: Policy, budget: Budget) -> Policy:
        """A working set leaves the settings nothing to tune, so their time goes to more training."""
        start = policy.parts.get(Start.name)
        if not (start and start.params and start.working_set) or budget.left < _LEAST_SECONDS:
            return policy
        # The rule needs a sharper rough solution than the network does.
        trials, sharpest = self.run.trials.from_the_end(), max(self._step_counts(budget))
        start = replace(start, rule=rule_terms(trials, policy, start, sharpest, budget.share(_RULE_SHARE)))
        self._labelled = [one for one in self._labelled if one.steps == start.steps]
        trained = self._trained(start, [start.steps], policy, budget)
        better, _ = best_use(trials, policy, trained, [], budget.share(_USE_SHARE))
        return policy.with_part(fastest(trials, policy, [better, start.without_network()], budget)[0])

    def _step_counts(self, budget: Budget) -> list[int]:
        """How many first-order steps pay depends on the family. One network learns from each of these counts."""
        if self._pace is None:
            paces = self.run.runner.map_files(seconds_per_step, self.run.split.training[:2], budget)
            self._pace = max(min(paces, default=1.0), 1e-6)
        counts = np.multiply(_ROUGH_SHARES, self.run.trials.typical / self._pace).clip(_FEWEST_STEPS, MOST_STEPS)
        return list(dict.fromkeys(map(int, counts)))

    def _trained(self, start: Start, counts: list[int], base: Policy, budget: Budget) -> Start:
        run, in_turn = self.run, cycle(counts)

        def next_count(instance: Instance) -> tuple[int]:
            self._steps_of[instance.digest] = (steps := next(in_turn))
            return (steps,)

        wanted = [one for one in run.split.training[:_MOST_INSTANCES] if self._steps_of.get(one.digest) not in counts]
        wanted.sort(key=lambda one: one.digest in self._steps_of)
        request = Request(base.settings_for(0), run.config.seed, run.time_limit, basis=True)
        label = partial(label_file, run.runner.backend, request)
        found = run.runner.map_files(label, wanted, budget.share(_LABELLING_SHARE), next_count)
        run.runner.solves += len(found)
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


LEARNER = StartLearner
