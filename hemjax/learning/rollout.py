"""One solve under a policy. Training, evaluation and `hemjax solve` all come through here."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from pyscipopt import Model

from hemjax.data.cuts import CutRound
from hemjax.data.result import Result
from hemjax.learning.attachment import Attachment
from hemjax.learning.policy import STOCK, Policy
from hemjax.solvers.events import RootStop
from hemjax.solvers.profile import Profile, read_profile
from hemjax.solvers.reading import open_model
from hemjax.solvers.scip import solve_scip

if TYPE_CHECKING:
    from hemjax.learning.inference import Decision

Solver = Literal["scip", "highs"]
MAX_DECISIONS = 32


@dataclass(frozen=True)
class Job:
    path: Path
    policy: Policy = STOCK
    seed: int = 0  # the solver's
    time_limit: float | None = None
    solver: Solver | None = "scip"  # None is SCIP for a MILP and HiGHS for an LP
    relax: bool = False
    safety_net: bool = True
    noise: tuple[int, int] | None = None  # seeds for sampling the network's two levels; None is greedy
    root_only: bool = False
    node_limit: int = -1
    observe: bool = False  # keep each round's candidates, and leave the choice to SCIP
    profile: bool = False
    interactive: bool = False  # keep the solution's values, and let Ctrl-C end the solve


@dataclass(frozen=True)
class Rollout:
    result: Result
    decisions: "list[Decision]" = field(default_factory=list)  # a uniform sample, if there were many
    rounds: int = 0  # how many there were
    observed: list[CutRound] = field(default_factory=list)
    profile: Profile | None = None
    scip_seconds: float = 0.0  # CPU time inside SCIP, reading included


def run_job(job: Job) -> Rollout:
    started = time.process_time()
    with open_model(job.path, relax=job.relax) as model:
        reading_seconds = time.process_time() - started
        if job.solver == "highs" or (job.solver is None and _is_lp(model)):
            from hemjax.solvers.highs import solve_highs  # HiGHS and SciPy would slow every SCIP solve's start.

            return Rollout(
                solve_highs(model, str(job.path), seed=job.seed, time_limit=job.time_limit, keep_values=job.interactive)
            )
        rollout = _run_scip(model, job)
    result = rollout.result
    return replace(rollout, scip_seconds=reading_seconds + result.seconds - result.policy_seconds)


def _run_scip(model: Model, job: Job) -> Rollout:
    observed: list[CutRound] = []
    policy = job.policy.with_cuts(rule=lambda cuts, rng: observed.append(cuts)) if job.observe else job.policy
    attached = Attachment(model, policy, safety_net=job.safety_net, seed=job.seed, noise=job.noise)
    selector, root = attached.selector, RootStop()
    if selector is not None:
        selector.log_errors = False
    if job.root_only:
        root.include(model)
    if job.profile:
        model.setParam("timing/statistictiming", True)
    model.setParams({"limits/totalnodes": job.node_limit, "misc/catchctrlc": job.interactive})

    result = solve_scip(model, str(job.path), seed=job.seed, time_limit=job.time_limit, keep_values=job.interactive)
    if selector is not None and selector.error is not None:
        raise selector.error
    if job.root_only and selector is not None and selector.first_bound is not None:
        result = replace(result, bound_gain=_relative_gain(selector.first_bound, root.bound, result))
    result = replace(
        result,
        seconds=attached.net_seconds(result.seconds),
        policy_seconds=attached.policy_seconds,
        setup_seconds=attached.setup_seconds,
        integral=result.integral - attached.setup_integral,
        fallback=attached.fallback,
    )
    decisions = attached.decisions
    kept = np.sort(np.random.default_rng(job.noise).permutation(len(decisions))[:MAX_DECISIONS])
    profile = read_profile(model) if job.profile else None
    return Rollout(result, [decisions[index] for index in kept], len(decisions), observed, profile)


def _relative_gain(before: float, after: float | None, result: Result) -> float:
    after = result.bound if after is None else after  # Cuts that close the root end the solve by themselves.
    return 0.0 if after is None else abs(after - before) / max(abs(before), abs(after), 1e-9)


def _is_lp(model: Model) -> bool:
    return model.getNContVars() == model.getNVars() and all(row.isLinear() for row in model.getConss())
