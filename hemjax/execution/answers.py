"""Checking each run of an instance against every other run of it."""

import math
from dataclasses import dataclass, field

from hemjax.data.result import Result
from hemjax.data.solution import TOLERANCE

_BETWEEN_SOLVERS = 1e-4  # Each scales the rows in its own way, so their tolerances admit slightly different solutions.


@dataclass
class Answers:
    """What runs have proved, by instance. A checked solution is evidence, and a claim that contradicts it is wrong."""

    best: dict[str, float] = field(default_factory=dict)  # the best checked objective, as if minimising
    finders: dict[str, str | None] = field(default_factory=dict)  # the solver that found it
    bounded: dict[str, bool] = field(default_factory=dict)

    def record(self, instance: str, result: Result) -> None:
        if result.fault is not None:
            return
        if result.objective is not None:
            self._offer(instance, result.minimised(result.objective), result.solver)
        if result.bound is not None:
            self.bounded[instance] = True

    def merge(self, other: Answers) -> None:
        self.bounded.update(other.bounded)
        for instance, value in other.best.items():
            self._offer(instance, value, other.finders.get(instance))

    def fault(self, instance: str, result: Result) -> str | None:
        """Why the result is wrong, or None."""
        if result.fault is not None:
            return result.fault
        if result.status == "unbounded" and instance in self.bounded:
            return "it claims unbounded, but another run proved a bound"
        if instance not in self.best:
            return None
        best = self.best[instance]
        known = result.minimised(best)
        if result.status == "infeasible":
            return f"it claims infeasible, but a solution of value {known:.10g} exists"
        if _cuts_off(result, best, self.finders.get(instance)):
            return f"its bound {result.bound:.10g} cuts off a solution of value {known:.10g}"
        return None

    def _offer(self, instance: str, value: float, finder: str | None) -> None:
        if value < self.best.get(instance, math.inf):
            self.best[instance], self.finders[instance] = value, finder


def differ(one: Result, other: Result) -> bool:
    """Whether two solves both reached a verdict, and these contradict each other. Within a gap, objectives may vary."""
    if not (one.solved and other.solved):
        return False
    if one.objective is None or other.objective is None:
        return one.status != other.status
    return _cuts_off(one, one.minimised(other.objective), other.solver) or _cuts_off(
        other, other.minimised(one.objective), one.solver
    )


def _cuts_off(result: Result, cost: float, finder: str | None) -> bool:
    """Whether the result's bound rules out a solution of that cost."""
    bound = result.objective if result.bound is None and result.solved else result.bound
    tolerance = TOLERANCE if finder == result.solver or None in (finder, result.solver) else _BETWEEN_SOLVERS
    return bound is not None and result.minimised(bound) > cost + tolerance * max(1, abs(cost))
