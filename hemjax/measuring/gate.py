"""The gate: a part of a policy stays only if it wins on validation instances, with its own cost counted."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from hemjax.execution.budget import Budget
from hemjax.learning.rewards import Measure
from hemjax.learning.run import FEWEST_TO_VALIDATE, Run
from hemjax.measuring.comparison import Arm, Comparison, compare
from hemjax.measuring.statistics import speedup
from hemjax.policy.policy import Policy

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
        self._run, self._instances, self._seeds = run, run.split.validation[:MOST_INSTANCES], 1
        plan = run.stage("validation plan", lambda: self._plan(budget))
        self._seeds = plan["seeds"]
        self._instances = [instance for instance in run.split.validation if instance.digest in plan["instances"]]
        self.stock = self.compare([], Budget.of(0))

    @property
    def stock_seconds(self) -> float:
        """The wall time that validating stock takes."""
        return self._wall_seconds(self.stock)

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
        ran, seeds = self.compare([], budget), 1
        instances = ran.instances or self._instances[:1]
        while seeds < min(MOST_SEEDS, math.ceil(ENOUGH_RUNS / len(instances))):
            if 1.3 * self._wall_seconds(ran) / seeds > budget.left:
                break
            ran = self.compare([], budget, instances=instances, seeds=seeds + 1)
            if len(ran.instances) < len(instances):
                break
            seeds += 1
        message = f"Ran {self._run.stock_name} on {len(instances)} validation instance(s) with {seeds} seed(s)."
        self._run.report("baseline", message)
        return {"instances": [instance.digest for instance in instances], "seeds": seeds}

    def _wall_seconds(self, ran: Comparison) -> float:
        times = ran.values("stock") + 0.05
        return float(times.sum() / self._run.runner.pool.workers) if times.size else self._run.time_limit


def _wins(comparison: Comparison, holder: str, challenger: str, measure: Measure) -> bool:
    if comparison.disagree("stock", challenger) or comparison.solved(challenger) < comparison.solved("stock"):
        return False
    before, after = comparison.values(holder, measure), comparison.values(challenger, measure)
    if len(before) < FEWEST_TO_VALIDATE:  # With so few instances, the evidence has to come from seeds too.
        before, after = before.reshape(-1, 1), after.reshape(-1, 1)
    gain = speedup(before, after, comparison.shift(measure))
    return len(before) > 1 and gain.low > 1 and gain.ratio >= SMALLEST_GAIN


def _part(comparison: Comparison, arm: str, measure: Measure) -> dict[str, Any]:
    mean = comparison.shown_mean(arm, measure)
    return {"name": arm, "solved": comparison.solved(arm), "runs": len(comparison.flat(arm)), "mean": mean}
