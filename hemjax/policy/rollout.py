"""One solve under a policy. Training, evaluation and `hemjax solve` all come through here."""

import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pyscipopt import Model

from hemjax.data.errors import naming
from hemjax.data.result import Result
from hemjax.parts.memory.pseudocosts import read_lesson
from hemjax.policy.attachment import Attachment
from hemjax.policy.job import Job, Rollout, choose_backend
from hemjax.policy.policy import STOCK, UNLIKE
from hemjax.solvers.files.reading import open_model
from hemjax.solvers.scip.events import RootStop
from hemjax.solvers.scip.profile import read_profile
from hemjax.solvers.scip.solve import solve_scip
from hemjax.solvers.scip.traits import is_lp
from hemjax.solvers.solver import NAMES, Backend

if TYPE_CHECKING:
    from hemjax.data.problem import Problem

MAX_DECISIONS = 32


def run_job(job: Job, copy: Path | None = None) -> Rollout:
    """`copy` is where a worker on another machine keeps the job's file."""
    path, started = copy or job.path, time.process_time()
    if not job.interactive and (job.policy.backend != "scip" or job.policy.reformulates):
        from hemjax.solvers.files.model_file import find_cached

        if (problem := find_cached(path, job.relax)) is not None and _needs_arrays(job, _backend(job, problem.is_lp)):
            return run_arrays(problem, job)
    with open_model(path, relax=job.relax) as model:
        reading_seconds = time.process_time() - started
        backend = _backend(job, job.policy.backend != "scip" and is_lp(model))
        if not _needs_arrays(job, backend):
            rollout = _run_scip(model, job) if job.policy.backend != "soplex" else _run_unlike(model, job)
            result = rollout.result
            return replace(rollout, scip_seconds=reading_seconds + result.seconds - result.policy_seconds)
        from hemjax.solvers.files.model_file import (  # SciPy would slow every SCIP solve's start.
            cache_problem,
            problem_of,
        )

        problem = problem_of(model, job.path, "reordering" if backend == "scip" else NAMES[backend])
    return run_arrays(problem if job.interactive else cache_problem(path, job.relax, problem), job)


def run_arrays(problem: "Problem", job: Job) -> Rollout:
    from hemjax.policy.array_rollout import solve_arrays

    result = solve_arrays(problem, _backend(job, problem.is_lp), job)
    return Rollout(result, scip_seconds=result.seconds - result.policy_seconds)


def _backend(job: Job, is_lp: bool) -> Backend:
    with naming(job.path):
        return choose_backend(job.solver, job.policy, is_lp)


def _needs_arrays(job: Job, backend: Backend) -> bool:
    return backend != "scip" or (job.policy.reformulates and job.policy.backend != "soplex")


def _run_unlike(model: Model, job: Job) -> Rollout:
    """A policy for SoPlex has met a model that only SCIP itself can solve."""
    result = _run_scip(model, replace(job, policy=STOCK)).result
    return Rollout(result if job.policy.is_stock else replace(result, fallback=UNLIKE))


def _run_scip(model: Model, job: Job) -> Rollout:
    observed: list[Any] = []
    observe = job.observe
    policy = job.policy.with_cuts(rule=lambda cuts, rng: observed.append(observe(cuts))) if observe else job.policy
    attached = Attachment(
        model, policy, safety_net=job.safety_net, seed=job.seed, noise=job.noise, replay=job.replay, owns_limit=True
    )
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
    lesson = read_lesson(model) if job.lesson and result.fault is None else None
    return Rollout(result, [decisions[index] for index in kept], len(decisions), observed, profile, lesson=lesson)


def _relative_gain(before: float, after: float | None, result: Result) -> float:
    after = result.bound if after is None else after  # Cuts that close the root end the solve by themselves.
    return 0.0 if after is None else abs(after - before) / max(abs(before), abs(after), 1e-9)
