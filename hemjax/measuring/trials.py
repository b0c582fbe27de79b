"""Running one policy on one training instance under a cap, and what that cost."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from hemjax.data.result import Result
from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance
from hemjax.execution.runner import Runner, Ticket
from hemjax.measuring.anytime import primal_integral, time_to_gap
from hemjax.policy.policy import Policy
from hemjax.solvers.knobs import Profile
from hemjax.solvers.solver import Measure

PERCENT = 100
CAP = 2.0  # A run is cut off at this many times the leader's time.
_CUT_OFF_PENALTY = 1.5
SPARE_SECONDS = 0.05


def measured(result: Result, measure: Measure, time_limit: float, best: float | None = None) -> float:
    """Seconds, or an integral in seconds at a gap of 100%. A run with no answer counts at the limit.

    The primal integral needs `best`, the objective of the best solution known.
    """
    if measure == "primal_integral":
        return primal_integral(result, best, time_limit)
    if measure == "time_to_gap":
        return time_to_gap(result, time_limit)
    if measure == "iterations":
        return result.iterations
    if measure == "integral" and result.integral is not None and result.status != "lost":
        return result.integral / PERCENT
    return result.seconds if result.solved else time_limit


@dataclass(frozen=True)
class Trials:
    """Costs are logarithms, shifted so that instances far easier than a typical one count for little."""

    runner: Runner
    instances: list[Instance]
    measure: Measure
    time_limit: float
    typical: float  # the measure on a typical instance
    draws: count = field(default_factory=count)
    first_solution: float = 0.0  # seconds that stock typically takes to find one
    own_cost: Callable[[Result], float] | None = None  # in place of the measure; then every run gets the whole limit
    options: dict[str, Any] = field(default_factory=dict)  # further fields of each `Job`

    @property
    def times_out(self) -> bool:
        """Whether most runs do."""
        return self.measure == "integral"

    def from_the_end(self) -> Trials:
        """Learners see the first instances most, so what they have learned is judged on the last ones first."""
        return self.but(instances=self.instances[::-1])

    @property
    def _is_capped(self) -> bool:
        return self.measure == "time" and self.own_cost is None

    @property
    def ceiling(self) -> float:
        """The longest that any run may take."""
        return min(self.time_limit, 10 * self.typical + 1) if self._is_capped else self.time_limit

    @property
    def seconds_per_run(self) -> float:
        """What a run of the leader typically costs."""
        return self.typical if self.measure == "time" else self.time_limit

    def affordable_runs(self, budget: Budget) -> float:
        return min(budget.left * self.runner.pool.workers / self.seconds_per_run, 1e9)

    def fresh_seed(self, instance: Instance) -> int:
        return instance.seed("training", next(self.draws))

    def submit(self, instance: Instance, policy: Policy, seed: int, leader: float | None, **options: Any) -> Ticket:
        """`leader` is the leader's measure on this instance, where that is known."""
        limit = self.ceiling
        if self._is_capped:
            limit = min(limit, math.inf if leader is None else CAP * (leader + self.typical / 3)) + SPARE_SECONDS
        return self.runner.submit(
            instance, policy, seed=seed, time_limit=limit, safety_net=False, **self.options | options
        )

    def solve_each(self, instances: Iterable[Instance], policy: Callable[[], Policy], budget: Budget) -> None:
        """For what the runner's observers learn from the solves."""
        tickets = (self.submit(one, policy(), self.fresh_seed(one), None) for one in instances)
        for _ in self.runner.as_completed(tickets, budget):
            pass

    def profiles(self, policies: dict[str, Policy], budget: Budget, most: int = 4) -> dict[str, list[Profile]]:
        """Where each policy's time goes, on up to `most` instances."""
        instances = self.instances[: int(min(max(self.affordable_runs(budget) / (3 * len(policies) + 1), 1), most))]
        names = {
            self.submit(instance, policy, seed, 1.5 * self.typical, profile=True): name
            for instance, seed in zip(instances, map(self.fresh_seed, instances), strict=True)
            for name, policy in policies.items()
        }
        ended = self.runner.gather(list(names), budget).items()
        return {
            name: [one.profile for ticket, one in ended if one.profile and names[ticket] == name] for name in policies
        }

    def cost_of(self, ticket: Ticket, result: Result) -> float:
        """Of a checked run. One that was cut off, lost or wrong counts as worse than its limit.

        On a typical instance, a small difference in cost is a relative difference in the measure.
        """
        if self.own_cost is not None:
            return self.own_cost(result)
        limit = ticket.job.time_limit or self.time_limit
        value = self.value_of(ticket, result) if result.fault is None else CAP * limit
        return 2 * math.log((value + self.typical) / (2 * self.typical))

    def value_of(self, ticket: Ticket, result: Result) -> float:
        limit = ticket.job.time_limit or self.time_limit
        if self.measure != "primal_integral":
            return measured(result, self.measure, _CUT_OFF_PENALTY * limit)
        best = self.runner.answers.best.get(ticket.instance.digest)
        return measured(result, self.measure, limit, None if best is None else result.minimised(best))

    def value_at(self, cost: float) -> float:
        return max(2 * self.typical * math.exp(cost / 2) - self.typical, 0.0)

    def but(self, **changes: Any) -> Trials:
        return replace(self, **changes)
