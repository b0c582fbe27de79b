"""Gurobi. The licence that comes with gurobipy takes up to 2,000 rows and 2,000 columns."""

import time
from dataclasses import replace
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from hemjax.data.errors import InputError
from hemjax.data.extras import import_extra
from hemjax.data.problem import Problem
from hemjax.data.result import Status
from hemjax.data.solution import BASIC, FREE, LOWER, UPPER, Basis, Solution
from hemjax.solvers.knobs import MAJOR, MEDIUM, Space, knob
from hemjax.solvers.solver import InfeasibleOrUnbounded, NoVerdict, Request, Solver

_STATUSES: dict[int, Status] = {2: "optimal", 3: "infeasible", 9: "time_limit"}
_UNDECIDED = (4, 5)  # Gurobi's "unbounded" does not say that a solution exists.
_STATES = np.array([BASIC, LOWER, UPPER, FREE], np.int8)  # ours, by minus Gurobi's number


def solve(problem: Problem, request: Request) -> Solution:
    gurobi = import_extra("gurobipy", "gurobi")
    try:
        with gurobi.Model(env=_environment(gurobi)) as model:
            return _solve(model, problem, request)
    except gurobi.GurobiError as error:
        raise InputError(f"Gurobi refuses the model: {error}") from None


@cache
def _environment(gurobi: ModuleType) -> Any:
    return gurobi.Env(params={"OutputFlag": 0})


def _solve(model: Any, problem: Problem, request: Request) -> Solution:
    # A Gurobi row has one side, so a row with two is written twice: its upper side comes after all the rows.
    lower, upper = problem.row_lower, problem.row_upper
    ranged = np.flatnonzero(np.isfinite(lower) & np.isfinite(upper) & (lower != upper))
    senses = np.append(np.where(lower == upper, "=", np.where(np.isfinite(lower), ">", "<")), ["<"] * len(ranged))
    origins = np.append(np.arange(len(lower)), ranged)
    kinds = np.where(problem.is_integer, "I", "C")
    columns = model.addMVar(len(kinds), problem.lower, problem.upper, problem.cost, kinds)
    sides = np.where(senses == "<", upper[origins], lower[origins])
    rows = model.addMConstr(problem.matrix[origins], columns, senses, sides)
    model.ModelSense, model.ObjCon = -1 if problem.maximize else 1, problem.offset
    limit = {} if request.time_limit is None else {"TimeLimit": request.time_limit}
    for name, value in {
        "Threads": 1,
        "Seed": request.seed % 2_000_000_000,
        "MIPGap": 0,
        **limit,
        **request.parameters,
    }.items():
        model.setParam(name, value)
    model.update()

    started = time.process_time()
    if request.start is not None:
        states = request.start.rows[origins]
        columns.VBasis = -np.argsort(_STATES)[request.start.columns]
        rows.CBasis = -((states != BASIC) & (senses != np.where(states == LOWER, "<", ">"))).astype(int)
    model.optimize()
    seconds = time.process_time() - started
    if model.Status in _UNDECIDED and problem.cost.any():
        raise InfeasibleOrUnbounded(seconds)
    if model.Status not in (*_STATUSES, *_UNDECIDED):
        raise NoVerdict(f"status {model.Status}")
    status = _STATUSES.get(model.Status, "infeasible")
    solution = Solution(status, seconds, int(model.IterCount + model.BarIterCount), int(model.NodeCount))
    if not problem.is_lp and model.SolCount:
        return replace(solution, values=columns.X, bound=model.ObjBound if np.isfinite(model.ObjBound) else None)
    if status != "optimal":
        return solution
    row_states, tight = np.full(len(lower), BASIC, np.int8), rows.CBasis != 0
    row_states[origins[tight]] = np.where(senses[tight] == "<", UPPER, LOWER)
    duals = np.bincount(origins, rows.Pi, len(lower))
    return replace(solution, values=columns.X, duals=duals, basis=Basis(_STATES[-columns.VBasis], row_states))


_KNOBS = {
    **knob("Presolve", MAJOR, 0, 1),
    **knob("Method", MAJOR, 0, 1, 2),
    **knob("SimplexPricing", MEDIUM, 0, 1, 2, 3),
    **knob("ScaleFlag", MEDIUM, 0),
}
SOLVER = Solver(
    solve,
    "gurobipy",
    lp_space=Space(_KNOBS, {"no presolve": {"Presolve": "0"}, "primal": {"Method": "0"}, "barrier": {"Method": "2"}}),
    careful={"NumericFocus": 3, "FeasibilityTol": 1e-9, "OptimalityTol": 1e-9, "IntFeasTol": 1e-9},
)
