"""Learning to predict: labels from the solves that run anyway, settings for the sub-MIPs, and a race of searches."""

from dataclasses import replace
from shutil import rmtree
from typing import Any

import numpy as np

from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance
from hemjax.learning.learner import Learner
from hemjax.learning.run import Run
from hemjax.measuring.race import race
from hemjax.measuring.trials import Trials
from hemjax.parts.prediction.architecture import PredictionArchitecture
from hemjax.parts.prediction.findings import FindingsStore, SolutionProbe
from hemjax.parts.prediction.labels import labelled_views
from hemjax.parts.prediction.part import Prediction
from hemjax.parts.prediction.pieces import cut_pieces, tune_on
from hemjax.policy.job import Job, Rollout
from hemjax.policy.part import Part
from hemjax.policy.policy import Policy
from hemjax.policy.search.heuristic import Effort

STORE_FILE, PIECES_FOLDER = "findings.safetensors", "pieces"
_LEAST_SECONDS = 30.0
_QUICKEST_SOLVE = 2.0  # Quicker ones end before sub-MIPs could help.
_QUICKEST_AT_A_GAP = 0.5  # There a good solution can end the solve.
# Each step's share of what is left of the turn.
_SEARCHING_SHARE, _SOLVING_SHARE, _TUNING_SHARE, _LABELLING_SHARE, _FITTING_SHARE = 0.15, 0.15, 0.25, 0.12, 0.4
_MOST_SEARCHING_SHARE = 0.4
_SEARCHED_INSTANCES, _FEWEST_LABELLED = 16, 3
_HEAD_START_SHARE = 0.5  # of the time to the first LP. Until that is solved there is no bound.
_PRIMAL_SHARE = 0.1  # of the primal-dual integral: about what the primal integral comes to
_HEATS, _FEWEST_HEATS, _TELLING_HEATS = 24, 2, 4
_EAGER: dict[str, Any] = {"share": 0.6, "persistence": 4.0}
_EFFORTS_IN_SCIP: dict[str, dict] = {"a more eager search": _EAGER, "a search that waits for the LP": {"head_start": 0}}
# Ahead of another solver, the head start is all that the search gets.
_EFFORTS_AHEAD: dict[str, dict] = {"a longer search": {"head_start": 2.0}, "a brief search": {"head_start": 0.02}}


