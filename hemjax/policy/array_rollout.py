"""One solve of a problem given as arrays: arrange it, solve it, bring the answer back and check it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from hemjax.data.errors import naming
from hemjax.data.layout import Layout, arrange, restore
from hemjax.data.likeness import problem_traits
from hemjax.data.problem import Problem
from hemjax.data.result import Result
from hemjax.data.solution import find_fault
from hemjax.policy.job import Job
from hemjax.policy.policy import OVERDUE, UNLIKE, Kind, Policy
from hemjax.solvers.solver import NAMES, Backend, NoVerdict, Request, solve_problem

DEADLINE_GROWTH = 3  # The simplex method's time grows about with the cube of the size.


def solve_arrays(problem: Problem, backend: Backend, job: Job) -> Result:
    """Under the safety net, stock has the last word on all but a proven optimum or the user's own time limit."""
    if job.policy.is_stock:
        return _solve_stock(problem, backend, job)
    started = time.process_time()
    kind, growth, unlike = job.policy.choose_kind(lambda: problem_traits(problem), job.safety_net)
    choosing = time.process_time() - started
    if unlike or (not problem.is_lp and backend != "scip" and kind.settings):  # The options are an LP solver's.
        return _hand_over(problem, backend, job, Result("", "stopped", None, choosing, choosing), UNLIKE)
    deadline = kind.deadline * growth**DEADLINE_GROWTH if job.safety_net and kind.deadline else np.inf
    limit = min(deadline, np.inf if job.time_limit is None else job.time_limit)
    result = _solve(problem, backend, job, kind, None if limit == np.inf else limit)
    result = replace(result, seconds=result.seconds + choosing, policy_seconds=result.policy_seconds + choosing)
    if not job.safety_net or (result.status == "optimal" and not result.fault):
        return result
    if result.status == "time_limit":
        return _hand_over(problem, backend, job, result, OVERDUE) if limit == deadline else result
    return _hand_over(problem, backend, job, result, f"under the policy, {result.fault or f'it was {result.status}'}")


def layout_of(problem: Problem, policy: Policy, seed: int = 0) -> tuple[Layout, float]:
    """The policy's layout, and the seconds of one-off import and compilation that it took."""
    setup_seconds = 0.0

    @contextmanager
    def setting_up() -> Iterator[None]:
        nonlocal setup_seconds
        started = time.process_time()
        yield
        setup_seconds += time.process_time() - started

    if policy.arranger is not None:
        return policy.arranger(problem, np.random.default_rng(seed)).checked(problem), 0.0
    if policy.formulation is None:
        return Layout(), 0.0
    with setting_up():
        from hemjax.parts.order.inference import NetworkArranger  # A policy with no network never imports JAX.

        arranger = NetworkArranger(policy.formulation, setting_up)
    return arranger(problem), setup_seconds


def _solve(problem: Problem, backend: Backend, job: Job, kind: Kind, time_limit: float | None) -> Result:
    file, started = str(job.path), time.process_time()
    layout, setup_seconds = layout_of(problem, job.policy, job.seed)
    arranged, start = arrange(problem, layout), layout.ordered_start() if problem.is_lp else None
    policy_seconds = 0.0 if job.policy.is_stock else time.process_time() - started - setup_seconds
    request = Request(kind.settings, job.seed, time_limit, start, job.interactive)
    try:
        with naming(file):
            solution = solve_problem(backend, arranged, request)
    except NoVerdict as error:
        fault = f"{NAMES[backend]} gave no verdict ({error})"
        return Result(file, "lost", seconds=time.process_time() - started - setup_seconds, fault=fault)
    if arranged is not problem:
        started = time.process_time()
        solution = restore(problem, layout, solution)
        policy_seconds += time.process_time() - started

    values = solution.values
    objective = None if values is None else float(problem.cost @ values + problem.offset)
    result = Result(
        file,
        solution.status,
        objective,
        seconds=solution.seconds + policy_seconds,
        policy_seconds=policy_seconds,
        nodes=solution.nodes,
        iterations=solution.iterations,
        bound=objective if solution.status == "optimal" else solution.bound,
        maximize=problem.maximize,
        integral=solution.integral,
        setup_seconds=setup_seconds,
        fault=find_fault(problem, solution),
    )
    if not job.interactive or values is None:
        return result
    named = dict(zip(problem.names()[0], values.tolist(), strict=True))
    return replace(result, values=named, duals=solution.duals, basis=solution.basis)


def _solve_stock(problem: Problem, backend: Backend, job: Job) -> Result:
    """Where another solver gives up, as HiGHS does on Netlib's klein1, SCIP gives the verdict."""
    result = _solve(problem, backend, job, Kind(), job.time_limit)
    if result.status != "lost" or backend == "scip":
        return result
    return _hand_over(problem, "scip", job, result, f"{result.fault}, so SCIP solved it")


def _hand_over(problem: Problem, backend: Backend, job: Job, spent: Result, cause: str) -> Result:
    return _solve_stock(problem, backend, job.left_to_stock(spent)).after(spent, cause)
