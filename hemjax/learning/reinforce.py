"""The training loop: sample, take a gradient step, validate, keep the best weights, checkpoint."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import jax
import numpy as np
import optax

from hemjax.learning.budget import Budget, OutOfTime
from hemjax.learning.config import CutsConfig
from hemjax.learning.learner import Group, make_optimizer, policy_gradient, update
from hemjax.learning.storage import flatten, read_tensors, unflatten, write_tensors
from hemjax.models.hem import Params

_FIRST_VALIDATION_SHARE = 0.15
_FIRST_STEP_SECONDS = 4.0  # a guess, mostly for compiling


class Task(Protocol):
    """Where samples and scores come from."""

    def initial_params(self, budget: Budget) -> Params: ...

    def launch(self, params: Params, step: int) -> Callable[[Budget], list[Group]]:
        """Start sampling a step's batch. The function returned waits for it."""

    def abandon(self) -> None:
        """Drop the batches that were launched and not waited for."""

    def validate(self, params: Params, budget: Budget) -> float:
        """The greedy policy's score, where higher is better."""

    def memory(self) -> dict[str, Any]:
        """What the task needs in order to resume, as JSON."""

    def remember(self, memory: dict[str, Any]) -> None: ...


@dataclass
class Progress:
    step: int = 0
    validated_step: int = -1
    validation_seconds: float = 0.0
    best_step: int = 0
    best_score: float = -math.inf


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
        config: CutsConfig,
        checkpoint: Path,
        report: Callable[..., None],
        on_best: Callable[[Params], object] = lambda params: None,
    ) -> None:
        self._task, self._config, self._checkpoint = task, config, checkpoint
        self._report, self._on_best = report, on_best
        self._optimizer = make_optimizer(config.upper_rate, config.lower_rate)
        self._update = jax.jit(partial(update, self._optimizer))

    def train(self, budget: Budget) -> State:
        state = self._restore() if self._checkpoint.exists() else self._start(budget)
        with suppress(OutOfTime):
            if state.progress.validated_step < 0:
                self._validate(state, budget.share(_FIRST_VALIDATION_SHARE))
        with suppress(OutOfTime):
            self._take_steps(state, budget)
        self._task.abandon()
        with suppress(OutOfTime):
            if state.progress.validated_step < state.progress.step:
                self._validate(state, budget)
        return state

    def _take_steps(self, state: State, budget: Budget) -> None:
        config, progress = self._config, state.progress
        steps = math.ceil(config.solves / config.batch_size)
        if progress.step >= steps:
            return
        learning_seconds = _FIRST_STEP_SECONDS
        upcoming = self._task.launch(state.sampling, progress.step)
        while progress.step < steps:
            current = upcoming
            if progress.step + 1 < steps:
                upcoming = self._task.launch(state.params, progress.step + 1)
            # A batch is of use only if there is time to learn from it, and to validate the result.
            closing = budget.minus(learning_seconds + 1.3 * progress.validation_seconds)
            if not closing.left:
                return
            groups, started = current(closing), time.monotonic()
            self._step(state, groups)
            learning_seconds = time.monotonic() - started
            if progress.step % config.validate_every == 0:
                self._validate(state, budget)
            else:
                self._save(state)

    def _step(self, state: State, groups: list[Group]) -> None:
        gradient = policy_gradient(state.sampling, groups, self._config.architecture)
        params, state.optimizer = jax.device_get(self._update(state.params, state.optimizer, gradient))
        state.sampling, state.params = state.params, params
        state.progress.step += 1
        rewards = [reward for group in groups for reward in group.rewards.flat if np.isfinite(reward)]
        decisions = [decision for group in groups for episode in group.episodes for decision in episode.decisions]
        reward = float(np.mean(rewards)) if rewards else 0.0
        ratio = float(np.mean([len(action.order) / len(features) for features, action in decisions] or [0]))
        message = f"Step {state.progress.step}: mean reward {reward:.4g}, {ratio:.0%} of the cuts taken."
        self._report("step", message, step=state.progress.step, reward=reward, ratio=ratio)

    def _validate(self, state: State, budget: Budget) -> None:
        progress, started = state.progress, time.monotonic()
        score = self._task.validate(state.params, budget)
        seconds = time.monotonic() - started
        # Later validations queue behind a batch, and the first one compiles.
        progress.validation_seconds = min(progress.validation_seconds or seconds, seconds)
        progress.validated_step = progress.step
        if score > progress.best_score:
            state.best, progress.best_score, progress.best_step = state.params, score, progress.step
            self._on_best(state.best)
        message = f"Validation at step {progress.step}: {score:.4g}; the best is from step {progress.best_step}."
        self._report("validation", message, step=progress.step, score=score if math.isfinite(score) else None)
        self._save(state)

    def _start(self, budget: Budget) -> State:
        params = self._task.initial_params(budget)
        state = State(params, params, params, jax.device_get(jax.jit(self._optimizer.init)(params)))
        self._save(state)
        return state

    def _save(self, state: State) -> None:
        moments = {str(index): leaf for index, leaf in enumerate(jax.tree.leaves(state.optimizer))}
        trees = {"params": state.params, "sampling": state.sampling, "best": state.best, "optimizer": moments}
        record = {"progress": vars(state.progress), "task": self._task.memory()}
        write_tensors(self._checkpoint, "checkpoint", flatten(trees), record)

    def _restore(self) -> State:
        arrays, record = read_tensors(self._checkpoint, "checkpoint")
        trees = unflatten(arrays)
        layout: Any = jax.tree.structure(jax.eval_shape(self._optimizer.init, trees["params"]))
        optimizer = layout.unflatten(trees["optimizer"][str(index)] for index in range(layout.num_leaves))
        self._task.remember(record["task"])
        return State(trees["params"], trees["sampling"], trees["best"], optimizer, Progress(**record["progress"]))
