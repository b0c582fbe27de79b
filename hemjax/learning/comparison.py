"""Several ways of solving the same instances, interleaved in one run, with one stored result per solve."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hemjax.data.result import Result
from hemjax.data.statistics import SHIFT, Speedup, shifted_geometric_mean, speedup
from hemjax.learning.budget import UNLIMITED, Budget, OutOfTime
from hemjax.learning.instances import Instance, Purpose
from hemjax.learning.policy import STOCK, Policy
from hemjax.learning.rewards import Measure, measured
from hemjax.learning.rollout import Solver
from hemjax.learning.runner import Runner, Ticket
from hemjax.learning.storage import FORMAT_VERSION, append_line, read_lines
from hemjax.solvers.answers import differ

SHIFTS: dict[Measure, float] = {"time": SHIFT, "integral": SHIFT / 100}
_OTHER_SEEDS = 10_000


@dataclass(frozen=True)
class Arm:
    name: str
    policy: Policy = STOCK
    solver: Solver = "scip"
    other_seed: bool = False


@dataclass(frozen=True)
class Comparison:
    instances: list[Instance]
    results: dict[str, list[list[Result]]]  # by arm, [instances][seeds]
    time_limit: float

    def flat(self, arm: str) -> list[Result]:
        return [result for seeds in self.results[arm] for result in seeds]

    def values(self, arm: str, measure: Measure = "time") -> np.ndarray:
        """[instances, seeds]"""
        return np.array([[measured(run, measure, self.time_limit) for run in seeds] for seeds in self.results[arm]])

    def mean(self, arm: str, measure: Measure = "time") -> float:
        return shifted_geometric_mean(self.values(arm, measure), SHIFTS[measure])

    def speedup(self, baseline: str, arm: str, measure: Measure = "time") -> Speedup:
        return speedup(self.values(baseline, measure), self.values(arm, measure), SHIFTS[measure])

    def solved(self, arm: str) -> int:
        return sum(result.solved for result in self.flat(arm))

    def wrong(self, arm: str) -> int:
        return sum(result.fault is not None and result.status != "lost" for result in self.flat(arm))

    def disagree(self, baseline: str, arm: str) -> bool:
        """Whether the arm gave a wrong answer, crashed, or reached another verdict than the baseline."""
        pairs = zip(self.flat(baseline), self.flat(arm), strict=True)
        return any((own.fault and own.fault != base.fault) or differ(base, own) for base, own in pairs)

    def measure(self) -> Measure:
        """The integral where most runs time out, however they are solved."""
        return "time" if any(2 * self.solved(arm) >= len(self.flat(arm)) for arm in self.results) else "integral"

    def worst_slowdown(self, baseline: str, arm: str) -> float:
        return float(((self.values(arm) + SHIFT) / (self.values(baseline) + SHIFT)).max())


def compare(
    runner: Runner,
    arms: list[Arm],
    instances: list[Instance],
    *,
    purpose: Purpose,
    seeds: int,
    time_limit: float,
    store: Path | None,
    safety_net: bool = True,
    budget: Budget = UNLIMITED,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Comparison:
    """Run what `store` lacks. If the budget ends first, the comparison covers the instances that every arm finished."""
    results = {line["key"]: Result(**line["result"]) for line in read_lines(store)} if store else {}
    fingerprints = {arm.name: STOCK.fingerprint() if arm.policy.is_stock else arm.policy.fingerprint() for arm in arms}

    def seed_of(instance: Instance, arm: Arm, draw: int) -> int:
        return instance.seed(purpose, draw + _OTHER_SEEDS * arm.other_seed)

    def key_of(instance: Instance, arm: Arm, draw: int) -> str:
        conditions = seed_of(instance, arm, draw), float(time_limit), safety_net or arm.policy.is_stock, runner.relax
        return " ".join(map(str, (instance.digest, arm.solver, fingerprints[arm.name], *conditions)))

    wanted = {key_of(*run): run for run in ((one, arm, n) for one in instances for n in range(seeds) for arm in arms)}
    missing = [key for key in wanted if key not in results]
    for key in wanted.keys() & results.keys():
        runner.answers.record(wanted[key][0].digest, results[key])
    total, queue = len(missing), iter(missing)
    tickets: list[Ticket] = []
    keys: dict[Ticket, str] = {}

    def submit_next() -> None:
        if (key := next(queue, None)) is not None:
            instance, arm, draw = wanted[key]
            options: dict[str, Any] = {"solver": arm.solver, "safety_net": safety_net, "time_limit": time_limit}
            tickets.append(runner.submit(instance, arm.policy, seed=seed_of(instance, arm, draw), **options))
            keys[tickets[-1]] = key

    for _ in range(2 * runner.pool.workers if budget.left else 0):
        submit_next()
    with suppress(OutOfTime):
        for done, (ticket, rollout) in enumerate(runner.as_completed(tickets, budget), 1):
            submit_next()
            results[keys[ticket]] = result = rollout.result
            if store is not None and result.status != "lost":
                line = {"format_version": FORMAT_VERSION, "key": keys[ticket], "arm": wanted[keys[ticket]][1].name}
                append_line(store, {**line, "seed": ticket.job.seed, "result": result.as_json()})
            on_progress(done, total)

    unfinished = {instance.digest for key, (instance, _, _) in wanted.items() if key not in results}
    finished = [instance for instance in instances if instance.digest not in unfinished]
    checked = {
        arm.name: [[runner.checked_result(one, results[key_of(one, arm, n)]) for n in range(seeds)] for one in finished]
        for arm in arms
    }
    return Comparison(finished, checked, time_limit)
