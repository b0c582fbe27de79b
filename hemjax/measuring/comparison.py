"""Several ways of solving the same instances, interleaved in one run, with one stored result per solve."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from hemjax.data.errors import require
from hemjax.data.progress import Mark, relative_gap
from hemjax.data.result import Result
from hemjax.data.storage import FORMAT_VERSION, append_line, read_lines
from hemjax.execution.answers import differ
from hemjax.execution.budget import UNLIMITED, Budget
from hemjax.execution.instances import Instance, Purpose, are_lps
from hemjax.execution.runner import Runner, Ticket
from hemjax.measuring.anytime import gaps_at
from hemjax.measuring.statistics import SHIFT, Speedup, shifted_geometric_mean, speedup
from hemjax.measuring.trials import PERCENT, measured
from hemjax.policy.migrations import former_fingerprint
from hemjax.policy.policy import STOCK, Policy
from hemjax.solvers.solver import MEASURE_NAMES, Backend, Measure

_SHIFTS: dict[Measure, float] = {
    "time": SHIFT,
    "integral": SHIFT / PERCENT,
    "iterations": 1,
    "primal_integral": SHIFT / PERCENT,
    "time_to_gap": SHIFT,
}
ANYTIME_MEASURES: tuple[Measure, ...] = ("primal_integral", "time_to_gap")
_NEEDS = {"integral": "integral", **dict.fromkeys(ANYTIME_MEASURES, "progress")}  # of a result, for each measure
_NO_SHIFT = 1e-6
_OTHER_SEEDS = 10_000


@dataclass(frozen=True)
class Arm:
    name: str
    policy: Policy = STOCK
    solver: Backend | None = None  # in place of the policy's, or of the one that the comparison is about
    other_seed: bool = False
    own_threads: bool = False  # On several threads, the solver's own parallel mode takes the place of a portfolio.
    root_only: bool = False  # stop once the root's cuts are in
    policies: Mapping[str, Policy] = field(default_factory=dict)  # by instance's digest, in place of `policy`
    occasion: str = ""  # Solves that were stored for another occasion are not used, as the machine's speed drifts.

    def policy_for(self, instance: Instance) -> Policy:
        return self.policies.get(instance.digest, self.policy)


@dataclass(frozen=True)
class Comparison:
    instances: list[Instance]
    results: dict[str, list[list[Result]]]  # by arm, [instances][seeds]
    time_limit: float
    policies: Mapping[str, Policy] = field(default_factory=dict)  # by arm

    def flat(self, arm: str) -> list[Result]:
        return [result for seeds in self.results[arm] for result in seeds]

    def reports(self, arm: str, measure: Measure) -> bool:
        needed = _NEEDS.get(measure, "seconds")
        return all(getattr(one, needed) is not None or one.status == "lost" for one in self.flat(arm))

    def values(self, arm: str, measure: Measure = "time") -> np.ndarray:
        """[instances, seeds]"""
        require(self.reports(arm, measure), f"the solver of '{arm}' does not report the {MEASURE_NAMES[measure]}")
        runs = zip(self.results[arm], self.best_objectives, strict=True)
        return np.array([[measured(run, measure, self.time_limit, best) for run in seeds] for seeds, best in runs])

    @cached_property
    def best_objectives(self) -> list[float | None]:
        """For each instance, that of the best solution of any arm which passed its check."""
        best = []
        for runs in zip(*self.results.values(), strict=True):
            found = [one for seeds in runs for one in seeds if one.objective is not None and one.fault is None]
            best.append(min(found, key=lambda one: one.minimised(one.objective or 0)).objective if found else None)
        return best

    def mean_gaps(self, arm: str, seconds: np.ndarray, *, primal: bool) -> np.ndarray:
        """At each of the times, the mean gap to the best solution of any arm, or else to each solve's own bound."""
        runs = zip(self.results[arm], self.best_objectives, strict=True)
        return np.mean([gaps_at(run, seconds, best if primal else None) for seeds, best in runs for run in seeds], 0)

    def final_gaps(self, arm: str) -> np.ndarray:
        """[instances, seeds]. A solve that has reached the gap asked for has none left."""
        return np.array([[0.0 if run.solved else run.gap for run in seeds] for seeds in self.results[arm]])

    def gains(self, arm: str) -> np.ndarray:
        """What the root's cuts added to the bound [instances, seeds], for an arm that stops there."""
        return np.array([[run.bound_gain for run in seeds] for seeds in self.results[arm]])

    @property
    def are_lps(self) -> bool:
        return are_lps(self.instances)

    def is_plain(self, measure: Measure) -> bool:
        """LPs that take under a second get the plain geometric mean."""
        return measure == "time" and self.are_lps and bool(np.median(self.values(next(iter(self.results)))) < SHIFT)

    def shift(self, measure: Measure) -> float:
        return _NO_SHIFT if self.is_plain(measure) else _SHIFTS[measure]

    def mean(self, arm: str, measure: Measure = "time") -> float:
        return shifted_geometric_mean(self.values(arm, measure), self.shift(measure))

    def shown_mean(self, arm: str, measure: Measure) -> float:
        """With an integral in percent-seconds, as SCIP states it."""
        return self.mean(arm, measure) * (PERCENT if measure.endswith("integral") else 1)

    def speedup(self, baseline: str, arm: str, measure: Measure = "time") -> Speedup:
        return speedup(self.values(baseline, measure), self.values(arm, measure), self.shift(measure))

    def solved(self, arm: str) -> int:
        return sum(result.solved for result in self.flat(arm))

    def wrong(self, arm: str) -> int:
        return sum(result.fault is not None and result.status != "lost" for result in self.flat(arm))

    def disagree(self, baseline: str, arm: str) -> bool:
        """Whether the arm gave a wrong answer, crashed, or reached another verdict than the baseline."""
        pairs = zip(self.flat(baseline), self.flat(arm), strict=True)
        return any((own.fault and own.fault != base.fault) or differ(base, own) for base, own in pairs)

    def measure(self) -> Measure:
        """The integral where most runs of every arm time out, if the first arm's solver reports it."""
        some_solve = any(2 * self.solved(arm) >= len(self.flat(arm)) for arm in self.results)
        fits = not (self.are_lps or some_solve) and self.reports(next(iter(self.results)), "integral")
        return "integral" if fits else "time"

    def verdict_measure(self) -> Measure:
        """Where most runs time out, a verdict goes by how soon good solutions came, if the solver reports that."""
        measure, first = self.measure(), next(iter(self.results))
        return "primal_integral" if measure == "integral" and self.reports(first, "primal_integral") else measure

    def primal_gap(self, arm: str) -> float:
        """The mean relative distance of the arm's solutions from the best of any arm. No solution counts as 1."""
        runs = zip(self.results[arm], self.best_objectives, strict=True)
        gaps = [
            0.0 if best is None or one.solved else relative_gap(one.objective, best)
            for seeds, best in runs
            for one in seeds
        ]
        return float(np.mean(gaps))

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
    lines = list(read_lines(store)) if store else []
    results = {line["key"]: _stored_result(line) for line in lines}
    fingerprint, former = cache(Policy.fingerprint), cache(former_fingerprint)

    def seed_of(instance: Instance, arm: Arm, draw: int) -> int:
        return instance.seed(purpose, draw + _OTHER_SEEDS * arm.other_seed)

    def backend_of(arm: Arm) -> Backend:
        return arm.solver or arm.policy.backend or runner.backend

    def key_of(instance: Instance, arm: Arm, draw: int, fingerprint: Callable[[Policy], str] = fingerprint) -> str:
        policy = arm.policy_for(instance)
        conditions = seed_of(instance, arm, draw), float(time_limit), safety_net or policy.is_stock, runner.relax
        name = fingerprint(policy) + "-root" * arm.root_only + f"-gap-{runner.gap}" * bool(runner.gap)
        if runner.threads > 1:
            others = (f"{one.backend}:{fingerprint(one)}" for one in (*policy.members, policy.on_scip()))
            name += "-".join(["", f"{runner.threads}-threads", *(["own"] if arm.own_threads else others)])
        return " ".join(map(str, (instance.digest, backend_of(arm), name, *conditions, arm.occasion))).strip()

    # What ran just before warms or cools the caches, which counts in a solve of milliseconds. So the arms take turns.
    rng = np.random.default_rng(0)
    runs = ((one, arms[turn], n) for one in instances for n in range(seeds) for turn in rng.permutation(len(arms)))
    wanted = {key_of(*run): run for run in runs}
    if any(line["format_version"] < FORMAT_VERSION for line in lines):
        results = {
            key: results[old] for key, run in wanted.items() if (old := key_of(*run, former)) in results
        } | results
    missing, keys = [key for key in wanted if key not in results], {}
    for key in wanted.keys() & results.keys():
        runner.answers.record(wanted[key][0].digest, results[key])

    def tickets() -> Iterator[Ticket]:
        for key in missing:
            instance, arm, draw = wanted[key]
            policy, seed = arm.policy_for(instance).but(solver=backend_of(arm)), seed_of(instance, arm, draw)
            options = {"safety_net": safety_net, "root_only": arm.root_only, "own_threads": arm.own_threads}
            keys[ticket := runner.submit(instance, policy, seed=seed, time_limit=time_limit, **options)] = key
            yield ticket

    for done, (ticket, rollout) in enumerate(runner.as_completed(tickets(), budget), 1):
        results[keys[ticket]] = result = rollout.result
        if store is not None and result.status != "lost":
            line = {"format_version": FORMAT_VERSION, "key": keys[ticket], "arm": wanted[keys[ticket]][1].name}
            line |= {"seed": ticket.job.seed, "result": result.as_json(), "progress": result.progress}
            append_line(store, line)
        on_progress(done, len(missing))
    unfinished = {instance.digest for key, (instance, _, _) in wanted.items() if key not in results}
    finished = [instance for instance in instances if instance.digest not in unfinished]
    checked = {
        arm.name: [
            [runner.checked_result(one, results[key_of(one, arm, n)], arm.policy_for(one)) for n in range(seeds)]
            for one in finished
        ]
        for arm in arms
    }
    return Comparison(finished, checked, time_limit, {arm.name: arm.policy for arm in arms})


def _stored_result(line: dict) -> Result:
    """Formats 1 to 3 wrote an integral of 0 for the solvers that report none."""
    marks = line.get("progress")
    result = Result.from_json(line["result"], progress=None if marks is None else tuple(Mark(*one) for one in marks))
    return result if line["key"].split()[1] == "scip" or line["format_version"] > 3 else replace(result, integral=None)
