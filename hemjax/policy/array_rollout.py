"""One solve of a problem given as arrays: plan it, solve it, bring the answer back and check it."""

import math
import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hemjax.data.errors import naming, require
from hemjax.data.layout import restore
from hemjax.data.likeness import problem_traits
from hemjax.data.progress import delayed, integral_of
from hemjax.data.result import Result
from hemjax.data.solution import continued, find_fault
from hemjax.policy.clock import Clock
from hemjax.policy.first_solution import search_ahead
from hemjax.policy.job import Job, Rollout, choose_backend
from hemjax.policy.networks import ForkedError
from hemjax.policy.part import ArrayPart, Plan, SolveContext
from hemjax.policy.policy import Policy
from hemjax.policy.safety_net import OVERDUE, SIMPLEX_GROWTH, Admission, admit
from hemjax.solvers.solver import NAMES, Backend, NoVerdict, Request, solver_of

if TYPE_CHECKING:
    from hemjax.data.problem import Problem


class _Solved(NamedTuple):
    result: Result
    values: np.ndarray | None = None  # [columns]


def run_arrays(problem: Problem, job: Job) -> Rollout:
    with naming(job.path):
        backend = choose_backend(job.solver, job.policy, problem.is_lp)
    notes: list[str] = []
    solve = SolveContext(Clock(), notes.append, job.seed, job.noise, one_off=job.interactive, backend=backend)
    is_stock = job.policy.is_stock
    result, values = _solve_stock(problem, backend, job) if is_stock else _solve_guarded(problem, backend, job, solve)
    reports = {} if values is None else {probe.name: probe.read(problem, values) for probe in job.probes}
    if job.interactive and values is not None:
        result = replace(result, values=dict(zip(problem.names()[0], values.tolist(), strict=True)))
    return Rollout(result, solve.samples | reports, notes, solver_seconds=result.seconds - result.policy_seconds)


def plan_for(problem: Problem, policy: Policy, solve: SolveContext) -> Plan:
    plan = Plan(problem)
    with solve.clock.deciding():
        for name, part in policy.parts_for(solve.kind).items():
            require(isinstance(part, ArrayPart), f"the part {name} acts inside SCIP only")
            try:
                plan = part.prepare(problem, plan, solve)
            except ForkedError as error:
                solve.note(f"the part {name} stands down: {error}")
    return plan


def _solve_guarded(problem: Problem, backend: Backend, job: Job, solve: SolveContext) -> _Solved:
    """Under the safety net, stock has the last word on all but a proven optimum or the user's own time limit."""
    with solve.clock.deciding():
        reach = max(part.reach for part in job.policy.parts.values())
        traits = partial(problem_traits, problem)
        admission = admit(job.policy.kinds, traits, SIMPLEX_GROWTH, safety_net=job.safety_net, reach=reach)
    if not problem.is_lp and solver_of(backend).is_for_lps(job.policy.settings_for(admission.kind)):
        admission = Admission(unlike="the policy's settings are for LPs, and this model has integer variables")
    if admission.unlike:
        spent = Result("", "stopped", None, solve.clock.policy_seconds, solve.clock.policy_seconds)
        return _hand_over(problem, backend, job, _Solved(spent), admission.unlike)
    solve.kind, solve.deadline = admission.kind, admission.deadline
    own = _solve(problem, backend, job, solve)
    result = own.result
    if not job.safety_net or (result.status in ("optimal", "stopped") and not result.fault):
        return own
    if result.status == "time_limit":
        return _hand_over(problem, backend, job, own, OVERDUE) if _is_deadline_first(job.time_limit, solve) else own
    return _hand_over(problem, backend, job, own, f"under the policy, {result.fault or f'it was {result.status}'}")


def _solve_stock(problem: Problem, backend: Backend, job: Job) -> _Solved:
    """Where another solver gives up, as HiGHS does on Netlib's klein1, SCIP gives the verdict."""
    own = _solve(problem, backend, job, SolveContext(Clock(), print))
    if own.result.status != "lost" or backend == "scip":
        return own
    return _hand_over(problem, "scip", job, own, f"{own.result.fault}, so SCIP solved it")


