"""Measuring a policy against the stock solver, on instances and seeds that training never saw."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from hemjax.data.errors import naming, require
from hemjax.data.own_code import OwnCode, library_of
from hemjax.data.result import Result
from hemjax.data.storage import write_json
from hemjax.execution.countdown import show_progress
from hemjax.execution.instances import Instance, are_lps, model_files, scan
from hemjax.execution.locks import locked
from hemjax.execution.runner import Runner, open_workers
from hemjax.measuring.comparison import ANYTIME_MEASURES, Arm, Comparison, compare
from hemjax.measuring.options import DEFAULT_TIME_LIMIT, EvaluateOptions
from hemjax.measuring.rivals import controls, cut_baselines, fastest_of, is_stock_arm, stock_arm, stock_arms
from hemjax.measuring.statistics import Speedup
from hemjax.policy.file import PolicySource, load
from hemjax.policy.job import choose_backend
from hemjax.policy.policy import Policy
from hemjax.solvers.solver import NAMES, Backend, Measure, SolverOption

Extras = dict[str, Callable[[Result], float | None]]
_EXTRAS = ("nodes", "iterations", "root_bound", "bound", "objective", "gap")  # attributes of a result
_PROGRESS_SECONDS = 10
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    mean: float  # shifted geometric
    speedup: Speedup  # over stock


@dataclass(frozen=True)
class Row:
    """One arm's results. Means of time and of the integral are shifted geometric ones."""

    name: str
    runs: int
    solved: int
    wrong: int
    fallbacks: int
    seconds: float
    policy_seconds: float
    setup_seconds: float  # one-off import and compilation, in all
    integral: float | None  # percent-seconds, where the solver reports it
    gap: float
    measure: Measure  # the evaluation's, or time for a solver that does not report that
    speedup: Speedup  # over stock, in that measure
    worst_slowdown: float  # of any run against stock's, with times shifted by 1 s
    iterations: float
    fewer_iterations: Speedup  # stock's over this arm's
    anytime: dict[Measure, Outcome]  # the primal integral and the time to a gap, where the solver reports progress
    primal_gap: float  # at the end, to the best solution of any arm
    measures: dict[str, float | None]  # the arithmetic mean of each further measure that was asked for


@dataclass(frozen=True)
class Evaluation:
    rows: dict[str, Row]  # "stock", "policy" and the controls
    measure: Measure  # the integral where most runs time out
    held_out: bool
    faults: list[str]
    comparison: Comparison
    solver: str  # the policy's, whose stock form is the row "stock"
    rival: str = "stock"  # the row of the fastest stock solver, which the verdict is against
    gap: float = 0.0
    threads: int = 1

    @property
    def speedup(self) -> Speedup:
        return self.rows["policy"].speedup

    @property
    def rival_name(self) -> str:
        return f"stock {self.solver}" if self.rival == "stock" else self.rival

    def over_rival(self, measure: Measure | None = None) -> Speedup:
        return self.comparison.speedup(self.rival, "policy", measure or self.measure)

    def as_json(self) -> dict[str, Any]:
        return {
            "instances": len(self.comparison.instances),
            "solver": self.solver,
            "held_out": self.held_out,
            "time_limit": self.comparison.time_limit,
            "gap": self.gap,
            "threads": self.threads,
            "measure": self.measure,
            "speedup": self.speedup.ratio,
            "interval": [self.speedup.low, self.speedup.high],
            "p_value": self.speedup.p_value,
            "fastest_stock": {"name": self.rival_name, **asdict(self.over_rival())},
            "rows": [asdict(row) for row in self.rows.values()],
            "faults": self.faults,
        }


