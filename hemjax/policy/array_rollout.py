"""One solve of a problem given as arrays: plan it, solve it, bring the answer back and check it."""

import math
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from hemjax.data.errors import naming, require
from hemjax.data.layout import restore
from hemjax.data.likeness import problem_traits
from hemjax.data.progress import delayed
from hemjax.data.result import Result
from hemjax.data.solution import find_fault
from hemjax.policy.clock import Clock
from hemjax.policy.job import Job, Rollout, choose_backend
from hemjax.policy.networks import ForkedError
from hemjax.policy.part import ArrayPart, Plan, SolveContext
from hemjax.policy.policy import Policy
from hemjax.policy.safety_net import OVERDUE, SIMPLEX_GROWTH, Admission, admit
from hemjax.solvers.solver import NAMES, Backend, NoVerdict, Request, solver_of

if TYPE_CHECKING:
    from hemjax.data.problem import Problem


def run_arrays(problem: Problem, job: Job) -> Rollout:
    with naming(job.path):
        backend = choose_backend(job.solver, job.policy, problem.is_lp)
    notes: list[str] = []
    solve = SolveContext(Clock(), notes.append, job.seed, job.noise, one_off=job.interactive)
    result = (
        _solve_stock(problem, backend, job) if job.policy.is_stock else _solve_guarded(problem, backend, job, solve)
    )
    return Rollout(result, solve.samples, notes, solver_seconds=result.seconds - result.policy_seconds)


def plan_for(problem: Problem, policy: Policy, solve: SolveContext) -> Plan:
    plan = Plan(problem)
    with solve.clock.deciding():
        for name, part in policy.parts_for(solve.kind).items():
            require(
                isinstance(part, ArrayPart), f"the part {name} needs a model file, or `attach` on a PySCIPOpt model"
            )
            try:
                plan = part.prepare(problem, plan, solve)
            except ForkedError as error:
                solve.note(f"the part {name} stands down: {error}")
    return plan


def _solve_guarded(problem: Problem, backend: Backend, job: Job, solve: SolveContext) -> Result:
    """Under the safety net, stock has the last word on all but a proven optimum or the user's own time limit."""
    with solve.clock.deciding():
        admission = admit(job.policy.kinds, lambda: problem_traits(problem), SIMPLEX_GROWTH, safety_net=job.safety_net)
    if not problem.is_lp and "settings" in job.policy.parts and not solver_of(backend).milp_space.knobs:
        admission = Admission(unlike="the policy's settings are for LPs, and this model has integer variables")
    if admission.unlike:
        spent = Result("", "stopped", None, solve.clock.policy_seconds, solve.clock.policy_seconds)
        return _hand_over(problem, backend, job, spent, admission.unlike)
    solve.kind, limit = admission.kind, min(admission.deadline, math.inf if job.time_limit is None else job.time_limit)
    result = _solve(problem, backend, replace(job, time_limit=None if limit == math.inf else limit), solve)
    if not job.safety_net or (result.status == "optimal" and not result.fault):
        return result
    if result.status == "time_limit":
        return _hand_over(problem, backend, job, result, OVERDUE) if limit == admission.deadline else result
    return _hand_over(problem, backend, job, result, f"under the policy, {result.fault or f'it was {result.status}'}")


def _solve_stock(problem: Problem, backend: Backend, job: Job) -> Result:
    """Where another solver gives up, as HiGHS does on Netlib's klein1, SCIP gives the verdict."""
    result = _solve(problem, backend, job, SolveContext(Clock(), print))
    if result.status != "lost" or backend == "scip":
        return result
    return _hand_over(problem, "scip", job, result, f"{result.fault}, so SCIP solved it")


def _hand_over(problem: Problem, backend: Backend, job: Job, spent: Result, cause: str) -> Result:
    return _solve_stock(problem, backend, job.left_to_stock(spent)).after(spent, cause)


def _solve(problem: Problem, backend: Backend, job: Job, solve: SolveContext) -> Result:
    file, solver, clock = str(job.path), solver_of(backend), solve.clock
    plan = Plan(problem) if job.policy.is_stock else plan_for(problem, job.policy, solve)
    start = plan.layout.ordered_start() if problem.is_lp else None
    request = Request(
        solver.careful if job.careful else plan.parameters, job.seed, job.time_limit, start, job.interactive
    )
    started = time.process_time()
    try:
        with naming(file):
            solution = solver.solve(plan.problem, request)
    except NoVerdict as error:
        seconds = clock.policy_seconds + time.process_time() - started
        return Result(file, "lost", seconds=seconds, fault=f"{NAMES[backend]} gave no verdict ({error})")
    if plan.problem is not problem:
        with clock.deciding():
            solution = restore(problem, plan.layout, solution)
    values = solution.values
    objective = None if values is None else float(problem.cost @ values + problem.offset)
    result = Result(
        file,
        solution.status,
        objective,
        seconds=solution.seconds + clock.policy_seconds,
        policy_seconds=clock.policy_seconds,
        nodes=solution.nodes,
        iterations=solution.iterations,
        bound=objective if solution.status == "optimal" else solution.bound,
        maximize=problem.maximize,
        integral=solution.integral if "integral" in solver.measures else None,
        progress=delayed(solution.progress, clock.policy_seconds),
        setup_seconds=clock.setup_seconds,
        fault=find_fault(problem, solution),
    )
    if not job.interactive or values is None:
        return result
    named = dict(zip(problem.names()[0], values.tolist(), strict=True))
    return replace(result, values=named, duals=solution.duals, basis=solution.basis)
