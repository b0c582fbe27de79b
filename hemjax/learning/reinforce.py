"""The training loop: sample, take a gradient step, validate, keep the best weights, checkpoint."""

import io
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax

from hemjax.data.storage import flatten, read_tensors, unflatten, write_atomically, write_tensors
from hemjax.execution.budget import Budget, OutOfTime, now
from hemjax.learning.optimizer import make_optimizer, update
from hemjax.learning.task import Group, Task
from hemjax.models.hem import Params

_FIRST_VALIDATION_SHARE = 0.15
_SAVING_SECONDS = 1.0  # Steps on small LPs are quicker than a checkpoint.
_FIRST_STEP_SECONDS = 2.0  # a guess


@dataclass
class Progress:
    step: int = 0
    validated_step: int = -1
    validation_seconds: float = 0.0
    best_step: int = 0
    best_score: float = -math.inf
    scores: list[float] = field(default_factory=list)  # the latest validations'


@dataclass
class State:
    params: Params
    sampling: Params  # the weights that drew the batch of this step: one update behind
    best: Params
    optimizer: optax.OptState
    progress: Progress = field(default_factory=Progress)


class Trainer:
    """The next batch is sampled while this one's gradient is taken, so the workers never wait for the learner.

    Each gradient is taken at the weights that drew its samples, so it is unbiased but arrives one step late.
    """

    def __init__(
        self,
        task: Task,
        checkpoint: Path,
        report: Callable[..., None],
        on_best: Callable[[Params, int], object] = lambda params, step: None,
        rollouts: Path | None = None,
    ) -> None:
        self._task, self._checkpoint, self._rollouts = task, checkpoint, rollouts
        self._report, self._on_best = report, on_best
        self._optimizer = make_optimizer(task.schedule.rates, task.schedule.optimizer)
        self._next_save = Budget.of(0)
        self._update = jax.jit(partial(update, self._optimizer))

    def train(self, budget: Budget) -> State:
        state = self._restore() if self._checkpoint.exists() else self._start(budget)
        with suppress(OutOfTime):
            if state.progress.validated_step < 0:
                self._validate(state, budget.share(_FIRST_VALIDATION_SHARE))
                self._report_baseline(budget.share(_FIRST_VALIDATION_SHARE))
        with suppress(OutOfTime):
            self._take_steps(state, budget)
        self._task.abandon()
        with suppress(OutOfTime):
            if state.progress.validated_step < state.progress.step:
                self._validate(state, budget)
        return state

    def _take_steps(self, state: State, budget: Budget) -> None:
        steps, progress = self._task.schedule.steps, state.progress
        if progress.step >= steps:
            return
        learning_seconds, first = _FIRST_STEP_SECONDS, progress.step + 1
        unknown_validation = _FIRST_VALIDATION_SHARE * budget.left if math.isfinite(budget.left) else 0
        upcoming = self._task.launch(state.sampling, progress.step)
        while progress.step < steps:
            current = upcoming
            if progress.step + 1 < steps:
                upcoming = self._task.launch(state.params, progress.step + 1)
            # A batch is of use only if there is time to learn from it, and to validate the result.
            closing = budget.minus(learning_seconds + (1.3 * progress.validation_seconds or unknown_validation))
            if not closing.left:
                return
            groups, started = current(closing), now()
            self._step(state, groups)
            if progress.step > first:  # The first step's time is mostly compiling.
                learning_seconds = now() - started
            if progress.step % self._task.schedule.validate_every == 0:
                self._validate(state, budget)
            elif not self._next_save.left:
                self._save(state)

    def _step(self, state: State, groups: list[Group]) -> None:
        drawn_by, figures = state.sampling, self._task.figures(groups)
        state.sampling = state.params
        for epoch in range(self._task.schedule.epochs):
            gradient, found = self._task.gradient(state.params if epoch else drawn_by, groups, drawn_by)
            state.params, state.optimizer = jax.device_get(self._update(state.params, state.optimizer, gradient))
            norm = math.sqrt(sum(float(np.square(leaf).sum()) for leaf in jax.tree.leaves(gradient)))
            figures = found | {"gradient_norm": norm} | figures  # those of the first epoch
        state.progress.step += 1
        step, rewards = state.progress.step, np.stack([group.rewards for group in groups])
        reward = float(np.nanmean(rewards)) if np.isfinite(rewards).any() else 0.0
        figures = {name: figure for name, figure in figures.items() if math.isfinite(figure)}
        message = f"Step {step} of {self._task.schedule.steps}: mean reward {reward:.4g}."
        self._report("step", message, step=step, reward=reward, **figures)
        if self._rollouts is not None:
            self._rollouts.mkdir(exist_ok=True)
            np.savez(packed := io.BytesIO(), allow_pickle=False, rewards=rewards, **self._task.arrays(groups))
            write_atomically(self._rollouts / f"step-{step:06}.npz", packed.getvalue())

    def _validate(self, state: State, budget: Budget) -> None:
        progress, started = state.progress, now()
        score = self._task.validate(state.params, budget)
        seconds = now() - started
        # Later validations queue behind a batch, and the first one compiles.
        progress.validation_seconds = min(progress.validation_seconds or seconds, seconds)
        progress.validated_step = progress.step
        judged, window = score, self._task.schedule.window
        if math.isfinite(score):
            progress.scores = [*progress.scores, score][-window:]
            judged = float(np.mean(progress.scores)) if len(progress.scores) == window else math.nan
        # Until scores tell weights apart, which on LPs that need no iteration is never, the latest are the best guess.
        if judged > progress.best_score or (math.isnan(judged) and progress.best_score == -math.inf):
            state.best, progress.best_step = state.params, progress.step
            progress.best_score = max(progress.best_score, judged)
            if progress.step:  # `_start` has handed over the first weights.
                self._on_best(state.best, progress.step)
        message = f"Validation at step {progress.step}: {score:.4g}; the best is from step {progress.best_step}."
        self._report("validation", message, step=progress.step, score=score if math.isfinite(score) else None)
        self._save(state)

    def _report_baseline(self, budget: Budget) -> None:
        if math.isfinite(score := self._task.validate(None, budget)):
            self._report(
                "validation", f"Without the network, validation gives {score:.4g}.", step=0, score=None, baseline=score
            )

    def _start(self, budget: Budget) -> State:
        params = self._task.initial_params(budget)
        state = State(params, params, params, jax.device_get(jax.jit(self._optimizer.init)(params)))
        self._on_best(params, 0)
        self._save(state)
        return state

    def _save(self, state: State) -> None:
        moments = {str(index): leaf for index, leaf in enumerate(jax.tree.leaves(state.optimizer))}
        trees = {"params": state.params, "sampling": state.sampling, "best": state.best, "optimizer": moments}
        record = {"progress": vars(state.progress), "task": self._task.as_record()}
        write_tensors(self._checkpoint, "checkpoint", flatten(trees), record)
        self._next_save = Budget.of(_SAVING_SECONDS)

    def _restore(self) -> State:
        arrays, record = read_tensors(self._checkpoint, "checkpoint")
        trees = unflatten(arrays)
        layout: Any = jax.tree.structure(jax.eval_shape(self._optimizer.init, trees["params"]))
        optimizer = layout.unflatten(trees["optimizer"][str(index)] for index in range(layout.num_leaves))
        self._task.resume(record["task"])
        return State(trees["params"], trees["sampling"], trees["best"], optimizer, Progress(**record["progress"]))
