"""Learning a start from the optimal bases of training LPs, and racing the ways to use it."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from hemjax.data.architecture import GraphArchitecture
from hemjax.execution.budget import Budget
from hemjax.learning.learner import Learner
from hemjax.measuring.race import race
from hemjax.measuring.trials import Trials
from hemjax.parts.start.labels import label_file, seconds_per_step
from hemjax.parts.start.part import MOST_STEPS, Start
from hemjax.parts.start.working_set import WorkingSet
from hemjax.policy.part import Part
from hemjax.policy.policy import Policy
from hemjax.solvers.solver import Backend, Request, solver_of

ARCHITECTURE = GraphArchitecture(order="none", start=True, width=16, layers=2)
_MOST_INSTANCES = 100
_LABELLING_SHARE, _TRAINING_SHARE, _RISK_SHARE = 0.25, 0.6, 0.65  # of the time that is left
_LEAST_SECONDS = 8  # Compiling alone takes half of this.
_ROUGH_SHARE, _FEWEST_STEPS = 0.06, 16  # of a solve without the start, for the first-order method
_RISKS = (0.01, 0.03, 0.003, 0.1)
_HEATS = 12
_SLACK, _LEAST_PATIENCE = 1.5, 0.3  # The deadline is 1.5 slow stock solves, so a failure wastes under half of one.


class StartLearner(Learner):
    share = 0.8

    def learn(self, base: Policy, budget: Budget) -> Part | None:
        if not self.run.is_for_lps:
            return None
        start = self._train(base, budget) if budget.left >= _LEAST_SECONDS else None
        if start is None:
            self.run.notes.append("No optimal basis was found in the time for the part start.")
            return None
        backend = self.run.runner.backend
        trials = self.run.trials.but(instances=self.run.trials.instances[::-1])  # The labels are of the first.
        best, seconds = fastest(trials, base, uses_of(start, backend), budget.share(_RISK_SHARE))
        if (found := best.working_set) is None:
            return best
        deadline = min(kind.deadline or math.inf for kind in base.kinds)
        found = replace(found, patience=float(np.clip(_SLACK * seconds / deadline, _LEAST_PATIENCE, 1)))
        others = [
            replace(best, working_set=replace(found, solver=solver, method=method))
            for solver in dict.fromkeys((backend, "highs"))
            for method in ("", *solver_of(solver).lp_space.starts)
        ]
        return fastest(trials, base, [*others, replace(others[0], params={})], budget)[0]

    def _train(self, base: Policy, budget: Budget) -> Start | None:
        run, labelling = self.run, budget.share(_LABELLING_SHARE)
        instances = run.split.training[:_MOST_INSTANCES]
        pace = min(run.runner.map_files(seconds_per_step, instances[:2], labelling), default=1.0)
        steps = int(np.clip(_ROUGH_SHARE * run.trials.typical / max(pace, 1e-6), _FEWEST_STEPS, MOST_STEPS))
        request = Request(base.settings_for(0), run.config.seed, run.time_limit, basis=True)
        found = run.runner.map_files(partial(label_file, steps, run.runner.backend, request), instances, labelling)
        run.runner.solves += len(found)
        if not (labelled := [one for one in found if one is not None]):
            return None
        from hemjax.learning.devices import describe_devices
        from hemjax.parts.start.network import train_network

        run.report("device", f"The learner runs on {describe_devices()}.", devices=describe_devices())
        params = train_network(labelled, ARCHITECTURE, run.config.seed, budget.share(_TRAINING_SHARE))
        return Start(ARCHITECTURE, params, steps)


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