def _hand_over(problem: Problem, backend: Backend, job: Job, spent: _Solved, cause: str) -> _Solved:
    """What a MILP's first attempt has found stays, should the second run out of time before it gets as far."""
    earlier, job = spent.result, job.left_to_stock(spent.result)
    is_useful = not problem.is_lp and earlier.status == "time_limit" and not earlier.fault
    if is_useful and spent.values is not None:
        job = replace(job, first_solution=spent.values)
    result, values = _solve_stock(problem, backend, job)
    if is_useful and result.status == "time_limit":
        bound = max(
            (one for one in (result.bound, earlier.bound) if one is not None), key=result.minimised, default=None
        )
        result = replace(result, bound=bound)
        if values is None:
            result, values = replace(result, objective=earlier.objective), spent.values
    return _Solved(result.after(earlier, cause), values)


def _solve(problem: Problem, backend: Backend, job: Job, solve: SolveContext) -> _Solved:
    file, clock, solve.request = str(job.path), solve.clock, _limited(job.request(), job.time_limit, solve)
    plan = Plan(problem) if job.policy.is_stock else plan_for(problem, job.policy, solve)
    if plan.is_stocks:
        solve.deadline = math.inf
    attempt = plan.attempt if plan.attempt is not None and find_fault(problem, plan.attempt) is None else None
    clock.policy_seconds -= attempt.seconds if attempt else 0  # They are a solver's.
    if attempt is not None and attempt.status != "time_limit":
        solution, backend = attempt, "scip"
    else:
        request, started = _request(problem, backend, job, replace(plan, attempt=attempt), solve), time.process_time()
        try:
            with naming(file):
                solution = solver_of(backend).solve(plan.problem, request)
        except NoVerdict as error:
            seconds = clock.policy_seconds + time.process_time() - started
            return _Solved(Result(file, "lost", seconds=seconds, fault=f"{NAMES[backend]} gave no verdict ({error})"))
        if plan.problem is not problem:
            with clock.deciding():
                solution = restore(problem, plan.layout, solution)
        solution = solution if attempt is None else continued(problem, attempt, solution)
    values, integral = solution.values, solution.integral
    objective = None if values is None else float(problem.cost @ values + problem.offset)
    seconds, progress = solution.seconds + clock.policy_seconds, delayed(solution.progress, clock.policy_seconds)
    if integral is None and not problem.is_lp:
        integral = integral_of(progress or (), seconds / job.threads)
    result = Result(
        file,
        solution.status,
        objective,
        seconds=seconds,
        policy_seconds=clock.policy_seconds,
        nodes=solution.nodes,
        iterations=solution.iterations + plan.iterations,
        bound=objective if solution.status == "optimal" and (problem.is_lp or not job.gap) else solution.bound,
        maximize=problem.maximize,
        integral=integral,
        progress=progress,
        setup_seconds=clock.setup_seconds,
        fault=find_fault(problem, solution),
        solver=backend,
    )
    return _Solved(replace(result, duals=solution.duals, basis=solution.basis) if job.interactive else result, values)


def _request(problem: Problem, backend: Backend, job: Job, plan: Plan, solve: SolveContext) -> Request:
    request = replace(solve.request, parameters=solver_of(backend).careful if job.careful else plan.parameters)
    if problem.is_lp:
        request = _limited(request, _less(job.time_limit, solve.clock.policy_seconds), solve)
        return replace(request, start=plan.layout.ordered_start(), basis=job.interactive, exchange=None)
    first, order = request.first_solution, plan.layout.columns
    if plan.attempt is not None and plan.attempt.values is not None:
        first = plan.attempt.values
    if plan.guides:
        first = search_ahead(problem, plan.guides, replace(request, first_solution=first), solve)
    spent = solve.clock.policy_seconds + (plan.attempt.seconds if plan.attempt else 0)
    request = replace(request, time_limit=_less(request.time_limit, spent))
    if order is None:
        return replace(request, first_solution=first)
    return replace(request, first_solution=None if first is None else first[order], exchange=None)


def _is_deadline_first(time_limit: float | None, solve: SolveContext) -> bool:
    return solve.deadline < (math.inf if time_limit is None else time_limit)


def _limited(request: Request, time_limit: float | None, solve: SolveContext) -> Request:
    return replace(request, time_limit=solve.deadline if _is_deadline_first(time_limit, solve) else time_limit)


def _less(time_limit: float | None, seconds: float) -> float | None:
    return None if time_limit is None else max(time_limit - seconds, 0)
