"""HiGHS, for LPs and MILPs."""

import math
import time
from dataclasses import replace

import highspy
import numpy as np

from hemjax.data.errors import require
from hemjax.data.problem import Problem
from hemjax.data.result import Status
from hemjax.data.solution import Basis, Solution
from hemjax.solvers.solver import InfeasibleOrUnbounded, NoVerdict, Request

_Code = highspy.HighsModelStatus
_STATUSES: dict[object, Status] = {
    _Code.kOptimal: "optimal",
    _Code.kInfeasible: "infeasible",
    _Code.kUnbounded: "unbounded",
    _Code.kTimeLimit: "time_limit",
}
_STATES = [highspy.HighsBasisStatus(state) for state in range(4)]  # numbered as ours are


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


def solve(problem: Problem, request: Request) -> Solution:
    highs = load_highs(problem)
    limit = math.inf if request.time_limit is None else float(request.time_limit)
    # HiGHS would call a gap of 1e-4 optimal, where SCIP asks for 0.
    options = {"threads": 1, "random_seed": request.seed, "mip_rel_gap": 0.0, "time_limit": limit, **request.settings}
    for name, value in options.items():
        accepted = highs.setOptionValue(name, value) != highspy.HighsStatus.kError
        require(accepted, f"this HiGHS does not accept the policy's setting {name} = {value}")
    started = time.process_time()
    if request.start is not None:
        highs.setBasis(_as_highs_basis(request.start))
    highs.run()
    seconds, code, info = time.process_time() - started, highs.getModelStatus(), highs.getInfo()
    if code == _Code.kUnboundedOrInfeasible:
        raise InfeasibleOrUnbounded(seconds)
    if code not in _STATUSES:
        raise NoVerdict(highs.modelStatusToString(code))
    counts = info.simplex_iteration_count, info.ipm_iteration_count, info.crossover_iteration_count
    solution = Solution(_STATUSES[code], seconds, sum(max(count, 0) for count in counts), max(info.mip_node_count, 0))
    if code == _Code.kUnbounded or info.primal_solution_status != int(highspy.SolutionStatus.kSolutionStatusFeasible):
        return solution
    found = highs.getSolution()
    solution = replace(solution, values=np.array(found.col_value))
    if not problem.is_lp:
        return replace(solution, bound=info.mip_dual_bound if math.isfinite(info.mip_dual_bound) else None)
    if code != _Code.kOptimal:
        return solution
    return replace(solution, duals=np.array(found.row_dual), basis=_basis(highs) if request.basis else None)


def _as_highs_basis(start: Basis) -> highspy.HighsBasis:
    """HiGHS repairs a basis that is marked as alien, should it be singular or of the wrong size."""
    basis = highspy.HighsBasis()
    basis.col_status, basis.row_status = ([_STATES[state] for state in states.tolist()] for states in start)
    basis.alien = True
    return basis


def _basis(highs: highspy.Highs) -> Basis:
    basis = highs.getBasis()
    return Basis(*(np.fromiter(map(int, states), np.int8) for states in (basis.col_status, basis.row_status)))
