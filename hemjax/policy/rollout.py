"""One solve under a policy. Training, evaluation and `hemjax solve` all come through here."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from hemjax.data.errors import naming
from hemjax.policy.array_rollout import run_arrays
from hemjax.policy.attachment import Attachment
from hemjax.policy.first_solution import first_solution
from hemjax.policy.job import Job, Rollout, choose_backend
from hemjax.policy.policy import STOCK
from hemjax.solvers.files.model_file import ModelSource, read_file
from hemjax.solvers.scip.events import RootStop
from hemjax.solvers.scip.profile import read_profile
from hemjax.solvers.scip.solve import solve_scip
from hemjax.solvers.solver import NAMES, solver_of

if TYPE_CHECKING:
    from hemjax.policy.portfolio.siblings import Siblings

_GAP_TOLERANCE = 1e-5


def run_job(job: Job, copy: Path | None = None) -> Rollout:
    """`copy` is where a worker on another machine keeps the job's file."""
    started, notes = time.monotonic(), []
    source = _source_of(job, copy)
    if job.solver == "scip" or source.constructs:
        job = replace(job, policy=job.policy.on_scip())
    if not source.is_lp and (warning := job.policy.warning_at(job.gap)):
        notes.append(warning)
    if job.start is not None:
        with naming(job.path):
            job = replace(job, first_solution=first_solution(source, job.start, notes.append))
    solving, run = time.monotonic(), partial(_run, source)
    if job.siblings:
        from hemjax.policy.portfolio.siblings import Siblings

        siblings = Siblings(job.siblings)
        rollout = siblings.run(partial(_run, source, job, siblings))
    elif job.threads == 1 or job.own_threads:
        rollout = run(job)
    else:
        from hemjax.policy.portfolio.racing import run_portfolio

        rollout = run_portfolio(run, source, job)
    result = replace(rollout.result, wall_seconds=time.monotonic() - started)
    if job.threads > 1:
        result = replace(result, seconds=max(time.monotonic() - solving - result.setup_seconds, 0))
    return replace(rollout, result=result, notes=notes + rollout.notes)


def _source_of(job: Job, copy: Path | None) -> ModelSource:
    if job.problem is None:
        return read_file(copy or job.path, relax=job.relax, keep=not job.interactive)
    from hemjax.solvers.scip.arrays import ModelArrays  # SciPy would slow the start of every solve of a file.

    return ModelArrays(job.problem)


def _run(source: ModelSource, job: Job, siblings: Siblings | None = None) -> Rollout:
    policy = job.policy
    with naming(job.path):
        backend = choose_backend(job.solver, policy, policy.backend != "scip" and source.is_lp)
    if backend == "scip" and policy.backend == "soplex":
        rollout = _run_in_scip(source, replace(job, policy=STOCK))
        cause = None if policy.is_stock else "the policy is for LPs, and this model is none"
        rollout = replace(rollout, result=replace(rollout.result, fallback=cause))
    elif backend == "scip" and not policy.needs_arrays:
        rollout = _run_in_scip(source, job, siblings)
    else:
        rollout = run_arrays(source.problem("reordering" if backend == "scip" else NAMES[backend]), job)
    result = rollout.result
    slack = _GAP_TOLERANCE / min(abs(result.objective or 1), 1)  # An absolute one near 0.
    if result.status == "optimal" and not result.fault and result.gap > job.gap + slack:
        return replace(rollout, result=replace(result, fault=f"it claims to be optimal at a gap of {result.gap:.3g}"))
    return rollout


def _run_in_scip(file: ModelSource, job: Job, siblings: Siblings | None = None) -> Rollout:
    notes: list[str] = []
    started, root = time.process_time(), RootStop()
    with file.open_in_scip() as model:
        opened = time.process_time()
        attached = Attachment(
            model,
            job.policy,
            safety_net=job.safety_net,
            is_guest=False,
            note=notes.append,
            probes=job.probes,
            seed=job.seed,
            noise=job.noise,
            siblings=siblings,
            one_off=job.interactive,
        )
        attaching = time.process_time() - opened
        if job.root_only:
            root.include(model)
        model.setParams({"limits/totalnodes": job.node_limit, "misc/catchctrlc": job.interactive})
        model.setParams({"timing/statistictiming": True} if job.profile else {})
        model.setParams(dict(solver_of("scip").careful) if job.careful else {})
        clock = attached.clock
        result = solve_scip(
            model,
            str(job.path),
            job.request(),
            keep_values=job.interactive,
            clock=lambda: attaching + clock.solving_seconds(),
        )
        if attached.error is not None:
            raise attached.error
        result = replace(
            result,
            seconds=result.seconds + attaching - clock.setup_seconds,
            policy_seconds=0.0 if job.policy.is_stock else clock.policy_seconds,
            setup_seconds=clock.setup_seconds,
            integral=(result.integral or 0.0) - clock.setup_integral,
            bound_gain=root.gain(result.bound),
            fallback=attached.fallback,
            solver="scip",
            fault=result.fault or (None if result.objective is None else file.find_fault(model)),
        )
        profile = read_profile(model) if job.profile else None
        return Rollout(
            result, attached.reports(), notes, profile, opened - started + result.seconds - result.policy_seconds
        )
