"""Training the network of a named method, which is kept whether or not it wins."""

import logging
import math

from hemjax.execution.budget import Budget
from hemjax.learning.devices import describe_devices
from hemjax.learning.reinforce import Trainer
from hemjax.learning.rewards import REWARDS, lp_time_reward
from hemjax.learning.run import CHECKPOINT_FILE, Run
from hemjax.learning.task import Setting, SolvingTask
from hemjax.policy.policy import Policy

log = logging.getLogger(__name__)


def setting_of(run: Run, base: Policy, validation_instances: int) -> Setting:
    name = run.config.reward or "time"
    reward = run.own.reward or (lp_time_reward if name == "time" and run.is_for_lps else REWARDS[name])
    validation = run.split.validation[:validation_instances]
    return Setting(run.runner, base, run.split.training, validation, run.time_limit, reward, run.config.seed)


def announce_device(run: Run) -> None:
    run.report("device", f"The learner runs on {describe_devices()}.", devices=describe_devices())


def train_named(run: Run, task: SolvingTask, budget: Budget) -> tuple[Policy, str]:
    """The policy, and a sentence on which weights it has."""
    announce_device(run)
    if (batch := math.ceil((run.config.solves or 0) / task.schedule.steps)) < run.runner.pool.workers / 2:
        log.warning("Batches of %d solves leave workers idle; raise --batch-instances.", batch)
    rollouts = run.folder / "rollouts" if run.config.save_rollouts else None
    trainer = Trainer(
        task, run.folder / CHECKPOINT_FILE, run.report, lambda best: run.save(task.policy(best)), rollouts
    )
    state = trainer.train(budget)
    progress, weights = state.progress, state.best
    if progress.step == 0:
        verdict = "The time ran out before the first step, so no reward has shaped the weights. Give it more --minutes."
    elif progress.validated_step < 0:
        weights, verdict = (
            state.params,
            f"There was no time to validate, so the weights are those of step {progress.step}.",
        )
    else:
        verdict = f"Of {progress.step} step(s), the weights after step {progress.best_step} did best on validation."
    return task.policy(weights), verdict
