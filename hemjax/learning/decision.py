"""A kind of decision of your own, which REINFORCE learns from real solves."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import jax
import numpy as np
from jax import Array

from hemjax.data.errors import InputError
from hemjax.data.own_code import OwnCode
from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance
from hemjax.execution.runner import Ticket
from hemjax.learning.gradient import Example, group_advantages
from hemjax.learning.learner import NetworkLearner
from hemjax.learning.run import Run
from hemjax.learning.task import Group, Task
from hemjax.models.hem import Params
from hemjax.policy.networks import call_on_host, weights_on_host
from hemjax.policy.part import Part, SolveContext
from hemjax.policy.policy import Policy

_code_of: Any = cache(OwnCode)  # A class keeps its identity in a worker, so its digest is taken once.


@dataclass(frozen=True, eq=False)
class Decision(Part):
    """Derive from this and from `ScipPart` or `ArrayPart`, write the three pure functions, and call `decide`.

    A state and an action are trees of arrays. Each new shape compiles anew, so pad them with `models.pad`.
    """

    params: Any = None

    @staticmethod
    def init(key: Array, state: Any) -> Params:
        """Fresh weights, as nested dictionaries."""
        raise NotImplementedError

    @staticmethod
    def act(params: Params, key: Array | None, state: Any) -> Any:
        """An action: sampled with a key, else greedy."""
        raise NotImplementedError

    @staticmethod
    def log_prob(params: Params, state: Any, action: Any) -> Array:
        raise NotImplementedError

    def decide(self, state: Any, solve: SolveContext) -> Any:
        """The action as NumPy arrays. In training it is sampled, and kept for the gradient."""
        state, samples = jax.tree.map(np.asarray, state), solve.samples.setdefault(self.name, [])
        # Training's first solves run before there are weights, to show what a state looks like.
        params = self.init(jax.random.key(0), state) if self.params is None else weights_on_host(self, solve.clock)
        seeds = None if solve.noise is None else np.array([solve.noise[0], len(samples)], np.uint32)
        action = jax.device_get(call_on_host(_act, _code_of(type(self)), (params, state, seeds), solve.clock))
        if solve.noise is not None:
            samples.append((state, action))
        return action

    @classmethod
    def learner(cls) -> Callable[..., Any]:
        return partial(_DecisionLearner, cls)


class _DecisionLearner(NetworkLearner):
    def __init__(self, part_type: type[Decision], run: Run) -> None:
        super().__init__(run)
        self.name, self._type = part_type.name, part_type

    def task(self, base: Policy, options: Any) -> Task:
        return _DecisionTask(self._type, self.run, base, options)


class _DecisionTask(Task):
    def __init__(self, part_type: type[Decision], run: Run, base: Policy, options: Any) -> None:
        super().__init__(run, base, options, {"network": options.lower_rate}, options.orders)
        self._type, self.architecture = part_type, _code_of(part_type)

    @staticmethod
    def log_probs(code: OwnCode, params: Params, choice: tuple) -> Array:  # type: ignore[override]
        return code.target.log_prob(params["network"], *choice).reshape(1)

    def part(self, params: Params) -> Part:
        return self._type(params["network"])

    def initial_params(self, budget: Budget) -> Params:
        for instance in self.training:
            ticket = self.submit(instance, self.policy({"network": None}), instance.seed("training"), noise=(0, 0))
            if samples := self.runner.collect([ticket])[0].reports.get(self._type.name):
                return {"network": jax.device_get(self._type.init(jax.random.key(self.options.seed), samples[0][0]))}
        raise InputError(f"the part {self._type.name} never called `decide` on a training instance")

    def sample(self, params: Params, instance: Instance, seed: int, rng: np.random.Generator) -> list[Ticket]:
        noises = rng.integers(2**32, size=self.group_size).tolist()
        return [self.submit(instance, self.policy(params), seed, noise=(noise, 0)) for noise in noises]

    def group(self, rewards: np.ndarray, tickets: list[Ticket], reports: list[Any]) -> Group:
        return Group(rewards, reports)

    def examples(self, groups: list[Group]) -> list[Example]:
        advantages = group_advantages([group.rewards for group in groups]).ravel()
        solves = zip((samples or [] for group in groups for samples in group.samples), advantages, strict=True)
        return [Example(one, advantage[None], 1 / len(advantages)) for samples, advantage in solves for one in samples]


def _act(code: OwnCode, params: Params, state: Any, seeds: Array | None) -> Any:
    return code.target.act(
        params, None if seeds is None else jax.random.fold_in(jax.random.key(seeds[0]), seeds[1]), state
    )
