"""Solving a user's file."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import get_args

from hemjax.data.errors import require
from hemjax.data.result import Result
from hemjax.learning.policy import STOCK
from hemjax.learning.policy_file import PolicySource, load
from hemjax.learning.rollout import Job, Solver, run_job
from hemjax.learning.storage import write_atomically
from hemjax.solvers.model_text import model_format

log = logging.getLogger(__name__)


def solve(
    file: str | os.PathLike,
    policy: PolicySource = None,
    *,
    solver: Solver | None = None,
    relax: bool = False,
    time_limit: float | None = None,
    solution: str | os.PathLike | None = None,
    seed: int = 0,
    safety_net: bool = True,
) -> Result:
    """Solve a model file, under a policy or with the stock solver, and write any solution to `solution`."""
    require(solver is None or solver in get_args(Solver), f"solver must be scip or highs, not {solver!r}")
    require(policy is None or solver != "highs", f"{file}: the policy is for SCIP, not for HiGHS")
    require(time_limit is None or time_limit > 0, "the time limit must be above 0")
    require(0 <= seed < 2**31, "the seed must be between 0 and 2147483647")
    if solution is not None:
        _require_writable(Path(solution))
    job = Job(
        Path(file),
        load(policy),
        seed,
        time_limit,
        solver if policy is None else "scip",
        relax,
        safety_net,
        interactive=True,
    )
    result = _run(job)
    if result.fault is not None and not job.policy.is_stock:
        result = _again_with_stock(job, result)
    require(result.status != "lost", f"{file}: {result.fault}")
    if result.fault is not None:
        log.warning("%s: the stock solver's answer is outside its tolerances: %s", file, result.fault)
    if solution is not None and result.values is not None:
        lines = [f"{name} {value!r}\n" for name, value in result.values.items() if value != 0]
        write_atomically(Path(solution), f"objective value: {result.objective!r}\n" + "".join(lines))
    return replace(result, file=os.fspath(file))


def _run(job: Job) -> Result:
    result = run_job(job).result
    if result.status == "stopped":  # SCIP swallows Ctrl-C and returns.
        raise KeyboardInterrupt
    return result


def _again_with_stock(job: Job, failed: Result) -> Result:
    left = None if job.time_limit is None else max(job.time_limit - failed.seconds, 0)
    result = _run(replace(job, policy=STOCK, time_limit=left))
    return replace(result, seconds=result.seconds + failed.seconds, fallback=f"under the policy, {failed.fault}")


def _require_writable(solution: Path) -> None:
    require(not model_format(solution.resolve()), f"{solution}: a solution must not overwrite a model file")
    require(solution.suffix != ".safetensors", f"{solution}: a solution must not overwrite a policy file")
    require(not solution.is_dir(), f"{solution}: this is a folder; name a file for the solution")
    require(solution.parent.is_dir(), f"{solution}: no such folder as {solution.parent}")
