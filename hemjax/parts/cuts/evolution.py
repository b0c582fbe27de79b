"""The score-based policy (SBP), trained by evolution strategies (Salimans et al., 2017)."""

import jax
import numpy as np
from jax.flatten_util import ravel_pytree

from hemjax.execution.instances import Instance
from hemjax.execution.runner import Ticket
from hemjax.learning.task import Group, unit_spread
from hemjax.losses import leave_one_out
from hemjax.models.hem import Params
from hemjax.parts.cuts.gradient import Episode
from hemjax.parts.cuts.task import CutTask

DEVIATION = 0.1


class EvolutionTask(CutTask):
    """A sample is a greedy solve with shaken weights. Each shake is also tried with the opposite sign."""

    def submit_samples(self, params: Params, instances: list[Instance], rng: np.random.Generator) -> list[Ticket]:
        weights, unravel = ravel_pytree(params["lower"])
        tickets = []
        for instance in instances:
            seed = instance.seed("training", int(rng.integers(2**31)))
            for index in range(self.group_size):
                if index % 2 == 0:
                    shake = DEVIATION * rng.standard_normal(len(weights), np.float32)
                lower = jax.device_get(unravel(weights + shake * (-1) ** index))
                tickets.append(self.solve(instance, self.policy(params | {"lower": lower}), seed))
        return tickets

    def samples_of(self, tickets: list[Ticket], episodes: list[Episode]) -> list:
        networks = [ticket.job.policy.network for ticket in tickets]
        return [np.asarray(ravel_pytree(network.params["lower"])[0]) for network in networks if network]

    def gradient(self, params: Params, groups: list[Group]) -> Params:
        weights, unravel = ravel_pytree(params["lower"])
        advantages = unit_spread(np.concatenate([leave_one_out(jax.numpy.ravel(group.rewards)) for group in groups]))
        shakes = np.concatenate([group.samples for group in groups]) - weights
        return jax.tree.map(np.zeros_like, params) | {"lower": unravel(-advantages @ shakes / DEVIATION**2)}

    def arrays(self, groups: list[Group]) -> dict[str, np.ndarray]:
        return {"weights": np.array([group.samples for group in groups])}
