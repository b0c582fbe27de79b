"""The gate: a part stays only if the policy is slower without it on validation instances, all costs counted."""

import math
from dataclasses import asdict, dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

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
_GAP_SHIFT = 1e-3  # Gaps far below this count as alike.
_JOB_SECONDS = 0.05  # that a solve costs besides its own time
_PACE_MARGIN = 1.3
# A few integrals scatter so widely that they seldom prove even this gain. Losing it costs more than an idle part does.
_LARGE_GAIN = 2.0
_UNTESTED: dict[str, Any] = {"solved": 0, "runs": 0, "mean": None, "speedup": None, "kept": True}


@dataclass(frozen=True)
class Verdict:
    policy: Policy = STOCK
    measure: Measure = "time"
    parts: list[dict[str, Any]] = field(default_factory=list)  # stock's row, then each part's, kept or not
    gain: str | None = None  # of all the parts kept over stock
    saving: float = 0.0  # seconds per solve
    notes: list[str] = field(default_factory=list)
    won_in: Measure = "time"  # the measure of `gain`


@dataclass(frozen=True)
class Gate:
    runner: Runner
    instances: list[Instance]
    time_limit: float
    store: Path
    occasion: str  # Arms that are compared closely have to have run side by side, on this occasion.
    seeds: int = 1
    spare: list[Instance] = field(default_factory=list)  # that stock had no time for; they serve to compare policies

    def planned(self, seconds: float, budget: Budget, more_seeds: bool = True) -> Gate:
        """Run stock on as many instances and seeds as fit into `seconds`, of which `budget` is what is left."""
        gate = replace(self, instances=self.instances[:_MOST_INSTANCES])
        ran = gate.compare([], budget)
        if len(ran.instances) < min(_FEWEST_RUNS, len(gate.instances)):
            # Too few ended to judge by. Stock only has to be shown slower, so a shorter limit serves.
            instances, limit = gate.instances[:_FEWEST_RUNS], seconds * self.runner.pool.workers / _FEWEST_RUNS
            seeds = math.ceil(_FEWEST_RUNS / len(instances))
            return replace(self, instances=instances, seeds=seeds, time_limit=min(self.time_limit, limit))
        gate = replace(self, instances=ran.instances)
        while more_seeds and gate.seeds < min(_MOST_SEEDS, _ENOUGH_RUNS / len(gate.instances)):
            if 1.3 * gate.stock_seconds() / gate.seeds > budget.left:
                break
            if replace(gate, seeds=gate.seeds + 1).compare([], budget).instances == gate.instances:
                gate = replace(gate, seeds=gate.seeds + 1)
        return replace(gate, seeds=max(gate.seeds, math.ceil(_FEWEST_RUNS / len(gate.instances))))

    def with_plan(self, digests: list[str], seeds: int, time_limit: float) -> Gate:
        instances = [one for one in self.instances if one.digest in digests] or self.instances
        spare = [one for one in self.instances[:_MOST_INSTANCES] if one not in instances]
        return replace(self, instances=instances, spare=spare, seeds=seeds, time_limit=time_limit)

    def widened(self) -> Gate:
        return replace(self, instances=self.instances + self.spare, spare=[])

    def stock_times(self) -> np.ndarray:
        """Those known so far, or the limit."""
        ran = self.compare([], Budget.of(0))
        return ran.values("stock").ravel() if ran.instances else np.array([self.time_limit])

    def stock_seconds_to_come(self) -> float:
        """What stock's runs take that have not ended yet."""
        ended = len(self.compare([], Budget.of(0)).instances)
        return self.stock_seconds() * (1 - ended / len(self.instances))

    def stock_seconds(self) -> float:
        return self.wall_seconds(float(self.stock_times().mean()))

    def wall_seconds(self, per_solve: float) -> float:
        """What validating one arm takes."""
        each = max((per_solve + _JOB_SECONDS) / self.runner.pool.workers, _PACE_MARGIN * self.runner.pace)
        return len(self.instances) * self.seeds * each

    def compare(self, arms: list[Arm], budget: Budget) -> Comparison:
        """Stock's runs from the start of the run come first."""
        return self._run([Arm("stock"), *(replace(arm, occasion=self.occasion) for arm in arms)], budget)

    def _run(self, arms: list[Arm], budget: Budget) -> Comparison:
        options = {"seeds": self.seeds, "time_limit": self.time_limit, "store": self.store, "budget": budget}
        return compare(self.runner, arms, self.instances, purpose="validation", **options)  # type: ignore[arg-type]

    def judge(self, policy: Policy, budget: Budget) -> Verdict:
        return Verdict() if policy.is_stock else self._opened(policy, budget)._eliminate(policy, budget, {})

    def judge_time_outs(self, policy: Policy, budget: Budget, shortest: float) -> Verdict:
        """Every run costs its whole limit here. So the parts are judged first, in runs down to `shortest` seconds."""
        if len(policy.parts) < 2:
            return self.judge(policy, budget)
        pruning = budget.minus(_PACE_MARGIN * self.stock_seconds())
        affordable = pruning.left / (2 * len(policy.parts) * self.wall_seconds(1))
        short = replace(self, time_limit=min(max(affordable // 1, shortest), self.time_limit))
        policy, rows = short._prune(policy, pruning)
        verdict = self._eliminate(policy, budget, rows)
        if untested := [row["name"] for row in verdict.parts if not row["runs"] and row["kept"]]:
            note = f"There was no time to validate {' and '.join(untested)} apart from the whole policy."
            return replace(verdict, notes=[*verdict.notes, note])
        return verdict

    def _prune(self, policy: Policy, budget: Budget) -> tuple[Policy, dict[str, dict[str, Any]]]:
        """The policy less its unproven parts, and the rows of those judged. Any that there is no time for stay."""
        rows: dict[str, dict[str, Any]] = {}
        while len(policy.parts) > 1 and (names := [name for name in policy.parts if name not in rows]):
            arms = {"policy": policy} | {f"rival {name}": policy.without(name) for name in names}
            can_end = budget.left >= (1 if rows else len(arms)) * self.wall_seconds(self.time_limit)
            allowed = budget if can_end else Budget.of(0)  # Half a round would prove nothing.
            ran = self._run([Arm(label, own, occasion=self.occasion) for label, own in arms.items()], allowed)
            if len(ran.instances) < len(self.instances):
                return policy, rows | {name: _UNTESTED | {"name": name} for name in names}
            judged = [_judged_row(name, ran, f"rival {name}", "integral") for name in names]
            for row in judged:
                row["mean"] = None  # That of short runs does not compare with stock's.
                row["kept"] |= row["speedup"]["ratio"] >= _LARGE_GAIN and not ran.wrong("policy")
            rows |= {row["name"]: row for row in judged if row["kept"]}
            if unproven := [row for row in judged if not row["kept"]]:
                weakest = min(unproven, key=lambda row: row["speedup"]["ratio"])
                policy, rows[weakest["name"]] = policy.without(weakest["name"]), weakest
        return policy, rows

    def _opened(self, policy: Policy, budget: Budget) -> Gate:
        """If the time may run out, run the first part alone ahead of the slow arms, so that it can stay.

        If a large gain over stock is uncertain for lack of instances, spare ones fill up the first look.
        """
        arms = [Arm("first part", reduce(Policy.without, list(policy.parts)[1:], policy)), Arm("policy", policy)]
        if budget.left > (len(policy.parts) + 1) * self._first_look().stock_seconds():
            del arms[0]
        look, more = self._first_look().compare(arms, budget), FIRST_LOOK - len(self.instances)
        if not look.instances or more <= 0:
            return self
        gain = look.speedup("stock", "policy", look.measure())
        if not gain.low <= CLEAR_GAIN < gain.ratio:
            return self
        filled = replace(self, instances=self.instances + self.spare[:more], spare=self.spare[more:])
        filled.compare(arms, budget)
        return filled

    def _eliminate(self, policy: Policy, budget: Budget, judged: dict[str, dict[str, Any]]) -> Verdict:
        """Drop the part with the weakest case, one at a time, until each that is left has made its own."""
        dropped = [row for row in judged.values() if not row["kept"]]
        # A part stays proven while those that are dropped added nothing.
        proven = {name: row for name, row in judged.items() if row["kept"]}
        verdict, notes = Verdict(), []
        while not policy.is_stock:
            open_cases = {name: policy.without(name) for name in policy.parts if name not in proven}
            test = self._test(policy, {"stock": STOCK} | open_cases, budget)
            if test is None and open_cases and len(policy.parts) > 1:
                notes.append(f"The time ran out before the part {(last := list(open_cases)[-1])} was validated.")
                policy = policy.without(last)
                continue
            if test is None:
                return replace(verdict, notes=[*notes, "The time ran out before validation had finished."])
            ran, measure, rows = test
            over_stock, harm = rows["stock"], _harm(ran)
            rows = {name: proven.get(name) or rows[name] for name in policy.parts}
            unproven = {name: row["speedup"]["ratio"] for name, row in rows.items() if not row["kept"]}
            stock_row = _row("stock", ran, "stock", measure) | {"speedup": None, "kept": True}
            if over_stock["kept"] and not unproven and not harm:
                if left_out := len(self.instances) - len(ran.instances):
                    notes.append(f"The time ran out with {left_out} validation instance(s) unfinished.")
                gain = str(ran.speedup("stock", "policy", won_in := over_stock["measure"]))
                saving = float(np.mean(ran.values("stock") - ran.values("policy")))
                return Verdict(policy, measure, [stock_row, *rows.values(), *dropped], gain, saving, notes, won_in)
            weakest = min(unproven, key=unproven.__getitem__) if unproven and not harm else list(rows)[-1]
            if harm:
                notes.append(f"With the part {weakest}, the policy {harm}.")
            proven = {name: row for name, row in rows.items() if row["kept"] and not rows[weakest]["kept"]}
            dropped.append(rows[weakest] | {"kept": False})
            policy, verdict = policy.without(weakest), Verdict(STOCK, measure, [stock_row, *dropped], notes=notes)
        return verdict

    def beats(self, challenger: Policy, holder: Policy, budget: Budget) -> bool:
        test = self._test(challenger, {"holder": holder}, budget)
        return test is not None and test.rows["holder"]["kept"]

    def _test(self, policy: Policy, rivals: dict[str, Policy], budget: Budget) -> _Test | None:
        """A first look settles the clear cases. The close ones run beside the policy, on all instances."""
        own = Arm("policy", policy, occasion=self.occasion)
        arms = {name: Arm(f"rival {name}", rival, occasion=self.occasion) for name, rival in rivals.items()}
        look = self._first_look().compare([own, *(arm for arm in arms.values() if not arm.policy.is_stock)], budget)
        if not look.instances:
            return None
        measure = look.measure()
        labels = {name: "stock" if rival.is_stock else arms[name].name for name, rival in rivals.items()}
        close = [name for name in rivals if not _is_clear(look, labels[name], measure)]
        runs_stock = any(rivals[name].is_stock for name in close)
        beside = (self.widened() if close and not runs_stock else self)._run(
            [own, *(arms[name] for name in close)], budget
        )
        ran = self.compare([own], budget)
        sources = {name: (ran if rivals[name].is_stock else look, labels[name]) for name in rivals}
        is_cut_short = len(beside.instances) < len(look.instances)
        sources |= {} if is_cut_short else {name: (beside, arms[name].name) for name in close}
        rows = {name: _judged_row(name, *source, measure) for name, source in sources.items()}
        for name in close if is_cut_short else ():
            if rivals[name].is_stock:  # Its runs are from the start, so the gain has to be more than any drift.
                rows[name]["kept"] &= rows[name]["speedup"]["ratio"] > CLEAR_GAIN
        return _Test(ran, measure, rows)

    def _first_look(self) -> Gate:
        return replace(self, instances=self.instances[:FIRST_LOOK])


class _Test(NamedTuple):
    ran: Comparison  # the policy and stock
    measure: Measure
    rows: dict[str, dict[str, Any]]  # by rival; `kept` says whether the policy is faster


def _measures(ran: Comparison, rival: str, measure: Measure) -> list[Measure]:
    """Where solves time out, better solutions sooner count too, unless they cost a wider gap in the end."""
    counts = measure == "integral" and ran.reports(rival, "primal_integral") and not _ends_worse(ran, rival)
    return [measure, "primal_integral"] if counts else [measure]


def _is_clear(ran: Comparison, rival: str, measure: Measure) -> bool:
    measures = _measures(ran, rival, measure)
    return any(ran.speedup(rival, "policy", one).low > CLEAR_GAIN or _sweeps(ran, rival, one) for one in measures)


def _sweeps(ran: Comparison, rival: str, measure: Measure) -> bool:
    """Whether an integral is much smaller, and smaller on every instance. One huge gain alone widens an interval."""
    if measure == "time" or len(ran.instances) < _FEWEST_RUNS:
        return False
    wins_all = (ran.values("policy", measure).mean(axis=1) < ran.values(rival, measure).mean(axis=1)).all()
    return wins_all and ran.speedup(rival, "policy", measure).ratio >= _LARGE_GAIN


def _judged_row(name: str, ran: Comparison, rival: str, measure: Measure) -> dict[str, Any]:
    measures = _measures(ran, rival, measure)
    wins = [
        one
        for one in measures
        if is_faster(ran.values(rival, one), ran.values("policy", one), ran.shift(one)) or _sweeps(ran, rival, one)
    ]
    shown = max(wins or measures, key=lambda one: ran.speedup(rival, "policy", one).low)
    return _row(name, ran, "policy", measure) | {
        "speedup": asdict(ran.speedup(rival, "policy", shown)),
        "measure": shown,
        "kept": bool(wins) and not ran.wrong("policy"),
    }


def _ends_worse(ran: Comparison, rival: str) -> bool:
    """Whether the policy's gap at the time limit is significantly wider than the rival's."""
    return is_faster(ran.final_gaps("policy"), ran.final_gaps(rival), _GAP_SHIFT)


def _harm(ran: Comparison) -> str | None:
    """What no gain in speed makes up for."""
    if ran.disagree("stock", "policy"):
        return "crashed or gave a wrong answer"
    if ran.solved("policy") < ran.solved("stock"):
        return "solved fewer instances than stock"
    if _ends_worse(ran, "stock"):
        return "had a wider gap than stock at the time limit"
    if ran.primal_gap("policy") > ran.primal_gap("stock") + _PRIMAL_MARGIN:
        return "had worse solutions than stock at the time limit"
    return None


def _row(name: str, ran: Comparison, arm: str, measure: Measure) -> dict[str, Any]:
    return {"name": name, "solved": ran.solved(arm), "runs": len(ran.flat(arm)), "mean": ran.shown_mean(arm, measure)}
