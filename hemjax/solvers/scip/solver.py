"""SCIP as a `Solver`. It comes this way for a reordered MILP, ahead of another solver, and after one that gave up."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from hemjax.data.progress import delayed
from hemjax.data.solution import Solution
from hemjax.solvers.knobs import Space
from hemjax.solvers.scip.diagnosis import diagnose, surveys
from hemjax.solvers.scip.events import Watcher
from hemjax.solvers.scip.knobs import KNOBS
from hemjax.solvers.scip.parameters import is_allowed
from hemjax.solvers.scip.portfolio import PORTFOLIO
from hemjax.solvers.scip.solve import solve_scip
from hemjax.solvers.solver import NoVerdict, Request, Solver

if TYPE_CHECKING:
    from hemjax.data.problem import Problem


def solve(problem: Problem, request: Request, *watchers: Watcher) -> Solution:
    from hemjax.solvers.scip.arrays import open_problem  # It loads SciPy.

    started = time.process_time()
    with open_problem(replace(problem, column_names=None)) as model:
        rebuilding = time.process_time() - started  # Stock SCIP has no such step, so it counts.
        for watcher in watchers:
            watcher.include(model)
        model.setParams(request.parameters)
        result = solve_scip(model, "", request, keep_values=True)
    if result.status == "stopped" and not (request.exchange and request.exchange.is_over):
        raise KeyboardInterrupt  # SCIP swallows Ctrl-C and returns.
    if result.status == "lost":
        raise NoVerdict(result.fault)
    found = result.values
    values = None if found is None else np.array(list(found.values()))
    return Solution(
        result.status,
        result.seconds + rebuilding,
        result.iterations,
        result.nodes,
        result.bound,
        values,
        integral=result.integral or 0.0,
        progress=delayed(result.progress, rebuilding),
    )


_SPACE = Space(KNOBS, PORTFOLIO, surveys, diagnose)
SOLVER = Solver(
    solve,
    "pyscipopt",
    lp_space=_SPACE,
    milp_space=_SPACE,
    careful={"numerics/feastol": 1e-9, "presolving/maxrounds": 0, "misc/usesymmetry": 0},
    is_allowed=is_allowed,
)
