"""SCIP, for a MILP that has been reordered."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hemjax.data.problem import Problem
from hemjax.data.solution import Solution
from hemjax.solvers.files.reading import open_model
from hemjax.solvers.files.writing import write_mps
from hemjax.solvers.scip.solve import solve_scip
from hemjax.solvers.solver import NoVerdict, Request


def solve(problem: Problem, request: Request) -> Solution:
    started = time.process_time()
    with TemporaryDirectory(prefix="hemjax-") as folder:
        path = Path(folder, "model.mps")  # Writing and reading a file is faster than building a model from Python.
        write_mps(problem, path, names=False)
        with open_model(path) as model:
            rebuilding = time.process_time() - started  # Stock SCIP has no such step, so it counts.
            model.setParams(dict(request.settings))
            result = solve_scip(model, "", seed=request.seed, time_limit=request.time_limit, keep_values=True)
    if result.status == "stopped":  # SCIP swallows Ctrl-C and returns.
        raise KeyboardInterrupt
    if result.status == "lost":
        raise NoVerdict(result.fault)
    found = result.values
    values = None if found is None else np.array([found[f"c{index}"] for index in range(len(problem.cost))])
    return Solution(
        result.status,
        result.seconds + rebuilding,
        result.iterations,
        result.nodes,
        result.bound,
        values,
        integral=result.integral,
    )
