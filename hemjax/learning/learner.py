"""How a part is learned. Nothing here loads JAX until a network is really trained."""

import logging
import math
from typing import TYPE_CHECKING, Any

from hemjax.data.likeness import envelope_of
from hemjax.execution.budget import Budget
from hemjax.learning.run import CHECKPOINT_FILE, Run
from hemjax.policy.file import INITIAL_FILE, save
from hemjax.policy.part import Part, ScipPart
from hemjax.policy.policy import Policy
from hemjax.policy.safety_net import Kind

if TYPE_CHECKING:
    from hemjax.learning.task import Task

log = logging.getLogger(__name__)


class Learner:
    """`auto` makes all learners first, and then gives each its turn. What one has to say goes in `run.notes`."""

    share = 0.25  # of the time that is left for learning when its turn comes
    needs_race = True  # Its part joins the policy only if that then leads on training instances.
    learns_on_targets = False  # With `--target` it has a turn on those too. Otherwise its part is tried there as it is.

    def __init__(self, run: Run) -> None:
        self.run = run

    def learn(self, base: Policy, budget: Budget) -> Part | None:
        """A part that should make `base` faster, or None. Time that it leaves goes to the later turns."""
        raise NotImplementedError

    def adapt(self, policy: Policy, budget: Budget) -> Policy:
        """Another learner's part has joined."""
        return policy

    def finish(self, policy: Policy, budget: Budget) -> Policy:
        """After all turns, and ahead of the gate."""
        return policy


class NetworkLearner(Learner):
    """Trains a network on rewards: in its turn of `auto`, or alone as a named method."""

    name: str  # of the part
    least_seconds = 8.0  # Compiling takes half of this.
    validation_instances = 16

    def task(self, base: Policy, options: Any) -> Task:
        raise NotImplementedError

    def auto_options(self) -> Any:
        return self.run.config.for_method(self.name, reward=self.run.trials.measure)

    def checkpoint_name(self, base: Policy) -> str:
        return self.name

    def named_base(self) -> Policy:
        """What a named method's network is trained on top of."""
        run = self.run
        in_scip = issubclass(run.config.part_types()[0], ScipPart)
        envelope = envelope_of([instance.traits for instance in run.split.training + run.split.validation])
        limits = (run.time_limit, 2 * run.time_limit) if in_scip else (None, run.time_limit if run.is_for_lps else None)
        return Policy(kinds=[Kind(envelope, *limits)])

    def learn(self, base: Policy, budget: Budget) -> Part | None:
        run, checkpoint = self.run, self.run.folder / f"{self.checkpoint_name(base)}-{CHECKPOINT_FILE}"
        if budget.left < self.least_seconds:
            return self._too_short()
        from hemjax.learning.reinforce import Trainer

        task = self.task(base, self.auto_options())
        # The validation instances are kept for the gate.
        task.training, task.validation, task.time_limit = (
            run.trials.instances,
            run.trials.instances[:6],
            run.trials.ceiling,
        )
        state = Trainer(task, checkpoint, run.report).train(budget)
        return task.part(state.best) if state.progress.step else self._too_short()

    def _too_short(self) -> Part | None:
        self.run.notes.append(f"The run was too short to learn the part {self.name}.")
        return None

    def train_named(self) -> Policy:
        """The network is saved whether or not it wins."""
        task = self.task(self.named_base(), self.run.config)
        task.validation = task.validation[: max(self.validation_instances, self.run.runner.pool.workers)]
        return self.train_and_save(task)

    def train_and_save(self, task: Task, **outcome: Any) -> Policy:
        from hemjax.learning.reinforce import Trainer

        run = self.run
        if (batch := math.ceil(run.config.solves / task.schedule.steps)) < run.runner.pool.workers / 2:
            log.warning("Batches of %d solves leave workers idle; raise --batch-instances.", batch)
        rollouts = run.folder / "rollouts" if run.config.save_rollouts else None

        def keep(params: Any, step: int) -> None:
            policy = run.save(task.policy(params))
            if not step:
                save(policy, run.folder / INITIAL_FILE)

        def report(event: str, message: str, **metrics: Any) -> None:
            if step := metrics.get("step"):  # The steps usually end long before the minutes do.
                run.countdown = Budget.of(min(run.budget.left, run.elapsed() * (task.schedule.steps / step - 1)))
            run.report(event, message, **metrics)

        state = Trainer(task, run.folder / CHECKPOINT_FILE, report, keep, rollouts).train(run.budget)
        progress, weights, chosen = state.progress, state.best, state.progress.best_step
        if progress.step == 0:
            verdict = (
                "The time ran out before the first step, so no reward has shaped the weights. Give it more --minutes."
            )
        elif progress.validated_step < 0:
            weights, chosen = state.params, progress.step
            verdict = f"There was no time to validate, so the weights are those of step {chosen}."
        elif progress.best_score == -math.inf:
            verdict = f"Too few validations gave a score, so the weights are those of step {chosen}."
        else:
            verdict = f"Of {progress.step} step(s), the weights after step {chosen} did best on validation."
        return run.save(task.policy(weights), verdict=verdict, steps=progress.step, chosen_step=chosen, **outcome)
