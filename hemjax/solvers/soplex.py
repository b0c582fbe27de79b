"""SoPlex, the LP solver inside SCIP, called directly."""

import time
from itertools import pairwise

import numpy as np
from pyscipopt import LP, SCIP_LPPARAM

from hemjax.data.problem import Problem
from hemjax.data.solution import Basis, Solution
from hemjax.solvers.knobs import MAJOR, MEDIUM, Space, knob
from hemjax.solvers.solver import NoVerdict, Request, Solver


def solve(problem: Problem, request: Request) -> Solution:
    lp, parameters = _load(problem), dict(request.parameters)
    dual = parameters.pop("algorithm", "dual") == "dual"
    for name, value in {"randomseed": request.seed, "lpinfo": int(request.log is True), **parameters}.items():
        lp.setIntParam(getattr(SCIP_LPPARAM, name.upper()), value)
    if request.time_limit is not None:
        lp.setRealParam(SCIP_LPPARAM.LPTILIM, max(request.time_limit, 1e-6))
    clock, started = time.monotonic(), time.process_time()
    try:
        if request.start is not None:
            lp.setBase(*(states.tolist() for states in request.start))  # SCIP numbers the states as we do.
        lp.solve(dual)
    except Exception as error:  # PySCIPOpt raises a bare Exception when SoPlex gives up.
        raise NoVerdict(str(error)) from None
    seconds, iterations = time.process_time() - started, lp.getNIterations()
    if lp.isOptimal():
        duals = np.array(lp.getDual()) * (-1 if problem.maximize else 1)
        basis = Basis(*(np.array(states, np.int8) for states in lp.getBase())) if request.basis else None
        return Solution("optimal", seconds, iterations, values=np.array(lp.getPrimal()), duals=duals, basis=basis)
    # SoPlex's clock ticks in hundredths of a second.
    if request.time_limit is not None and time.monotonic() - clock >= request.time_limit - 0.02:
        return Solution("time_limit", seconds, iterations)
    return _verdict_of_scip(problem, request, seconds)


def _verdict_of_scip(problem: Problem, request: Request, spent: float) -> Solution:
    """PySCIPOpt cannot ask SoPlex whether an LP is infeasible or unbounded."""
    from hemjax.solvers.scip import solver as scip

    found = scip.solve(problem, Request(seed=request.seed, time_limit=request.time_limit))
    return Solution(found.status, spent + found.seconds, found.iterations, values=found.values)


def _load(problem: Problem) -> LP:
    lp = LP()
    lower, upper, row_lower, row_upper = (
        np.clip(bounds, -lp.infinity(), lp.infinity()).tolist()
        for bounds in (problem.lower, problem.upper, problem.row_lower, problem.row_upper)
    )
    lp.addRows([[]] * len(row_lower), row_lower, row_upper)
    matrix = problem.matrix.tocsc()
    matrix.eliminate_zeros()
    entries, starts = list(zip(matrix.indices.tolist(), matrix.data.tolist(), strict=True)), matrix.indptr.tolist()
    lp.addCols([entries[start:end] for start, end in pairwise(starts)], problem.minimised_cost.tolist(), lower, upper)
    return lp


_KNOBS = {
    **knob("algorithm", MAJOR, "primal"),
    **knob("presolving", MAJOR, 0),
    **knob("pricing", MEDIUM, 3, 5, 6),  # partial, quick steepest edge, Devex
    **knob("scaling", MEDIUM, 0, 2),
}
SOLVER = Solver(
    solve,
    "pyscipopt",
    lp_space=Space(_KNOBS, {"no presolve": {"presolving": "0"}, "primal": {"algorithm": "primal"}}),
    careful={"presolving": 0, "scaling": 2},
)