def evaluate(
    instances: str | os.PathLike,
    policy: PolicySource,
    out: str | os.PathLike | None = None,
    *,
    rivals: Sequence[Arm | SolverOption] | None = None,
    **options: Any,
) -> Evaluation:
    """Evaluate, storing each result in `out` and skipping those there. The options are `EvaluateOptions`'s fields."""
    config = EvaluateOptions(**options)
    policy, extras = load(policy, parts=config.code), _extras(config)
    model_files(Path(instances))
    policy = policy.on_scip() if config.solver == "scip" else policy
    given = None if rivals is None else [one if isinstance(one, Arm) else stock_arm(one) for one in rivals]
    solvers = {config.solver, policy.on_scip().backend, *(arm.solver or arm.policy.backend for arm in given or ())}
    linear = policy.on_scip().needs_arrays or not solvers <= {None, "scip"}
    gap = _gap(config, policy)
    if policy.training.get("config", {}).get("relax") and not config.relax:
        log.info("The policy was trained on relaxations, so integrality is dropped here too.")
        config = replace(config, relax=True)
    trained_limit = policy.training.get("config", {}).get("time_limit", 0)
    with ExitStack() as stack:
        if out is not None:
            stack.enter_context(locked(Path(out)))
        pool = stack.enter_context(open_workers(config.workers, config.scheduler, config.threads))
        chosen, held_out = _unseen(scan(Path(instances), pool, relax=config.relax, linear=linear), policy)
        policy = policy.on_scip() if any(one.constructs for one in chosen) else policy
        backend = _backend(Path(instances), config, policy, are_lps(chosen))
        runner = Runner(pool, relax=config.relax, backend=backend, gap=gap, threads=config.threads)
        chosen = stack.enter_context(runner.pinned(chosen))
        beside = [*(controls(policy) if config.controls else []), *(cut_baselines(policy) if config.baselines else [])]
        stock = stock_arms(given, chosen, backend, config.threads)
        others = [arm for arm in given or () if not is_stock_arm(arm)]
        arms = [*stock, *beside, *others, Arm("policy", policy)]
        require(len({arm.name for arm in arms}) == len(arms), "each rival needs a name of its own")
        comparison = compare(
            runner,
            arms,
            chosen,
            purpose="test",
            seeds=config.seeds,
            time_limit=config.time_limit or max(DEFAULT_TIME_LIMIT, trained_limit),
            store=None if out is None else Path(out, "runs.jsonl"),
            safety_net=config.safety_net,
            on_progress=_progress_logger(),
        )
        measure = comparison.measure()
        rows = {arm: _row(comparison, arm, measure, extras) for arm in comparison.results}
        rival = fastest_of(comparison, [arm.name for arm in stock])
        evaluation = Evaluation(
            rows, measure, held_out, runner.faults, comparison, NAMES[backend], rival, gap, config.threads
        )
        if out is not None:
            write_json(Path(out, "summary.json"), evaluation.as_json())
        return evaluation


def _gap(config: EvaluateOptions, policy: Policy) -> float:
    if config.gap is None and policy.gap:
        log.info("The policy was trained for a gap of %g, so solves stop there here too.", policy.gap)
    if config.gap is not None and (warning := policy.warning_at(config.gap)):
        log.warning("Note that %s.", warning)
    return (policy.gap if config.gap is None else config.gap) or 0.0


def _extras(config: EvaluateOptions) -> Extras:
    known = {**dict(library_of(config.code)), **{name: attrgetter(name) for name in _EXTRAS}}
    extras: Extras = {}
    for one in config.measures:
        require(callable(one) or one in known, f"no measure {one}; there are {', '.join(_EXTRAS)}, and those in --code")
        name = OwnCode(one).name if callable(one) else one
        extras[f"{name} {len(extras) + 1}" if name in extras else name] = one if callable(one) else known[one]
    return extras


def _backend(folder: Path, config: EvaluateOptions, policy: Policy, lps: bool) -> Backend:
    with naming(folder):
        backend = choose_backend(config.solver, policy, lps)
    require(backend == "scip" or not config.baselines, f"{folder}: the cut-selection baselines are for SCIP")
    return backend


def _unseen(instances: list[Instance], policy: Policy) -> tuple[list[Instance], bool]:
    seen = set(policy.training.get("seen", ()))
    unseen = [instance for instance in instances if seen.isdisjoint((instance.digest, instance.signature))]
    if not unseen:
        log.warning("The policy was trained on every instance here, so these results are not held out.")
    elif len(unseen) < len(instances):
        log.info("Left out %d instance(s) that the policy was trained on.", len(instances) - len(unseen))
    return unseen or instances, bool(unseen)


def _row(comparison: Comparison, arm: str, measure: Measure, extras: Extras) -> Row:
    results, measure = comparison.flat(arm), measure if comparison.reports(arm, measure) else "time"
    known = {name: [one for one in map(function, results) if one is not None] for name, function in extras.items()}
    return Row(
        name=arm,
        runs=len(results),
        solved=comparison.solved(arm),
        wrong=comparison.wrong(arm),
        fallbacks=sum(result.fallback is not None for result in results),
        seconds=comparison.mean(arm),
        policy_seconds=float(np.mean([result.policy_seconds for result in results])),
        setup_seconds=sum(result.setup_seconds for result in results),
        integral=comparison.shown_mean(arm, "integral") if comparison.reports(arm, "integral") else None,
        gap=float(np.mean([result.gap for result in results])),
        measure=measure,
        speedup=comparison.speedup("stock", arm, measure),
        worst_slowdown=comparison.worst_slowdown("stock", arm),
        iterations=comparison.mean(arm, "iterations"),
        fewer_iterations=comparison.speedup("stock", arm, "iterations"),
        anytime={
            one: Outcome(comparison.shown_mean(arm, one), comparison.speedup("stock", arm, one))
            for one in ANYTIME_MEASURES
            if comparison.reports(arm, one) and comparison.reports("stock", one)
        },
        primal_gap=comparison.primal_gap(arm),
        measures={name: float(np.mean(own)) if own and np.isfinite(own).all() else None for name, own in known.items()},
    )


def _progress_logger() -> Callable[[int, int], None]:
    started = shown = time.monotonic()

    def show(done: int, total: int) -> None:
        nonlocal shown
        if time.monotonic() - shown > _PROGRESS_SECONDS:
            shown = time.monotonic()
            show_progress(f"{done} of {total} solves done.", shown - started, (shown - started) * (total - done) / done)

    return show