class PredictionLearner(Learner):
    needs_race, learns_on_targets = False, True

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._smaller = run.smaller.instances if run.smaller else []
        self._store = FindingsStore(run.folder / STORE_FILE, [one.digest for one in self._smaller + run.split.training])
        run.runner.observers.append(self)

    @property
    def share(self) -> float:  # type: ignore[override]
        return 0.8 if self.run.trials.times_out else 0.35

    def prepare_job(self, instance: Instance, job: Job) -> Job:
        is_useful = self.run.split.targets or not self._is_too_quick()
        wanted = is_useful and not job.policy.needs_arrays and self._store.wants(instance.digest)
        return replace(job, probes=(*job.probes, SolutionProbe())) if wanted else job

    def receive(self, instance: Instance, rollout: Rollout) -> None:
        findings, result = rollout.reports.get(SolutionProbe.name), rollout.result
        if findings is not None and result.objective is not None and result.fault is None:
            self._store.add(instance.digest, findings, result.minimised(result.objective))

    def learn(self, base: Policy, budget: Budget) -> Part | None:
        if self.run.split.targets:  # Its turn comes with them. Until then it only collects.
            return None
        if self._is_too_quick() or budget.left < _LEAST_SECONDS:
            cause = "the solves are too quick to need one" if self._is_too_quick() else "the run was too short"
            self.run.note(Prediction.name, f"No solution is predicted: {cause}.")
            return None
        smaller = self.run.smaller.policy if self.run.smaller else None
        is_tuned = smaller is not None and smaller.backend == "scip" and "settings" in smaller.parts
        effort = Effort(settings=smaller.settings_for(0)) if smaller and is_tuned else Effort()
        searching = base.with_part(Prediction(effort=replace(effort, **_EAGER)))
        trials = self.run.trials
        needed = (_FEWEST_LABELLED + 0.5) / max(trials.affordable_runs(budget), 1)  # of the turn, for the fewest labels
        share = min(max(_SEARCHING_SHARE, needed), _MOST_SEARCHING_SHARE)
        trials.solve_each(trials.instances[:_SEARCHED_INSTANCES], lambda: searching, budget.share(share))
        if smaller is not None:
            unsolved = [one for one in self._smaller if not self._store[one.digest]]
            trials.solve_each(unsolved, lambda: smaller, budget.share(_SOLVING_SHARE))
        self._store.save()
        effort = replace(effort, head_start=max(effort.head_start, _HEAD_START_SHARE * self._lp_seconds()))
        pieces = cut_pieces(self.run, self._store, self.run.folder / PIECES_FOLDER, budget)
        if pieces:
            self._store.welcome([] if self._smaller else [one.digest for one in pieces])
            helpers = [part for part in base.parts.values() if part.helps_submips]
            start = Policy.of(effort.settings, *helpers)
            effort = replace(effort, settings=tune_on(pieces, self.run, start, budget.share(_TUNING_SHARE)))
        params = self._fit(self.run.split.training + self._smaller + pieces, budget)
        rmtree(self.run.folder / PIECES_FOLDER, ignore_errors=True)
        return self._race(base, Prediction(params, effort=effort), budget)

    def finish(self, policy: Policy, budget: Budget) -> Policy:
        if self.run.split.targets:
            self._store.save()
        else:
            (self.run.folder / STORE_FILE).unlink(missing_ok=True)
        return policy

    def _is_too_quick(self) -> bool:
        trials, quickest = self.run.trials, _QUICKEST_AT_A_GAP if self.run.runner.gap else _QUICKEST_SOLVE
        return not trials.times_out and trials.typical < quickest and self.run.config.parts is None

    def _lp_seconds(self) -> float:
        """A solve that never got that far counts at its limit."""
        seconds = [float(solve.lp_seconds) for one in self.run.split.training for solve in self._store[one.digest]]
        return min(float(np.median(seconds or [0])), self.run.trials.time_limit)

    def _fit(self, instances: list[Instance], budget: Budget) -> dict[str, Any]:
        """No weights, if too few instances have solutions."""
        run, store = self.run, self._store
        solved = [one for one in instances if store[one.digest]]
        solved = [solved[index] for index in np.random.default_rng(run.config.seed).permutation(len(solved))]
        views = run.runner.map_files(
            labelled_views, solved, budget.share(_LABELLING_SHARE), lambda one: (store[one.digest],)
        )
        if len(views) < _FEWEST_LABELLED:
            run.note(Prediction.name, f"Only {len(views)} instance(s) had solutions, too few to train a network on.")
            return {}
        from hemjax.parts.prediction import network  # Only now is JAX worth loading.

        architecture, labelled = PredictionArchitecture(), [view for own in views for view in own]
        fresh = network.fresh_params(architecture, run.config.seed)
        params = network.train(architecture, fresh, labelled, budget.share(_FITTING_SHARE))
        message = f"The prediction network has learned from the solutions of {len(views)} instances."
        run.report(Prediction.name, message, instances=len(views), labels=len(labelled))
        return params

    def _race(self, base: Policy, part: Prediction, budget: Budget) -> Part | None:
        """Where solves time out, the race is for the primal integral, and the gate watches the final gap."""
        effort, trials = part.effort, self._racing_trials()
        entrants = {"the search": part}
        entrants["the search with no network"] = replace(part, params={})
        efforts = _EFFORTS_IN_SCIP if self.run.runner.backend == "scip" else _EFFORTS_AHEAD
        entrants |= {name: replace(part, effort=replace(effort, **changes)) for name, changes in efforts.items()}
        if not part.params:
            del entrants["the search"]
        entrants = dict(list(entrants.items())[: max(int(trials.affordable_runs(budget) / _FEWEST_HEATS) - 1, 1)])
        policies = {name: base.with_part(one) for name, one in entrants.items()} | {"": base}
        standings = race(trials, policies, budget, heats=_HEATS)
        winner = standings.ranking()[0]
        is_undecided = not standings.heats or (not winner and standings.heats < _TELLING_HEATS)
        if is_undecided and base.is_stock and self.run.trials.times_out:
            # With nothing else to judge, the gate's time would go unused.
            note = "There was no time to compare the searches near a prediction, so the plainest goes to validation."
            self.run.note(Prediction.name, note)
            return replace(part, params={})
        if not standings.heats:
            winner = winner if self.run.trials.times_out else ""  # Where solves end, it seldom pays untested.
            note = "There was no time to test the search near a prediction."
        elif winner:
            gain = np.exp(standings.lag("", winner)[0])
            note = f"Of the searches near a prediction, {winner} led on training instances, at {gain:.2f}x."
        else:
            note = "No search near a prediction led on training instances."
        self.run.note(Prediction.name, note, winner=winner)
        return entrants.get(winner)

    def _racing_trials(self) -> Trials:
        trials = self.run.trials.from_the_end()
        if not trials.times_out:
            return trials
        return trials.but(measure="primal_integral", typical=_PRIMAL_SHARE * trials.typical)


LEARNER = PredictionLearner
