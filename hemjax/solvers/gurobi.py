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
from hemjax.data.progress import Mark, add_mark
from hemjax.data.result import Status
from hemjax.data.solution import BASIC, FREE, LOWER, UPPER, Basis, Solution
from hemjax.solvers.knobs import MAJOR, MEDIUM, MINOR, Parameters, Space, Value, knob
from hemjax.solvers.solver import Exchange, InfeasibleOrUnbounded, NoVerdict, Request, Solver

_STATUSES: dict[int, Status] = {2: "optimal", 3: "infeasible", 9: "time_limit", 11: "stopped"}
_INFINITY = 1e100
_UNDECIDED = (4, 5)  # Gurobi's "unbounded" does not say that a solution exists.
_STATES = np.array([BASIC, LOWER, UPPER, FREE], np.int8)  # ours, by minus Gurobi's number


def solve(problem: Problem, request: Request) -> Solution:
    gurobi = import_extra("gurobipy", "gurobi")
    try:
        with gurobi.Model(env=_environment(gurobi)) as model:
            return _solve(model, gurobi.GRB, problem, request)
    except gurobi.GurobiError as error:
        raise InputError(f"Gurobi refuses the model: {error}") from None


@cache
def _environment(gurobi: ModuleType) -> Any:
    return gurobi.Env(params={"OutputFlag": 0})


def _solve(model: Any, codes: Any, problem: Problem, request: Request) -> Solution:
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
    for name, value in _parameters(request).items():
        model.setParam(name, value)
    model.update()

    started = time.process_time()
    if request.start is not None:
        states = request.start.rows[origins]
        columns.VBasis = -np.argsort(_STATES)[request.start.columns]
        rows.CBasis = -((states != BASIC) & (senses != np.where(states == LOWER, "<", ">"))).astype(int)
    if request.first_solution is not None:
        columns.Start = np.nan_to_num(request.first_solution, nan=codes.UNDEFINED)
    watcher = _Watcher(codes, columns, request.exchange)
    model.optimize(*() if problem.is_lp else (watcher, watcher.wheres))
    seconds = time.process_time() - started
    if model.Status == codes.INTERRUPTED and not (request.exchange and request.exchange.is_over):
        raise KeyboardInterrupt  # Gurobi swallows Ctrl-C and returns.
    if model.Status in _UNDECIDED and problem.cost.any():
        raise InfeasibleOrUnbounded(seconds)
    if model.Status not in (*_STATUSES, *_UNDECIDED):
        raise NoVerdict(f"status {model.Status}")
    status = _STATUSES.get(model.Status, "infeasible")
    solution = Solution(status, seconds, int(model.IterCount + model.BarIterCount), int(model.NodeCount))
    if not problem.is_lp:
        bound = _finite(model.ObjBound) if status != "infeasible" else None
        return replace(
            solution, values=columns.X if model.SolCount else None, bound=bound, progress=tuple(watcher.marks)
        )
    if status != "optimal":
        return solution
    row_states, tight = np.full(len(lower), BASIC, np.int8), rows.CBasis != 0
    row_states[origins[tight]] = np.where(senses[tight] == "<", UPPER, LOWER)
    duals = np.bincount(origins, rows.Pi, len(lower))
    return replace(solution, values=columns.X, duals=duals, basis=Basis(_STATES[-columns.VBasis], row_states))


def _parameters(request: Request) -> Parameters:
    parameters: dict[str, Value] = {"Threads": request.threads, "Seed": request.seed % 2_000_000_000}
    parameters |= {"MIPGap": request.gap} | ({} if request.time_limit is None else {"TimeLimit": request.time_limit})
    if request.log:
        parameters |= {"LogToConsole": int(request.log is True), "OutputFlag": 1}
        parameters |= {} if request.log is True else {"LogFile": str(request.log)}
    return {**parameters, **request.parameters}


