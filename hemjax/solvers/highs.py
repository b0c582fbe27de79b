"""One HiGHS solve, of a model that SCIP has read."""

import math
import time
from dataclasses import replace

import highspy
import numpy as np
from pyscipopt import Model
from scipy import sparse

from hemjax.data.errors import InputError, require
from hemjax.data.problem import Problem
from hemjax.data.result import Result, Status
from hemjax.solvers.scip import VIOLATED

_Code = highspy.HighsModelStatus
_STATUSES: dict[object, Status] = {
    _Code.kOptimal: "optimal",
    _Code.kInfeasible: "infeasible",
    _Code.kUnbounded: "unbounded",
    _Code.kTimeLimit: "time_limit",
}
_CONSTRUCTS = {"nonlinear": "quadratic", "bounddisjunction": "semi-continuous"}


def load_highs(problem: Problem) -> highspy.Highs:
    matrix = problem.matrix.tocsc()
    matrix.eliminate_zeros()
    highs = highspy.Highs()
    highs.silent()
    status = highs.passModel(
        *matrix.shape[::-1],
        matrix.nnz,
        int(highspy.MatrixFormat.kColwise),
        int(highspy.ObjSense.kMaximize if problem.maximize else highspy.ObjSense.kMinimize),
        problem.offset,
        problem.cost,
        problem.lower,
        problem.upper,
        problem.row_lower,
        problem.row_upper,
        matrix.indptr,
        matrix.indices,
        matrix.data,
        problem.is_integer.astype("int32"),
    )
    require(status != highspy.HighsStatus.kError, "HiGHS refuses the model's numbers; use --solver scip")
    return highs


def solve_highs(model: Model, file: str, *, seed: int, time_limit: float | None, keep_values: bool = False) -> Result:
    columns = sorted(model.getVars(), key=lambda column: column.getIndex())
    try:
        problem = _as_problem(model, columns)
        highs = load_highs(problem)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    # HiGHS would call a gap of 1e-4 optimal, where SCIP asks for 0.
    options = {"threads": 1, "random_seed": seed, "mip_rel_gap": 0.0, "time_limit": float(time_limit or math.inf)}
    for name, value in options.items():
        highs.setOptionValue(name, value)
    started = time.process_time()
    status = _run(highs, file)
    info = highs.getInfo()
    result = Result(
        file,
        status,
        seconds=time.process_time() - started,
        nodes=max(info.mip_node_count, 0),
        iterations=max(info.simplex_iteration_count, 0),
        maximize=problem.maximize,
    )
    if status == "unbounded" or info.primal_solution_status != int(highspy.SolutionStatus.kSolutionStatusFeasible):
        return result
    values = highs.getSolution().col_value
    solution = model.createSol()
    for column, value in zip(columns, values, strict=True):
        solution[column] = value
    bound = info.mip_dual_bound if problem.is_integer.any() else math.inf
    return replace(
        result,
        objective=info.objective_function_value,
        bound=info.objective_function_value if status == "optimal" else bound if math.isfinite(bound) else None,
        fault=None if model.checkSol(solution, printreason=False, original=True) else VIOLATED,
        values={column.name: value for column, value in zip(columns, values, strict=True)} if keep_values else None,
    )


def _run(highs: highspy.Highs, file: str) -> Status:
    highs.run()
    code = highs.getModelStatus()
    if code == _Code.kUnboundedOrInfeasible:  # With no objective, a model cannot be unbounded.
        columns = highs.getNumCol()
        highs.changeColsCost(columns, np.arange(columns), np.zeros(columns))
        highs.run()
        code = _Code.kUnbounded if highs.getModelStatus() == _Code.kOptimal else highs.getModelStatus()
    require(code in _STATUSES, f"{file}: HiGHS gave no verdict ({highs.modelStatusToString(code)}); use --solver scip")
    return _STATUSES[code]


def _as_problem(model: Model, columns: list) -> Problem:
    rows = model.getConss()
    others = sorted({_CONSTRUCTS.get(kind, kind) for kind in {row.getConshdlrName() for row in rows} - {"linear"}})
    require(not others, f"HiGHS cannot take its {' and '.join(others)} constraints; use --solver scip")
    position = {column.getIndex(): index for index, column in enumerate(columns)}
    indices = [position[column.getIndex()] for row in rows for column in model.getConsVars(row)]
    values = [value for row in rows for value in model.getConsVals(row)]
    starts = np.cumsum([0, *map(model.getConsNVars, rows)])
    matrix = sparse.csr_array((values, indices, starts), shape=(len(rows), len(columns)), dtype=float)
    matrix.sum_duplicates()
    return Problem(  # Both solvers read 1e20 as infinite.
        cost=np.array([column.getObj() for column in columns]),
        matrix=matrix,
        row_lower=np.array([model.getLhs(row) for row in rows]),
        row_upper=np.array([model.getRhs(row) for row in rows]),
        lower=np.array([column.getLbOriginal() for column in columns]),
        upper=np.array([column.getUbOriginal() for column in columns]),
        is_integer=np.array([column.vtype() != "CONTINUOUS" for column in columns]),
        maximize=model.getObjectiveSense() == "maximize",
        offset=model.getObjoffset(),
    )
