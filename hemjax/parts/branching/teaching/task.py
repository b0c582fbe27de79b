"""Fine-tuning the network by REINFORCE. Each choice answers for the time of its own subtree (Scavuzzo et al., 2022)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance
from hemjax.execution.runner import Ticket
from hemjax.learning.gradient import Example, unit_spread
from hemjax.learning.options import DEFAULTS, NetworkOptions
from hemjax.learning.run import Run
from hemjax.learning.task import Group, Task
from hemjax.models.hem import Params
from hemjax.parts.branching.architecture import BranchingArchitecture
from hemjax.parts.branching.blas import one_blas_thread
from hemjax.parts.branching.network import log_gains
from hemjax.parts.branching.part import Branching
from hemjax.parts.branching.table import unpack
from hemjax.parts.branching.teaching.explorer import SHARPNESS, Choice, Explorer
from hemjax.policy.policy import Policy

_FEWEST_CHOICES = 12  # of one instance, to fit a baseline to
_TUNING: dict[str, Any] = {"orders": 2, "lower_rate": 5e-4, "validate_every": 40}


@dataclass(frozen=True, kw_only=True)
class TuningOptions(NetworkOptions):
    seed: int


def tuning_options(seed: int, **changes: Any) -> TuningOptions:
    """The reward is only for the log: the gradient goes by the subtrees."""
    return TuningOptions(seed=seed, **DEFAULTS | _TUNING | changes)


class BranchingTask(Task):
    """`sizes` are those that the graphs are padded to. Larger graphs are left out."""

    def __init__(self, run: Run, base: Policy, options: Any, student: Branching, sizes: Sequence[int]) -> None:
        super().__init__(run, base, options, {"network": options.lower_rate}, options.orders)
        self._student, self._sizes, self.architecture = student, sizes, student.architecture

    @staticmethod
    def log_probs(architecture: BranchingArchitecture, params: Params, choice: tuple) -> Array:  # type: ignore[override]
        table, chosen = choice
        logits = SHARPNESS * log_gains(architecture, params, table).mean(1)
        is_candidate = unpack(table)[1]["fraction"] > 0
        return jax.nn.log_softmax(jnp.where(is_candidate, logits, jnp.finfo(logits.dtype).min / 2))[chosen].reshape(1)

    def part(self, params: Params) -> Branching:
        return Branching(self._student.architecture, params, self._student.linear_params)

    def initial_params(self, budget: Budget) -> Params:
        return self._student.params

    def sample(self, params: Params, instance: Instance, seed: int, rng: np.random.Generator) -> list[Ticket]:
        policy, noises = self.base.with_part(Explorer(self.part(params))), rng.integers(2**32, size=self.group_size)
        return [self.submit(instance, policy, seed, noise=(noise, 0)) for noise in noises.tolist()]

    def group(self, rewards: np.ndarray, tickets: list[Ticket], reports: list[Any]) -> Group:
        choices = (choice for report in reports for choice in report or ())
        return Group(rewards, [choice for choice in choices if choice.table.size <= self._sizes[-1]])

    def examples(self, groups: list[Group]) -> list[Example]:
        usable = [group.samples for group in groups if len(group.samples) >= _FEWEST_CHOICES]
        choices = [choice for own in usable for choice in own]
        advantages = unit_spread(np.concatenate([subtree_advantages(own) for own in usable])) if usable else ()
        return [
            Example((one.table.padded_to_one_of(self._sizes), np.int32(one.chosen)), advantage[None], 1 / len(choices))
            for one, advantage in zip(choices, advantages, strict=True)
        ]

    def gradient(self, params: Params, groups: list[Group], drawn_by: Params) -> tuple[Params, dict[str, float]]:
        with one_blas_thread():
            return super().gradient(params, groups, drawn_by)


def subtree_advantages(choices: Sequence[Choice]) -> np.ndarray:
    """By how much each subtree's log time is below that of the instance's other subtrees with a like gap to close."""
    gaps, log_seconds = np.array([choice.gap for choice in choices]), np.log([choice.seconds for choice in choices])
    powers = np.vander(np.sqrt(gaps / gaps.max()), 3)
    return powers @ np.linalg.lstsq(powers, log_seconds, rcond=None)[0] - log_seconds
