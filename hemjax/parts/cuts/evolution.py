"""The score-based policy (SBP), trained by evolution strategies (Salimans et al., 2017)."""

from typing import Any

import jax
import numpy as np
from jax.flatten_util import ravel_pytree

from hemjax.execution.instances import Instance
from hemjax.execution.runner import Ticket
from hemjax.learning.gradient import group_advantages
from hemjax.learning.task import Group
from hemjax.models.hem import Params
from hemjax.parts.cuts.part import Cuts
from hemjax.parts.cuts.task import CutTask

_DEVIATION = 0.1


class EvolutionTask(CutTask):
    """A sample is a greedy solve with shaken weights. Each shake is also tried with the opposite sign."""

    def sample(self, params: Params, instance: Instance, seed: int, rng: np.random.Generator) -> list[Ticket]:
        weights, unravel = ravel_pytree(params["lower"])
        shakes = _DEVIATION * rng.standard_normal((self.group_size, len(weights)), np.float32)
        lowers = (jax.device_get(unravel(weights + shakes[n // 2] * (-1) ** n)) for n in range(self.group_size))
        return [self.submit(instance, self.policy(params | {"lower": lower}), seed) for lower in lowers]

    def group(self, rewards: np.ndarray, tickets: list[Ticket], reports: list[Any]) -> Group:
        shaken = [ticket.job.policy.parts[Cuts.name].params["lower"] for ticket in tickets]
        return Group(rewards[None], [np.asarray(ravel_pytree(lower)[0]) for lower in shaken])

    def gradient(self, params: Params, groups: list[Group], drawn_by: Params) -> tuple[Params, dict[str, float]]:
        weights, unravel = ravel_pytree(drawn_by["lower"])
        advantages = group_advantages([group.rewards for group in groups]).ravel()
        shakes = np.concatenate([group.samples for group in groups]) - weights
        return jax.tree.map(np.zeros_like, params) | {
            "lower": unravel(-advantages @ shakes / len(shakes) / _DEVIATION**2)
        }, {}

    def figures(self, groups: list[Group]) -> dict[str, float]:
        return {}

    def arrays(self, groups: list[Group]) -> dict[str, np.ndarray]:
        return {"weights": np.array([group.samples for group in groups])}
