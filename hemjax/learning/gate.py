"""The gate: a part of a policy stays only if it wins on validation instances, with its own cost counted."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from hemjax.data.statistics import speedup
from hemjax.learning.budget import Budget
from hemjax.learning.comparison import SHIFTS, Arm, Comparison, compare
from hemjax.learning.policy import Policy
from hemjax.learning.rewards import Measure
from hemjax.learning.run import FEWEST_TO_VALIDATE, Run

SMALLEST_GAIN = 1.03
MOST_SEEDS = 6
MOST_INSTANCES = 60
ENOUGH_RUNS = 120


@dataclass(frozen=True)
class Verdict:
    policy: Policy
    measure: Measure
    parts: list[dict[str, Any]]
    gain: str | None  # of all the parts kept, over stock
    saving: float  # seconds per solve
    unfinished: int = 0  # validation instances


class Gate:
    """Building one runs stock on as many validation instances and seeds as the budget allows."""

    def __init__(self, run: Run, budget: Budget) -> None:
        self._run = run
        plan = run.stage("validation plan", lambda: self._plan(budget))
        self._seeds: int = plan["seeds"]
        self._instances = [instance for instance in run.split.validation if instance.digest in plan["instances"]]
        self.stock = self.compare([], Budget.of(0))

    @property
    def stock_seconds(self) -> float:
        """The wall time that validating stock takes."""
        times = self.stock.values("stock") + 0.05
        return float(times.sum() / self._run.runner.pool.workers) if times.size else self._run.time_limit

    def compare(self, arms: list[Arm], budget: Budget, **changes: Any) -> Comparison:
        run = self._run
        options = {"instances": self._instances, "seeds": self._seeds, "time_limit": run.time_limit, **changes}
        store = run.folder / "validation.jsonl"
        return compare(run.runner, [Arm("stock"), *arms], purpose="validation", store=store, budget=budget, **options)

    def judge(self, arms: list[Arm], budget: Budget) -> Verdict:
        """Each arm adds a part to those before it, and must beat the last one that was kept."""
        comparison = self.compare(arms, budget)
        kept = Arm("stock")
        if not comparison.instances:
            return Verdict(kept.policy, "time", [], None, 0.0)
        measure = comparison.measure()
        parts = [_part(comparison, "stock", measure) | {"speedup": None, "kept": True}]
        for arm in arms:
            wins = _wins(comparison, kept.name, arm.name, measure)
            gain = asdict(comparison.speedup(kept.name, arm.name, measure))
            parts.append(_part(comparison, arm.name, measure) | {"speedup": gain, "kept": wins})
            kept = arm if wins else kept
        saving = float(np.mean(comparison.values("stock") - comparison.values(kept.name)))
        overall = None if kept.name == "stock" else str(comparison.speedup("stock", kept.name, measure))
        return Verdict(kept.policy, measure, parts, overall, saving, len(self._instances) - len(comparison.instances))

    def _plan(self, budget: Budget) -> dict[str, Any]:
        self._instances, self._seeds = self._run.split.validation[:MOST_INSTANCES], 1
        self._instances = self.compare([], budget).instances or self._instances[:1]
        while self._seeds < min(MOST_SEEDS, math.ceil(ENOUGH_RUNS / len(self._instances))):
            self.stock = self.compare([], Budget.of(0))
            if 1.3 * self.stock_seconds / self._seeds > budget.left:
                break
            if len(self.compare([], budget, seeds=self._seeds + 1).instances) < len(self._instances):
                break
            self._seeds += 1
        message = f"Ran stock SCIP on {len(self._instances)} validation instance(s) with {self._seeds} seed(s)."
        self._run.report("baseline", message)
        return {"instances": [instance.digest for instance in self._instances], "seeds": self._seeds}


def _wins(comparison: Comparison, holder: str, challenger: str, measure: Measure) -> bool:
    if comparison.disagree("stock", challenger) or comparison.solved(challenger) < comparison.solved("stock"):
        return False
    before, after = comparison.values(holder, measure), comparison.values(challenger, measure)
    if len(before) < FEWEST_TO_VALIDATE:  # With so few instances, the evidence has to come from seeds too.
        before, after = before.reshape(-1, 1), after.reshape(-1, 1)
    gain = speedup(before, after, SHIFTS[measure])
    return len(before) > 1 and gain.low > 1 and gain.ratio >= SMALLEST_GAIN


def _part(comparison: Comparison, arm: str, measure: Measure) -> dict[str, Any]:
    mean = comparison.mean(arm, measure) * (100 if measure == "integral" else 1)
    return {"name": arm, "solved": comparison.solved(arm), "runs": len(comparison.flat(arm)), "mean": mean}
