"""Checking each run of an instance against every other run of it."""

import math
from dataclasses import dataclass, field

from hemjax.data.result import Result
from hemjax.data.solution import TOLERANCE


@dataclass
class Answers:
    """What runs have proved, by instance. A checked solution is evidence, and a claim that contradicts it is wrong."""

    best: dict[str, float] = field(default_factory=dict)  # the best checked objective, as if minimising
    bounded: dict[str, bool] = field(default_factory=dict)

    def record(self, instance: str, result: Result) -> None:
        if result.fault is not None:
            return
        if result.objective is not None:
            self._offer(instance, result.minimised(result.objective))
        if result.bound is not None:
            self.bounded[instance] = True

    def merge(self, other: Answers) -> None:
        self.bounded.update(other.bounded)
        for instance, value in other.best.items():
            self._offer(instance, value)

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
        if result.bound is not None and result.minimised(result.bound) > best + TOLERANCE * max(1, abs(best)):
            return f"its bound {result.bound:.10g} cuts off a solution of value {known:.10g}"
        return None

    def _offer(self, instance: str, value: float) -> None:
        self.best[instance] = min(value, self.best.get(instance, value))


def differ(one: Result, other: Result) -> bool:
    """Whether two solves both reached a verdict, and not the same one."""
    if not (one.solved and other.solved):
        return False
    if one.objective is None or other.objective is None:
        return one.status != other.status
    return not math.isclose(one.objective, other.objective, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
