"""HiGHS, for LPs and MILPs."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import highspy
import numpy as np

from hemjax.data.errors import require
from hemjax.data.problem import Problem
from hemjax.data.progress import Mark, add_mark
from hemjax.data.result import Status
from hemjax.data.solution import Basis, Solution
from hemjax.solvers.knobs import MAJOR, MEDIUM, Candidate, Space, knob
from hemjax.solvers.solver import InfeasibleOrUnbounded, NoVerdict, Request, Solver

_Code = highspy.HighsModelStatus
_STATUSES: dict[object, Status] = {
    _Code.kOptimal: "optimal",
    _Code.kInfeasible: "infeasible",
    _Code.kUnbounded: "unbounded",
    _Code.kTimeLimit: "time_limit",
}
_STATES = [highspy.HighsBasisStatus(state) for state in range(4)]  # numbered as ours are
_UNSAFE = "simplex_dualize_strategy"  # HiGHS can corrupt its memory under it. Stored policies may still hold it.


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
    options = {"threads": 1, "random_seed": request.seed, "mip_rel_gap": 0.0, "time_limit": limit, **request.parameters}
    options.pop(_UNSAFE, None)
    for name, value in options.items():
        accepted = highs.setOptionValue(name, value) != highspy.HighsStatus.kError
        require(accepted, f"this HiGHS does not accept the policy's setting {name} = {value}")
    marks = None if problem.is_lp else _log_progress(highs)
    with _own_threads():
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
    solution = replace(solution, progress=None if marks is None else tuple(marks))
    if code == _Code.kUnbounded or info.primal_solution_status != int(highspy.SolutionStatus.kSolutionStatusFeasible):
        return solution
    found = highs.getSolution()
    solution = replace(solution, values=np.array(found.col_value))
    if not problem.is_lp:
        return replace(solution, bound=info.mip_dual_bound if math.isfinite(info.mip_dual_bound) else None)
    if code != _Code.kOptimal:
        return solution
    return replace(solution, duals=np.array(found.row_dual), basis=_basis(highs) if request.basis else None)


def _log_progress(highs: highspy.Highs) -> list[Mark]:
    """The list fills during the solve."""
    marks: list[Mark] = []

    def log(event: Any) -> None:
        state = event.data_out
        if math.isfinite(state.mip_primal_bound):
            bound = state.mip_dual_bound if math.isfinite(state.mip_dual_bound) else None
            add_mark(marks, Mark(state.running_time, state.mip_primal_bound, bound))

    highs.cbMipImprovingSolution.subscribe(log)
    highs.cbMipInterrupt.subscribe(log)  # HiGHS has no event for a new bound, but asks often whether to stop.
    return marks


@contextmanager
def _own_threads() -> Iterator[None]:
    """HiGHS keeps its first run's thread pool, and fails a run that asks for another size, ours or the user's."""
    highspy.Highs.resetGlobalScheduler(True)
    try:
        yield
    finally:
        highspy.Highs.resetGlobalScheduler(True)


def _as_highs_basis(start: Basis) -> highspy.HighsBasis:
    """HiGHS repairs a basis that is marked as alien, should it be singular or of the wrong size."""
    basis = highspy.HighsBasis()
    basis.col_status, basis.row_status = ([_STATES[state] for state in states.tolist()] for states in start)
    basis.alien = True
    return basis


def _basis(highs: highspy.Highs) -> Basis:
    basis = highs.getBasis()
    return Basis(*(np.fromiter(map(int, states), np.int8) for states in (basis.col_status, basis.row_status)))


def _is_simplex(candidate: Candidate) -> bool:
    return "solver" not in candidate


def _is_primal(candidate: Candidate) -> bool:
    return _is_simplex(candidate) and "simplex_strategy" in candidate


def _is_dual(candidate: Candidate) -> bool:
    return _is_simplex(candidate) and not _is_primal(candidate)


_KNOBS = {
    **knob("presolve", MAJOR, "off"),
    **knob("solver", MAJOR, "ipx"),  # Crossover stays on, so the answer is a vertex with its basis.
    **knob("simplex_strategy", MAJOR, 4, when=_is_simplex),  # primal
    **knob("simplex_dual_edge_weight_strategy", MAJOR, 0, 1, when=_is_dual),  # Dantzig, Devex
    **knob("simplex_scale_strategy", MAJOR, 0, 4, when=_is_simplex),
    **knob("dual_simplex_cost_perturbation_multiplier", MEDIUM, 0.0, 10.0, when=_is_dual),
    **knob("simplex_price_strategy", MEDIUM, 1, when=_is_simplex),
    # With steepest edge, HiGHS prints whatever its log level.
    **knob("simplex_primal_edge_weight_strategy", MEDIUM, 0, when=_is_primal),
    **knob("ipx_dualize_strategy", MEDIUM, 0, 1, when=lambda candidate: not _is_simplex(candidate)),
}
_STARTS = {
    "no presolve": {"presolve": "off"},
    "interior point": {"solver": "ipx"},
    "primal": {"simplex_strategy": "4"},
    "primal without presolve": {"simplex_strategy": "4", "presolve": "off"},
}
_TOLERANCES = ("primal_feasibility_tolerance", "dual_feasibility_tolerance", "mip_feasibility_tolerance")
SOLVER = Solver(
    solve,
    "highspy",
    lp_space=Space(_KNOBS, _STARTS),
    careful={"presolve": "off", **dict.fromkeys(_TOLERANCES, 1e-9)},
    is_allowed=lambda name: name == _UNSAFE,
)