class _Watcher:
    """The callback of a MILP. It logs the progress, and trades solutions over the exchange."""

    def __init__(self, codes: Any, columns: Any, exchange: Exchange | None) -> None:
        self._codes, self._columns, self._exchange = codes.Callback, columns, exchange
        self.wheres = [self._codes.MIP, self._codes.MIPSOL, *[self._codes.MIPNODE] * (exchange is not None)]
        self.marks: list[Mark] = []

    def __call__(self, model: Any, where: int) -> None:
        codes, exchange = self._codes, self._exchange
        if where == codes.MIP:
            self._log(model, codes.MIP_OBJBST, codes.MIP_OBJBND)
        elif where == codes.MIPSOL:
            self._log(model, codes.MIPSOL_OBJ, codes.MIPSOL_OBJBND)
        if exchange is None:
            return
        if exchange.is_over:
            model.terminate()
        elif where == codes.MIPSOL:
            exchange.publish(model.cbGetSolution(self._columns))
        elif where == codes.MIPNODE and (values := exchange.fetch()) is not None:
            model.cbSetSolution(self._columns, values)
            model.cbUseSolution()

    def _log(self, model: Any, *asked: int) -> None:
        objective, bound = (_finite(model.cbGet(code)) for code in asked)
        if objective is not None:  # A new solution need not be the best.
            best = min([objective, *(one.objective for one in self.marks[-1:])], key=lambda one: model.ModelSense * one)
            add_mark(self.marks, Mark(model.cbGet(self._codes.RUNTIME), best, bound))


def _finite(value: float) -> float | None:
    return value if abs(value) < _INFINITY else None


_LP_KNOBS = {
    **knob("Presolve", MAJOR, 0, 1),
    **knob("Method", MAJOR, 0, 1, 2),
    **knob("SimplexPricing", MEDIUM, 0, 1, 2, 3),
    **knob("ScaleFlag", MEDIUM, 0),
}
_LP_STARTS = {"no presolve": {"Presolve": "0"}, "primal": {"Method": "0"}, "barrier": {"Method": "2"}}
_CUTS = ("GomoryPasses", "MIRCuts", "ZeroHalfCuts", "CliqueCuts", "CoverCuts", "FlowCoverCuts", "RLTCuts")
_MILP_KNOBS = {
    **knob("Presolve", MAJOR, 0, 1, 2),
    **knob("PrePasses", MEDIUM, 1, 3),
    **knob("Aggregate", MINOR, 0),
    **knob("Symmetry", MINOR, 0),
    **knob("Method", MEDIUM, 0, 1, 2),
    **knob("SimplexPricing", MINOR, 0, 2, 3),
    **knob("DegenMoves", MEDIUM, 0),
    **knob("MIPFocus", MAJOR, 1, 2, 3),
    **knob("Heuristics", MAJOR, 0.0, 0.01, 0.2),
    **knob("RINS", MINOR, 0),
    **knob("Cuts", MAJOR, 0, 1, 2),
    **knob("CutPasses", MAJOR, 1, 3, 10),
    **{name: one for cuts in _CUTS for name, one in knob(cuts, MINOR, 0).items()},
    **knob("VarBranch", MAJOR, 0, 1, 2),
    **knob("BranchDir", MEDIUM, -1, 1),
}
_MILP_STARTS = {
    "lean": {"Cuts": "0", "Heuristics": "0.0", "PrePasses": "1"},
    "few cuts": {"CutPasses": "3"},
    "no cuts": {"Cuts": "0"},
    "no heuristics": {"Heuristics": "0.0"},
    "solutions first": {"MIPFocus": "1"},
}
SOLVER = Solver(
    solve,
    "gurobipy",
    lp_space=Space(_LP_KNOBS, _LP_STARTS),
    milp_space=Space(_MILP_KNOBS, _MILP_STARTS),
    careful={"NumericFocus": 3, "FeasibilityTol": 1e-9, "OptimalityTol": 1e-9, "IntFeasTol": 1e-9},
)
