"""Learning to branch: rounds of imitating strong branching on the network's own nodes, and then REINFORCE."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np

from hemjax.data.likeness import integral_share
from hemjax.execution.budget import Budget
from hemjax.execution.runner import Ticket
from hemjax.learning.learner import Learner
from hemjax.learning.run import CHECKPOINT_FILE, Run
from hemjax.measuring.race import race
from hemjax.parts.branching.architecture import LINEAR, BranchingArchitecture
from hemjax.parts.branching.part import Branching
from hemjax.parts.branching.teaching.teacher import Label, Teacher
from hemjax.parts.branching.teaching.tree_share import TreeProbe
from hemjax.policy.file import load, save
from hemjax.policy.part import Part
from hemjax.policy.policy import Policy

WEIGHTS_FILE = "branching.safetensors"
_LEAST_SECONDS = 20.0  # for a round of labels and imitation
_SURVEY_SHARE, _SURVEYED = 0.12, 8  # of the turn; instances
_FEWEST_NODES, _LEAST_TREE_SHARE = 30, 0.3  # Below either, even perfect branching would save little.
_LEAST_NODE_SECONDS = 0.0002  # The network costs more than it can save on nodes that are cheaper than this.
_LEAST_INTEGRAL_SHARE, _AMPLE_SOLVES = 0.5, 2000
_ROUNDS = ((0.4, 600), (0.65, 3000))  # each with the share of the time left that labels may take, and enough labels
_FEWEST_SOLVES = 3  # for each worker in a round, however long the instances take
_FEWEST_LABELS = 30
_FEWEST_TUNING_SOLVES = 1000  # Fewer are too noisy to learn from, and the settings search makes better use of them.
_RACE_SHARE, _MOST_HEATS = 0.3, 200  # of the fine-tuning's time


class BranchingLearner(Learner):
    share = 0.5

    def __init__(self, run: Run, architecture: BranchingArchitecture | None = None) -> None:
        super().__init__(run)
        self.architecture = architecture or BranchingArchitecture()
        self._instances = cycle(run.split.training)
        self._labels: list[Label] = []
        self._sizes: list[int] = []

    def learn(self, base: Policy, budget: Budget) -> Part | None:
        if budget.left < _LEAST_SECONDS:
            return self._give_up("the run was too short")
        if doubt := self._doubt(budget):
            return self._give_up(f"{doubt}, and it seldom pays there; --parts can ask for it")
        if obstacle := self._obstacle(base, budget.share(_SURVEY_SHARE)):
            return self._give_up(obstacle)
        student = self._resumed()
        for share, enough in _ROUNDS[student is not None :]:
            if student is not None and budget.left < _LEAST_SECONDS:
                break
            self._collect(base.with_part(Teacher(student)), enough, budget.share(share))
            if len(self._labels) >= _FEWEST_LABELS:
                student = self._taught(student, budget)
        if student is None:
            return self._give_up(f"strong branching labelled only {len(self._labels)} node(s) in the time")
        if self._sizes and budget.left >= _LEAST_SECONDS / 2 and not self.architecture.linear:
            student = replace(student, linear_params=self._imitate(LINEAR, None, budget))
        self._labels.clear()
        has_time = self._sizes and self.run.trials.affordable_runs(budget) >= _FEWEST_TUNING_SOLVES
        return self._fine_tuned(base, student, budget) if has_time and self.run.trials.measure == "time" else student

    def _fine_tuned(self, base: Policy, student: Branching, budget: Budget) -> Branching:
        """By REINFORCE. The new weights replace the old only if they then win a race by a standard error."""
        from hemjax.learning.reinforce import Trainer
        from hemjax.parts.branching.teaching.task import BranchingTask, tuning_options

        run, trials = self.run, self.run.trials
        task = BranchingTask(run, base, tuning_options(run.config.seed), student, self._sizes)
        task.training, task.validation, task.time_limit = trials.instances, trials.instances[:4], trials.ceiling
        checkpoint = run.folder / f"{Branching.name}-{CHECKPOINT_FILE}"
        state = Trainer(task, checkpoint, run.report).train(budget.share(1 - _RACE_SHARE))
        tuned = task.part(state.params)
        entrants = {"imitated": base.with_part(student), "tuned": base.with_part(tuned)}
        standings = race(trials, entrants, budget, heats=_MOST_HEATS)
        lead, error = standings.lag("imitated", "tuned") if "tuned" in standings.costs else (0.0, 0.0)
        outcome = f"made it {math.exp(lead):.2f}x as fast, and are kept" if lead > error else "did not clearly help"
        run.note("branching", f"On the branching network, {state.progress.step} step(s) of REINFORCE {outcome}.")
        return tuned if lead > error else student

    def _taught(self, student: Branching | None, budget: Budget) -> Branching:
        params = self._imitate(self.architecture, student.params if student else None, budget)
        student, count = Branching(self.architecture, params), len(self._labels)
        save(Policy([student]), self.run.folder / WEIGHTS_FILE)
        self.run.report("branching", f"The branching network has learned from {count} nodes.", labels=count)
        return student

    def _imitate(self, architecture: BranchingArchitecture, params: dict[str, Any] | None, budget: Budget) -> Any:
        from hemjax.parts.branching.teaching.imitation import imitate, training_sizes  # Only now is JAX worth loading.

        self._sizes = self._sizes or training_sizes(self._labels)
        return imitate(architecture, params, self._labels, self._sizes, seed=self.run.config.seed, budget=budget)

    def _doubt(self, budget: Budget) -> str | None:
        """Where the network has mostly lost, it is tried only with solves to spare, or if asked."""
        trials = self.run.trials
        if self.run.config.parts is not None or trials.affordable_runs(budget) >= _AMPLE_SOLVES:
            return None
        if np.mean([integral_share(one.traits) for one in trials.instances]) < _LEAST_INTEGRAL_SHARE:
            return "most variables are continuous"
        return "most solves time out" if trials.times_out else None

    def _obstacle(self, base: Policy, budget: Budget) -> str | None:
        """Why branching cannot pay, if a few solves show that."""
        trials = self.run.trials
        tickets = (
            trials.submit(one, base, trials.fresh_seed(one), None, probes=(TreeProbe(),))
            for one in trials.instances[:_SURVEYED]
        )
        rollouts = [rollout for _, rollout in trials.runner.as_completed(tickets, budget) if rollout.reports]
        if not rollouts:
            return "no solve ended in the time"
        nodes = np.mean([rollout.result.nodes for rollout in rollouts])
        tree_share = np.mean([rollout.reports[TreeProbe.name] for rollout in rollouts])
        if nodes < _FEWEST_NODES:
            return f"the trees have only {nodes:.0f} node(s) on average"
        if tree_share < _LEAST_TREE_SHARE:
            return f"only {tree_share:.0%} of the time is spent below the root"
        node_seconds = np.mean([rollout.result.seconds for rollout in rollouts]) / nodes
        if node_seconds < _LEAST_NODE_SECONDS:
            return f"a node takes only {1000 * node_seconds:.2f} ms, which is less than the network would"
        return None

    def _resumed(self) -> Branching | None:
        path = self.run.folder / WEIGHTS_FILE
        student = load(path).parts.get(Branching.name) if path.exists() else None
        return student if isinstance(student, Branching) and student.architecture == self.architecture else None

    def _collect(self, teaching: Policy, enough: int, budget: Budget) -> None:
        trials = self.run.trials
        limit = min(trials.ceiling, budget.left / _FEWEST_SOLVES)

        def tickets() -> Iterator[Ticket]:
            while len(self._labels) < enough:
                instance = next(self._instances)
                seed = trials.fresh_seed(instance)
                yield trials.runner.submit(instance, teaching, seed=seed, time_limit=limit, safety_net=False)

        for _, rollout in trials.runner.as_completed(tickets(), budget):
            self._labels += rollout.reports.get(Teacher.name) or []

    def _give_up(self, cause: str) -> Part | None:
        self.run.note("branching", f"No branching rule is learned: {cause}.")
        return None


LEARNER = BranchingLearner
