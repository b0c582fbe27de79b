"""CLP through cylp, which offers neither a seed nor a time limit."""

import time

import numpy as np

from hemjax.data.errors import require
from hemjax.data.extras import import_extra
from hemjax.data.problem import Problem
from hemjax.data.solution import BASIC, FREE, LOWER, UPPER, Basis, Solution
from hemjax.solvers.knobs import MAJOR, Space, knob
from hemjax.solvers.solver import InfeasibleOrUnbounded, NoVerdict, Request, Solver

_OPTIMAL, _INFEASIBLE, _DUAL_INFEASIBLE = range(3)
# Ours by CLP's number. For a row, CLP gives the state of its slack, which is the activity's mirror image.
_STATES = np.array([[FREE, BASIC, UPPER, LOWER], [FREE, BASIC, LOWER, UPPER]], np.int8)
_ALGORITHMS = {
    "automatic": "initialSolve",
    "dual": "initialDualSolve",
    "primal": "initialPrimalSolve",
    "dual without presolve": "dual",
    "primal without presolve": "primal",
}


def solve(problem: Problem, request: Request) -> Solution:
    require(problem.is_lp, "CLP cannot take its integer variables; use --relax or another solver")
    cy = import_extra("cylp.cy", "clp")
    rows, columns = problem.matrix.shape
    entries = problem.matrix.tocsc().tocoo()
    # cylp sizes the matrix by its entries, so a zero marks the far corner. A model with no rows gets a free one.
    corner = not np.any((entries.row == rows - 1) & (entries.col == columns - 1))
    positions = np.append(entries.row, [max(rows - 1, 0)] * corner), np.append(entries.col, [columns - 1] * corner)
    matrix = cy.CyCoinPackedMatrix(
        True, *(index.astype(np.int32) for index in positions), np.append(entries.data, [0.0] * corner)
    )
    sides = (problem.row_lower, problem.row_upper) if rows else (np.full(1, -np.inf), np.full(1, np.inf))
    clp = cy.CyClpSimplex()
    clp.logLevel = int(request.log is True)
    clp.loadProblem(matrix, *map(np.ascontiguousarray, (problem.lower, problem.upper, problem.minimised_cost, *sides)))

    algorithm = str(request.parameters.get("algorithm", "automatic"))
    require(algorithm in _ALGORITHMS, f"CLP has no algorithm {algorithm}")
    started = time.process_time()
    if request.start is not None and rows:
        clp.setBasisStatus(*(np.argsort(_STATES[side])[request.start[side]].astype(np.int32) for side in (0, 1)))
        algorithm = "primal without presolve" if algorithm.startswith("primal") else "dual without presolve"
    getattr(clp, _ALGORITHMS[algorithm])()
    seconds, code = time.process_time() - started, clp.getStatusCode()
    if code != _OPTIMAL and problem.cost.any() and code in (_INFEASIBLE, _DUAL_INFEASIBLE):
        raise InfeasibleOrUnbounded(seconds)  # CLP calls some unbounded LPs infeasible.
    if code == _INFEASIBLE:
        return Solution("infeasible", seconds, clp.iteration)
    if code != _OPTIMAL:
        raise NoVerdict(clp.getStatusString())
    column_states, row_states = clp.getBasisStatus()
    return Solution(
        "optimal",
        seconds,
        clp.iteration,
        values=np.array(clp.primalVariableSolution),
        duals=np.array(clp.dualConstraintSolution)[:rows] * (-1 if problem.maximize else 1),
        basis=Basis(_STATES[0][column_states], _STATES[1][row_states[:rows]]),
    )


SOLVER = Solver(
    solve,
    "cylp",
    lp_space=Space(
        knob("algorithm", MAJOR, *list(_ALGORITHMS)[1:]),
        {algorithm: {"algorithm": algorithm} for algorithm in list(_ALGORITHMS)[1:]},
    ),
    careful={"algorithm": "primal without presolve"},
)
