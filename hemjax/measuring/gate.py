"""The gate: a part stays only if the policy is slower without it on validation instances, all costs counted."""

import math
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance
from hemjax.execution.runner import Runner
from hemjax.measuring.comparison import Arm, Comparison, compare
from hemjax.measuring.statistics import is_faster
from hemjax.policy.policy import STOCK, Policy
from hemjax.solvers.solver import Measure

FEWEST_TO_VALIDATE = 6  # Below this, no outcome of a signed-rank test is significant.
FIRST_LOOK = 8  # instances
CLEAR_GAIN = 1.5  # A gain whose interval lies above this is no drift of the machine's speed, and needs no more runs.
_MOST_INSTANCES, _MOST_SEEDS, _FEWEST_RUNS, _ENOUGH_RUNS = 60, 6, 4, 120
_PRIMAL_MARGIN = 0.02  # by which the mean primal gap may exceed stock's
_JOB_SECONDS = 0.05  # that a solve costs besides its own time


@dataclass(frozen=True)
class Verdict:
    policy: Policy = STOCK
    measure: Measure = "time"
    parts: list[dict[str, Any]] = field(default_factory=list)  # stock's row, then each part's, kept or not
    gain: str | None = None  # of all the parts kept, over stock
    saving: float = 0.0  # seconds per solve
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Gate:
    runner: Runner
    instances: list[Instance]
    time_limit: float
    store: Path
    occasion: str  # Arms that are compared closely have to have run side by side, on this occasion.
    seeds: int = 1

    def planned(self, seconds: float, budget: Budget) -> "Gate":
        """Run stock on as many instances and seeds as fit into `seconds`, of which `budget` is what is left."""
        gate = replace(self, instances=self.instances[:_MOST_INSTANCES])
        ran = gate.compare([], budget)
        if len(ran.instances) < min(_FEWEST_RUNS, len(gate.instances)):
            # Too few ended to judge by. Stock only has to be shown slower, so a shorter limit serves.
            instances, limit = gate.instances[:_FEWEST_RUNS], seconds * self.runner.pool.workers / _FEWEST_RUNS
            seeds = math.ceil(_FEWEST_RUNS / len(instances))
            return replace(self, instances=instances, seeds=seeds, time_limit=min(self.time_limit, limit))
        gate = replace(self, instances=ran.instances)
        while gate.seeds < min(_MOST_SEEDS, _ENOUGH_RUNS / len(gate.instances)):
            if 1.3 * gate.stock_seconds() / gate.seeds > budget.left:
                break
            if replace(gate, seeds=gate.seeds + 1).compare([], budget).instances == gate.instances:
                gate = replace(gate, seeds=gate.seeds + 1)
        return replace(gate, seeds=max(gate.seeds, math.ceil(_FEWEST_RUNS / len(gate.instances))))

    def stock_times(self) -> np.ndarray:
        """Those known so far, or the limit."""
        ran = self.compare([], Budget.of(0))
        return ran.values("stock").ravel() if ran.instances else np.array([self.time_limit])

    def stock_seconds(self) -> float:
        return self.wall_seconds(float(self.stock_times().mean()))

    def wall_seconds(self, per_solve: float) -> float:
        """What validating one arm takes."""
        return len(self.instances) * self.seeds * (per_solve + _JOB_SECONDS) / self.runner.pool.workers

    def compare(self, arms: list[Arm], budget: Budget) -> Comparison:
        arms = [Arm("stock"), *(replace(arm, occasion=self.occasion) for arm in arms)]
        options = {"seeds": self.seeds, "time_limit": self.time_limit, "store": self.store, "budget": budget}
        return compare(self.runner, arms, self.instances, purpose="validation", **options)  # type: ignore[arg-type]

    def judge(self, policy: Policy, budget: Budget) -> Verdict:
        """Drop the part with the weakest case, one at a time, until each that is left has made its own."""
        dropped: list[dict[str, Any]] = []
        verdict = Verdict()
        while not policy.is_stock:
            tested = self._test(
                policy, {"stock": STOCK} | {name: policy.without(name) for name in policy.parts}, budget
            )
            if tested is None:
                return replace(verdict, notes=[*verdict.notes, "The time ran out before the gate had finished."])
            ran, measure, rows = tested
            stock, harm = rows.pop("stock"), _harm(ran)
            unproven = sorted(
                (name for name in rows if not rows[name]["kept"]), key=lambda name: rows[name]["speedup"]["ratio"]
            )
            first = _row("stock", ran, "stock", measure) | {"speedup": None, "kept": True}
            if stock["kept"] and not unproven and not harm:
                saving = float(np.mean(ran.values("stock") - ran.values("policy")))
                left_out = len(self.instances) - len(ran.instances)
                notes = [f"The time ran out with {left_out} validation instance(s) unfinished."] * (left_out > 0)
                gain = str(ran.speedup("stock", "policy", measure))
                return Verdict(policy, measure, [first, *rows.values(), *dropped], gain, saving, verdict.notes + notes)
            weakest = unproven[0] if unproven and not harm else list(rows)[-1]
            dropped.append(rows[weakest] | {"kept": False})
            notes = [f"With the part {weakest}, the policy {harm}."] * bool(harm)
            policy, verdict = (
                policy.without(weakest),
                Verdict(STOCK, measure, [first, *dropped], notes=verdict.notes + notes),
            )
        return verdict

    def beats(self, challenger: Policy, holder: Policy, budget: Budget) -> bool:
        tested = self._test(challenger, {"holder": holder}, budget)
        return tested is not None and tested[2]["holder"]["kept"]

    def _test(
        self, policy: Policy, rivals: dict[str, Policy], budget: Budget
    ) -> tuple[Comparison, Measure, dict[str, dict[str, Any]]] | None:
        """For each rival, a row that says whether the policy is faster. A first look settles the clear cases."""
        arms = {name: Arm(f"rival {name}", rival) for name, rival in rivals.items()}
        others = [arm for arm in arms.values() if not arm.policy.is_stock]
        look = replace(self, instances=self.instances[:FIRST_LOOK]).compare([Arm("policy", policy), *others], budget)
        if not look.instances:
            return None
        measure = look.measure()
        seen = {name: "stock" if rival.is_stock else arms[name].name for name, rival in rivals.items()}
        close = [name for name in rivals if look.speedup(seen[name], "policy", measure).low <= CLEAR_GAIN]
        ran = self.compare([Arm("policy", policy), *(arms[name] for name in close)], budget)
        if not ran.instances:
            return None
        rows = {}
        for name in rivals:
            source, rival = (
                (ran, arms[name].name) if name in close else (ran if seen[name] == "stock" else look, seen[name])
            )
            faster = is_faster(source.values(rival, measure), source.values("policy", measure), source.shift(measure))
            gain = asdict(source.speedup(rival, "policy", measure))
            rows[name] = _row(name, source, "policy", measure) | {"speedup": gain, "kept": faster}
        return ran, measure, rows


def _harm(ran: Comparison) -> str | None:
    """What no gain in speed makes up for."""
    if ran.disagree("stock", "policy"):
        return "crashed or gave a wrong answer"
    if ran.solved("policy") < ran.solved("stock"):
        return "solved fewer instances than stock"
    if ran.primal_gap("policy") > ran.primal_gap("stock") + _PRIMAL_MARGIN:
        return "had worse solutions than stock at the time limit"
    return None


def _row(name: str, ran: Comparison, arm: str, measure: Measure) -> dict[str, Any]:
    return {"name": name, "solved": ran.solved(arm), "runs": len(ran.flat(arm)), "mean": ran.shown_mean(arm, measure)}
