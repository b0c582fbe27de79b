"""One solve of a file under a policy. Training, evaluation and `hemjax solve` all come through here."""

import time
from dataclasses import replace
from pathlib import Path

from hemjax.data.errors import naming
from hemjax.policy.array_rollout import run_arrays
from hemjax.policy.attachment import Attachment
from hemjax.policy.job import Job, Rollout, choose_backend
from hemjax.policy.policy import STOCK
from hemjax.solvers.files.model_file import ModelFile, read_file
from hemjax.solvers.scip.events import RootStop
from hemjax.solvers.scip.profile import read_profile
from hemjax.solvers.scip.solve import solve_scip
from hemjax.solvers.solver import NAMES, solver_of


def run_job(job: Job, copy: Path | None = None) -> Rollout:
    """`copy` is where a worker on another machine keeps the job's file."""
    file, policy = read_file(copy or job.path, relax=job.relax, keep=not job.interactive), job.policy
    with naming(job.path):
        backend = choose_backend(job.solver, policy, policy.backend != "scip" and file.is_lp)
    if backend == "scip" and policy.backend == "soplex":
        rollout = _run_in_scip(file, replace(job, policy=STOCK))
        cause = None if policy.is_stock else "the policy is for LPs, and this model is none"
        return replace(rollout, result=replace(rollout.result, fallback=cause))
    if backend == "scip" and not policy.needs_arrays:
        return _run_in_scip(file, job)
    return run_arrays(file.problem("reordering" if backend == "scip" else NAMES[backend]), job)


def _run_in_scip(file: ModelFile, job: Job) -> Rollout:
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
            seed=job.seed,
            time_limit=job.time_limit,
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
            fault=result.fault or (None if result.objective is None else file.find_fault(model)),
        )
        profile = read_profile(model) if job.profile else None
        return Rollout(
            result, attached.reports(), notes, profile, opened - started + result.seconds - result.policy_seconds
        )
