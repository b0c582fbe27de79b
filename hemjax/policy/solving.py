"""Solving a user's file."""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from hemjax.data.errors import require
from hemjax.data.result import Result
from hemjax.data.storage import write_atomically
from hemjax.policy.file import PolicySource, load
from hemjax.policy.job import Job, require_gap_and_threads
from hemjax.policy.rollout import run_job
from hemjax.solvers.files.solution_file import read_start, require_writable, write_solution
from hemjax.solvers.solver import SolverOption

if TYPE_CHECKING:
    from hemjax.data.problem import Problem

_log = logging.getLogger(__name__)


def solve(
    file: str | os.PathLike | Problem,
    policy: PolicySource = None,
    *,
    solver: SolverOption | None = None,
    relax: bool = False,
    time_limit: float | None = None,
    solution: str | os.PathLike | None = None,
    seed: int = 0,
    safety_net: bool = True,
    gap: float = 0.0,
    threads: int = 1,
    start: str | os.PathLike | Mapping[str, float] | None = None,
    log: bool | str | os.PathLike = False,
) -> Result:
    """Solve a model file or a `Problem`, under a policy or with the stock solver.

    `solution` is a file to write. `start` is a first solution: such a file, or values by name. `log` prints the
    solver's log, or names a file for it.
    """
    solvers = get_args(SolverOption)
    require(solver in (None, *solvers), f"solver must be one of {', '.join(solvers)}, not {solver!r}")
    require(time_limit is None or time_limit > 0, "the time limit must be above 0")
    require(0 <= seed < 2**31, "the seed must be between 0 and 2147483647")
    require_gap_and_threads(gap, threads)
    problem, file = (
        (None, os.fspath(file)) if isinstance(file, str | os.PathLike) else (_checked(file, relax), "problem")
    )
    job = Job(Path(file), load(policy), seed, time_limit, solver, relax, safety_net, interactive=True, problem=problem)
    require(time_limit is None or "clp" not in (solver, job.policy.backend), f"{file}: CLP takes no time limit")
    for written in (solution, None if isinstance(log, bool) else log):
        if written is not None:
            require_writable(Path(written), job.path)
    first = None if start is None else read_start(start)
    if not isinstance(log, bool):
        write_atomically(log := Path(log), "")  # Solvers append.
    own_threads = policy is None and solver is not None
    job = replace(job, gap=gap, start=first, log=log, threads=threads, own_threads=own_threads)
    result = _run(job)
    if result.fault is not None and not job.policy.is_stock:
        result = _run(job.left_to_stock(result)).after(result, f"under the policy, {result.fault}")
    if result.fault is not None:
        careful = replace(job.left_to_stock(result), careful=True)
        result = _run(careful).after(result, f"at the solver's own tolerances, {result.fault}")
    if solution is not None:
        write_solution(Path(solution), result)
    require(result.status != "lost", f"{file}: {result.fault}")
    if result.fault is not None:
        _log.warning("%s: the answer cannot be trusted, also after a second solve: %s", file, result.fault)
    return replace(result, file=file)


def _checked(problem: Problem, relax: bool) -> Problem:
    from hemjax.data.problem import Problem  # SciPy would slow the start of every solve of a file.

    advice = "; for a PySCIPOpt model, use hemjax.attach" * type(problem).__module__.startswith("pyscipopt")
    require(isinstance(problem, Problem), f"solve takes a path or a Problem, not a {type(problem).__name__}{advice}")
    return problem.checked().relaxed() if relax else problem.checked()


def _run(job: Job) -> Result:
    rollout = run_job(job)
    if rollout.result.status == "stopped":  # SCIP swallows Ctrl-C and returns.
        raise KeyboardInterrupt
    for note in rollout.notes:
        _log.warning("%s: %s.", job.path, note)
    return rollout.result
