"""Supervised learning. On an accelerator the examples stay on the device, and one call takes many steps."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np
import optax
from jax import Array

from hemjax.execution.budget import Budget
from hemjax.learning import devices
from hemjax.learning.optimizer import make_optimizer, update
from hemjax.models.hem import Params

_STEPS_PER_CALL = 20
State = tuple[Params, optax.OptState]


@dataclass(frozen=True)
class Lesson:
    """A step follows the gradient of the summed loss of `batch` examples."""

    loss: devices.PerExample
    architecture: Hashable
    rates: tuple[tuple[str, float], ...]  # for each top-level part of the weights that is trained
    batch: int

    @property
    def optimizer(self) -> optax.GradientTransformation:
        return make_optimizer(dict(self.rates))


def fit(
    lesson: Lesson,
    params: Params,
    labelled: Sequence[Any],
    example_of: Callable[[Any], Any],
    steps: int,
    budget: Budget,
) -> Params:
    """`example_of` makes a tree of padded arrays. The rates fall to zero as the steps or the budget run out."""
    if not labelled:
        return params
    rng, seconds = np.random.default_rng(0), budget.left
    stacks = _upload(labelled, example_of) if devices.is_batched() else None
    state = params, _fresh_moments(lesson, params)
    for step in range(0, steps, _STEPS_PER_CALL if stacks else 1):
        if not budget.left:
            break
        share = min(2 * min(1 - step / steps, budget.left / seconds if np.isfinite(seconds) else 1), 1.0)
        if stacks:
            with devices.full_precision():
                state = _take_steps(lesson, state, stacks, _draw_rows(stacks, lesson.batch, rng), share)
        else:
            batch = [example_of(labelled[index]) for index in rng.integers(len(labelled), size=lesson.batch).tolist()]
            gradient, _ = devices.gradient_and_sums(lesson.loss, lesson.architecture, state[0], batch)
            state = _take_step(lesson, state, gradient, share)
        jax.block_until_ready(state)
    return jax.device_get(state[0])


def _upload(labelled: Sequence[Any], example_of: Callable[[Any], Any]) -> list[Any] | None:
    """One stack of examples for each shape, or None if the device has no room for them."""
    examples, room = [], devices.memory_allowance()
    for one in labelled:
        examples.append(example_of(one))
        if (room := room - sum(np.asarray(leaf).nbytes for leaf in jax.tree.leaves(examples[-1]))) < 0:
            return None
    return [jax.device_put(devices.stacked([examples[index] for index in own])) for own in devices.by_shape(examples)]


def _shares(stacks: list[Any]) -> list[float]:
    sizes = [_size(stack) for stack in stacks]
    return [size / sum(sizes) for size in sizes]


def _size(stack: Any) -> int:
    return len(jax.tree.leaves(stack)[0])


def _draw_rows(stacks: list[Any], batch: int, rng: np.random.Generator) -> list[np.ndarray]:
    """For each stack [steps, rows]. Every step draws from every stack, so that no shape has a run of steps alone."""
    counts = (math.ceil(batch * share) for share in _shares(stacks))
    return [
        rng.integers(_size(stack), size=(_STEPS_PER_CALL, count)) for stack, count in zip(stacks, counts, strict=True)
    ]


@partial(jax.jit, static_argnums=0)
def _take_steps(lesson: Lesson, state: State, stacks: list[Any], rows: list[Array], share: Array) -> State:
    def loss(params: Params, rows: list[Array]) -> Any:
        losses = jax.vmap(partial(lesson.loss, lesson.architecture, params))
        batches = (
            jax.tree.map(lambda leaf, own=own: leaf[own], stack) for stack, own in zip(stacks, rows, strict=True)
        )
        return lesson.batch * sum(
            part * losses(batch).mean() for part, batch in zip(_shares(stacks), batches, strict=True)
        )

    def step(state: State, rows: list[Array]) -> tuple[State, None]:
        return _take_step(lesson, state, jax.grad(loss)(state[0], rows), share), None

    return jax.lax.scan(step, state, rows)[0]


@partial(jax.jit, static_argnums=0)
def _take_step(lesson: Lesson, state: State, gradient: Params, share: Any) -> State:
    return update(lesson.optimizer, *state, gradient, share)


@partial(jax.jit, static_argnums=0)
def _fresh_moments(lesson: Lesson, params: Params) -> optax.OptState:
    return lesson.optimizer.init(params)
