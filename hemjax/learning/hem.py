"""`--method hem`: the paper's cut selector, saved whether or not it wins."""

from hemjax.data.likeness import envelope_of
from hemjax.learning.cut_task import CutTask
from hemjax.learning.policy import Kind, Policy
from hemjax.learning.reinforce import Trainer
from hemjax.learning.run import CHECKPOINT_FILE, Run
from hemjax.solvers.parameters import PROTOCOLS


def train_hem(run: Run) -> Policy:
    config, parts = run.config, run.split
    envelope = envelope_of([instance.traits for instance in parts.training + parts.validation])
    base = Policy((Kind(PROTOCOLS[config.protocol], envelope, patience=run.time_limit, deadline=2 * run.time_limit),))
    task = CutTask(
        run.runner,
        base,
        config,
        training=parts.training,
        validation=parts.validation[: max(config.batch_size, run.runner.pool.workers)],
        time_limit=run.time_limit,
        seed=config.seed,
    )
    trainer = Trainer(task, config, run.folder / CHECKPOINT_FILE, run.report, lambda best: run.save(task.policy(best)))
    state = trainer.train(run.budget)
    progress = state.progress
    if progress.step == 0:
        verdict = "The time ran out before the first step, so the weights are untrained. Give it more --minutes."
    elif progress.validated_step < 0:
        state.best = state.params
        verdict = f"There was no time to validate, so the weights are the last of {progress.step} step(s)."
    else:
        verdict = f"Of {progress.step} step(s), the weights after step {progress.best_step} did best on validation."
    return run.save(task.policy(state.best), verdict=verdict)
