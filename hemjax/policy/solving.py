"""Solving a user's file."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from hemjax.data.errors import require
from hemjax.data.result import Result
from hemjax.data.solution import BASIS_STATES
from hemjax.data.storage import require_target, write_atomically, write_json
from hemjax.policy.array_rollout import run_arrays
from hemjax.policy.file import PolicySource, load
from hemjax.policy.job import Job
from hemjax.policy.rollout import run_job
from hemjax.solvers.files.model_text import model_format
from hemjax.solvers.solver import SolverOption

if TYPE_CHECKING:
    from hemjax.data.problem import Problem

log = logging.getLogger(__name__)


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
) -> Result:
    """Solve a model file or a `Problem`, under a policy or with the stock solver. `solution` is a file to write."""
    solvers = get_args(SolverOption)
    require(solver in (None, *solvers), f"solver must be one of {', '.join(solvers)}, not {solver!r}")
    require(time_limit is None or time_limit > 0, "the time limit must be above 0")
    require(0 <= seed < 2**31, "the seed must be between 0 and 2147483647")
    problem, file = (
        (None, os.fspath(file)) if isinstance(file, str | os.PathLike) else (_checked(file, relax), "problem")
    )
    job = Job(Path(file), load(policy), seed, time_limit, solver, relax, safety_net, interactive=True)
    require(time_limit is None or "clp" not in (solver, job.policy.backend), f"{file}: CLP takes no time limit")
    if solution is not None:
        _require_writable(Path(solution), job.path)
    result = _run(job, problem)
    if result.fault is not None and not job.policy.is_stock:
        result = _run(job.left_to_stock(result), problem).after(result, f"under the policy, {result.fault}")
    if result.fault is not None:
        careful = replace(job.left_to_stock(result), careful=True)
        result = _run(careful, problem).after(result, f"at the solver's own tolerances, {result.fault}")
    if solution is not None:
        _write_solution(Path(solution), result)
    require(result.status != "lost", f"{file}: {result.fault}")
    if result.fault is not None:
        log.warning("%s: the answer cannot be trusted, also after a second solve: %s", file, result.fault)
    return replace(result, file=file)


def _checked(problem: Problem, relax: bool) -> Problem:
    from hemjax.data.problem import Problem  # SciPy would slow the start of every solve of a file.

    advice = "; for a PySCIPOpt model, use hemjax.attach" * type(problem).__module__.startswith("pyscipopt")
    require(isinstance(problem, Problem), f"solve takes a path or a Problem, not a {type(problem).__name__}{advice}")
    return problem.checked().relaxed() if relax else problem.checked()


def _run(job: Job, problem: Problem | None) -> Result:
    rollout = run_job(job) if problem is None else run_arrays(problem, job)
    if rollout.result.status == "stopped":  # SCIP swallows Ctrl-C and returns.
        raise KeyboardInterrupt
    for note in rollout.notes:
        log.warning("%s: %s.", job.path, note)
    return rollout.result


def _write_solution(path: Path, result: Result) -> None:
    """SCIP's format, or JSON, which also holds an LP's duals and basis."""
    if result.values is None or result.fault is not None:
        return path.resolve().unlink(missing_ok=True)  # An earlier solution must not pass for this model's.
    if path.suffix.lower() != ".json":
        lines = [f"{name} {value!r}\n" for name, value in result.values.items() if value != 0]
        return write_atomically(path, f"objective value: {result.objective!r}\n" + "".join(lines))
    duals, basis = result.duals, result.basis
    states = basis and {side: [BASIS_STATES[state] for state in row] for side, row in basis._asdict().items()}
    record = {"values": result.values, "duals": None if duals is None else duals.tolist(), "basis": states}
    return write_json(path, {"status": result.status, "objective": result.objective, **record})


def _require_writable(solution: Path, file: Path) -> None:
    require(not model_format(solution.resolve()), f"{solution}: a solution must not overwrite a model file")
    require(solution.resolve().suffix != ".safetensors", f"{solution}: a solution must not overwrite a policy file")
    require_target(solution, file)
