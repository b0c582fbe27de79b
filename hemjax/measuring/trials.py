"""Running one candidate on one instance, and what that cost."""

import math
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from hemjax.data.result import Result
from hemjax.execution.instances import Instance
from hemjax.execution.runner import Runner, Ticket
from hemjax.learning.rewards import Measure, measured
from hemjax.parts.memory.part import Memory
from hemjax.policy.policy import Network, Policy
from hemjax.solvers.scip.knobs import Candidate, settings_of

CAP = 2.0  # A run is cut off at this many times the leader's time.
_CUT_OFF_PENALTY = 1.5
_SPARE_SECONDS = 0.05


@dataclass(frozen=True)
class Trials:
    """Costs are logarithms, shifted so that instances far easier than a typical one count for little."""

    runner: Runner
    instances: list[Instance]
    measure: Measure
    time_limit: float
    typical: float  # the measure on a typical instance
    network: Network | None = None
    memory: Memory | None = None
    draws: count = field(default_factory=count)

    @property
    def ceiling(self) -> float:
        """The longest that any run may take."""
        return min(self.time_limit, 10 * self.typical + 1) if self.measure == "time" else self.time_limit

    @property
    def seconds_per_run(self) -> float:
        """What a run of the leader typically costs."""
        return self.typical if self.measure == "time" else self.time_limit

    def fresh_seed(self, instance: Instance) -> int:
        return instance.seed("training", next(self.draws))

    def policy(self, candidate: Candidate) -> Policy:
        return Policy.of(settings_of(candidate), network=self.network, memory=self.memory)

    def submit(self, instance: Instance, policy: Policy, seed: int, leader: float | None, **options: Any) -> Ticket:
        """`leader` is the leader's measure on this instance, where that is known."""
        limit = self.ceiling
        if self.measure == "time" and leader is not None:
            limit = min(limit, CAP * (leader + self.typical / 3))
        if policy.memory is not None and self.runner.notebook is not None:
            policy = replace(policy, memory=self.runner.notebook.memory(policy.memory.use, without=instance.digest))
        options |= {"time_limit": limit + _SPARE_SECONDS, "safety_net": False}
        return self.runner.submit(instance, policy, seed=seed, **options)

    def value(self, ticket: Ticket, result: Result) -> float:
        """A checked run's measure. One that was cut off, lost or wrong counts as worse than its limit."""
        limit = ticket.job.time_limit or self.time_limit
        if result.fault is not None:
            return CAP * limit
        if self.measure == "time" and not result.solved:
            return _CUT_OFF_PENALTY * limit
        return measured(result, self.measure, limit)

    def cost(self, value: float) -> float:
        """Scaled so that on a typical instance a small difference in cost is a relative difference in time."""
        return 2 * math.log((value + self.typical) / (2 * self.typical))

    def value_at(self, cost: float) -> float:
        return max(2 * self.typical * math.exp(cost / 2) - self.typical, 0.0)

    def but(self, **changes: Any) -> "Trials":
        return replace(self, **changes)
