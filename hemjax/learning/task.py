"""What the training loop asks of a task, and what all tasks that solve instances share."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from itertools import takewhile
from typing import Any, NamedTuple, Protocol

import numpy as np

from hemjax.data.result import Result
from hemjax.execution.answers import Answers
from hemjax.execution.budget import Budget, OutOfTime
from hemjax.execution.instances import Instance
from hemjax.execution.runner import Runner, Ticket, cancel
from hemjax.learning.rewards import Reward, sample_rewards
from hemjax.models.hem import Params
from hemjax.policy.policy import Policy


class Group(NamedTuple):
    """One instance's samples, which are each other's baseline."""

    rewards: np.ndarray
    samples: Any  # whatever the task's gradient needs


@dataclass(frozen=True)
class Schedule:
    steps: int
    validate_every: int
    rates: Mapping[str, float]  # by top-level part of the weights


class Task(Protocol):
    """Where samples, gradients and scores come from."""

    schedule: Schedule

    def initial_params(self, budget: Budget) -> Params: ...

    def launch(self, params: Params, step: int) -> Callable[[Budget], list[Group]]:
        """Start sampling a step's batch. The function returned waits for it."""

    def gradient(self, params: Params, groups: list[Group]) -> Params:
        """Of the loss, at the weights that drew the samples."""

    def arrays(self, groups: list[Group]) -> dict[str, np.ndarray]:
        """The samples, for offline work."""

    def abandon(self) -> None:
        """Drop the batches that were launched and not waited for."""

    def validate(self, params: Params, budget: Budget) -> float:
        """The greedy policy's score, where higher is better."""

    def as_record(self) -> dict[str, Any]:
        """What the task needs in order to resume, as JSON."""

    def resume(self, record: dict[str, Any]) -> None: ...


@dataclass(frozen=True)
class Setting:
    """Where a network is trained."""

    runner: Runner
    base: Policy  # what it is trained on top of
    training: list[Instance]
    validation: list[Instance]
    time_limit: float
    reward: Reward
    seed: int


class SolvingTask(Task):
    def __init__(self, setting: Setting) -> None:
        self.setting, self.runner = setting, setting.runner
        self._validated: int | None = None
        self._launched: list[Ticket] = []

    @abstractmethod
    def policy(self, params: Params) -> Policy: ...

    def submit(self, instance: Instance, policy: Policy, seed: int, **options: Any) -> Ticket:
        limit = self.setting.time_limit
        return self.runner.submit(instance, policy, seed=seed, time_limit=limit, safety_net=False, **options)

    def draw_instances(self, pool: list[Instance], count: int, step: int) -> tuple[list[Instance], np.random.Generator]:
        """Random numbers derive from the seed and the step, so a resumed run draws what an unbroken one does."""
        rng = np.random.default_rng([self.setting.seed, step])
        return [pool[index] for index in rng.choice(len(pool), count, len(pool) < count)], rng

    def track(self, tickets: list[Ticket]) -> None:
        self._launched = [ticket for ticket in self._launched if not ticket.future.done()] + tickets

    def rewards(self, results: list[Result]) -> np.ndarray:
        return sample_rewards(results, self.setting.reward, self.setting.time_limit)

    def abandon(self) -> None:
        cancel(self._launched)

    def validation_tickets(self, instance: Instance, policy: Policy) -> list[Ticket]:
        """The last is the one that is scored."""
        return [self.submit(instance, policy, instance.seed("validation"))]

    def validate(self, params: Params, budget: Budget) -> float:
        """The mean reward. Weights that give a wrong answer are never the best.

        The first validation settles how many instances they all use: as many as fit into its budget.
        """
        policy = self.policy(params)
        queues = [self.validation_tickets(instance, policy) for instance in self.setting.validation[: self._validated]]
        rollouts = self.runner.gather([ticket for queue in queues for ticket in queue], budget)
        results = [rollouts[ticket].result for ticket in takewhile(rollouts.__contains__, (one[-1] for one in queues))]
        if len(results) < (self._validated or 1):
            raise OutOfTime
        self._validated = len(results)
        score = float(self.rewards(results).mean())
        return -math.inf if math.isnan(score) or any(result.fault for result in results) else score

    def as_record(self) -> dict[str, Any]:
        return {"answers": asdict(self.runner.answers), "faults": self.runner.faults, "validated": self._validated}

    def resume(self, record: dict[str, Any]) -> None:
        self._validated = record["validated"]
        self.runner.answers.merge(Answers(**record["answers"]))
        self.runner.faults += [fault for fault in record["faults"] if fault not in self.runner.faults]


def unit_spread(advantages: np.ndarray) -> np.ndarray:
    """Advantages [samples, ...] scaled to a spread of 1, and divided by their number to give a mean."""
    return (advantages / (np.sqrt(np.mean(advantages**2, axis=0)) * len(advantages) + 1e-12)).astype(np.float32)
