"""What the training loop asks of a part: samples from real solves, their gradient, and a score."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import asdict, dataclass
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from hemjax.data.result import Result
from hemjax.execution.answers import Answers
from hemjax.execution.budget import Budget, OutOfTime
from hemjax.execution.instances import Instance
from hemjax.execution.runner import Ticket
from hemjax.learning.devices import PerExample, describe_devices
from hemjax.learning.gradient import Example, policy_gradient
from hemjax.learning.rewards import REWARDS, lp_time_reward, sample_rewards
from hemjax.learning.run import Run
from hemjax.losses import ppo_loss
from hemjax.measuring.trials import Trials
from hemjax.models.hem import Params
from hemjax.policy.part import Part
from hemjax.policy.policy import Policy


class Group(NamedTuple):
    """One instance's samples, which are each other's baseline."""

    rewards: np.ndarray
    samples: Any  # whatever the task's examples need


@dataclass(frozen=True)
class Schedule:
    steps: int
    validate_every: int
    rates: Mapping[str, float]  # by top-level part of the weights
    epochs: int = 1
    optimizer: Any = None  # from Optax, in Adam's place
    window: int = 1  # validations in a row, whose mean is the score of the last one's weights


class Task:
    """A network that is trained on top of `base`. A subclass fills in the first five methods."""

    architecture: Hashable
    log_probs: PerExample  # (architecture, params, an example's choices) -> their log-probabilities [choices]

    def __init__(self, run: Run, base: Policy, options: Any, rates: Mapping[str, float], group_size: int) -> None:
        self.runner, self.base, self.options, self.group_size = run.runner, base, options, group_size
        self.training, self.validation, self.time_limit = run.split.training, run.split.validation, run.time_limit
        steps, own = math.ceil(options.solves / (options.batch_instances * group_size)), options.optimizer
        self.schedule = Schedule(
            steps, options.validate_every, rates, options.epochs, own and own.target, options.window
        )
        is_for_lps = options.reward == "time" and run.is_for_lps
        self._reward = lp_time_reward if is_for_lps else REWARDS.get(options.reward, options.reward)
        self._job_options = {"root_only": options.reward == "bound"}
        self._validated: int | None = None
        self._launched: list[Ticket] = []
        run.report("device", f"The learner runs on {describe_devices()}.", devices=describe_devices())

    def part(self, params: Params) -> Part:
        raise NotImplementedError

    def initial_params(self, budget: Budget) -> Params:
        raise NotImplementedError

    def sample(self, params: Params, instance: Instance, seed: int, rng: np.random.Generator) -> list[Ticket]:
        """Start one group's solves, all with the solver's `seed`."""
        raise NotImplementedError

    def group(self, rewards: np.ndarray, tickets: list[Ticket], reports: list[Any]) -> Group:
        """`reports` is what the part reported of each solve, or None."""
        raise NotImplementedError

    def examples(self, groups: list[Group]) -> list[Example]:
        raise NotImplementedError

    def arrays(self, groups: list[Group]) -> dict[str, np.ndarray]:
        """The samples, for offline work."""
        return {}

    def figures(self, groups: list[Group]) -> dict[str, float]:
        """Further numbers for the log."""
        return {}

    def preliminaries(self, instance: Instance) -> list[Ticket]:
        """Solves whose answers the samples' answers are checked against."""
        return []

    def policy(self, params: Params) -> Policy:
        return self.base.with_part(self.part(params))

    def submit(self, instance: Instance, policy: Policy, seed: int, **options: Any) -> Ticket:
        options = self._job_options | options
        return self.runner.submit(instance, policy, seed=seed, time_limit=self.time_limit, safety_net=False, **options)

    def rewards(self, results: list[Result]) -> np.ndarray:
        return sample_rewards(results, self._reward, self.time_limit)

    def trials(self) -> Trials:
        """For a race on the reward."""

        def cost(result: Result) -> float:
            return float(np.nan_to_num(-self.rewards([result])[0], nan=1e6))

        return Trials(
            self.runner, self.training, "time", self.time_limit, 1.0, own_cost=cost, options=self._job_options
        )

    def launch(self, params: Params, step: int) -> Callable[[Budget], list[Group]]:
        """Start sampling a step's batch. The function returned waits for it."""
        rng, count = np.random.default_rng([self.options.seed, step]), self.options.batch_instances  # as on resuming
        chosen = [self.training[index] for index in rng.choice(len(self.training), count, len(self.training) < count)]
        first = [ticket for instance in chosen for ticket in self.preliminaries(instance)]
        groups = [self.sample(params, one, one.seed("training", int(rng.integers(2**31))), rng) for one in chosen]
        tickets, name = first + [ticket for group in groups for ticket in group], self.part(params).name
        self._launched = [ticket for ticket in self._launched if not ticket.future.done()] + tickets

        def wait(budget: Budget) -> list[Group]:
            ended = dict(zip(tickets, self.runner.collect(tickets, budget), strict=True))
            return [
                self.group(
                    self.rewards([ended[one].result for one in own]), own, [ended[one].reports.get(name) for one in own]
                )
                for own in groups
            ]

        return wait

    def abandon(self) -> None:
        """Drop the batches that were launched and not waited for."""
        for ticket in reversed(self._launched):
            ticket.future.cancel()

    def gradient(self, params: Params, groups: list[Group], drawn_by: Params) -> tuple[Params, dict[str, float]]:
        """Of the loss at `params`, with figures for the log."""
        loss = ppo_loss if self.options.loss == "ppo" else self.options.loss
        objective = type(self).log_probs, self.architecture, loss
        return policy_gradient(objective, params, self.examples(groups), drawn_by)

    def validate(self, params: Params | None, budget: Budget) -> float:
        """The greedy policy's mean reward, or the base's for None. Weights that give a wrong answer are never the best.

        The first validation settles how many instances they all use: as many as fit into its budget.
        """
        policy = self.base if params is None else self.policy(params)
        queues = [
            [*self.preliminaries(one), self.submit(one, policy, one.seed("validation"))]
            for one in self.validation[: self._validated]
        ]
        rollouts = self.runner.gather([ticket for queue in queues for ticket in queue], budget)
        results = [rollouts[ticket].result for ticket in takewhile(rollouts.__contains__, (one[-1] for one in queues))]
        if len(results) < (self._validated or 1):
            raise OutOfTime
        self._validated, rewards = len(results), self.rewards(results)
        if any(result.fault for result in results):
            return -math.inf
        return math.nan if np.isnan(rewards).all() else float(np.nanmean(rewards))

    def as_record(self) -> dict[str, Any]:
        """What the task needs in order to resume, as JSON."""
        return {"answers": asdict(self.runner.answers), "faults": self.runner.faults, "validated": self._validated}

    def resume(self, record: dict[str, Any]) -> None:
        self._validated = record["validated"]
        self.runner.answers.merge(Answers(**record["answers"]))
        self.runner.faults += [fault for fault in record["faults"] if fault not in self.runner.faults]
