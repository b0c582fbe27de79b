"""HiGHS, for LPs and MILPs."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import highspy
import numpy as np
from scipy import sparse

from hemjax.data.errors import InputError, require
from hemjax.data.problem import Problem
from hemjax.data.progress import Mark, add_mark
from hemjax.data.result import Status
from hemjax.data.solution import Basis, Solution
from hemjax.solvers.knobs import MAJOR, MEDIUM, MINOR, Candidate, Parameters, Space, Value, knob
from hemjax.solvers.solver import Exchange, InfeasibleOrUnbounded, NoVerdict, Request, Solver

_Code = highspy.HighsModelStatus
_STATUSES: dict[object, Status] = {
    _Code.kOptimal: "optimal",
    _Code.kInfeasible: "infeasible",
    _Code.kUnbounded: "unbounded",
    _Code.kTimeLimit: "time_limit",
    _Code.kInterrupt: "stopped",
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
    require(status != highspy.HighsStatus.kError, "HiGHS refuses the model's numbers")
    return highs


def problem_in(highs: highspy.Highs) -> Problem:
    model, kinds = highs.getLp(), highspy.HighsVarType
    types, stored, shape = model.integrality_, model.a_matrix_, (model.num_row_, model.num_col_)
    is_linear = not highs.getHessianNumNz() and not {kinds.kSemiContinuous, kinds.kSemiInteger}.intersection(types)
    require(is_linear, "the model is quadratic or has semi-continuous variables; write it to a file, for SCIP")
    compressed = sparse.csc_array if stored.format_ == highspy.MatrixFormat.kColwise else sparse.csr_array
    names = model.col_names_
    return Problem(
        np.array(model.col_cost_),
        sparse.csr_array(compressed((stored.value_, stored.index_, stored.start_), shape, float)),
        row_lower=np.array(model.row_lower_),
        row_upper=np.array(model.row_upper_),
        lower=np.array(model.col_lower_),
        upper=np.array(model.col_upper_),
        is_integer=np.array([kind != kinds.kContinuous for kind in types] or [False] * shape[1]),
        maximize=model.sense_ == highspy.ObjSense.kMaximize,
        offset=model.offset_,
        column_names=names if len(set(names) - {""}) == shape[1] else None,
    )


def solve(problem: Problem, request: Request) -> Solution:
    try:
        highs = load_highs(problem)
    except InputError as error:
        raise NoVerdict(error) from None
    for name, value in _options(request).items():
        accepted = highs.setOptionValue(name, value) != highspy.HighsStatus.kError
        require(accepted, f"this HiGHS does not accept the policy's setting {name} = {value}")
    marks = None if problem.is_lp else _log_progress(highs)
    if request.exchange is not None:
        _join(highs, request.exchange)
    with _own_threads():
        started = time.process_time()
        if request.start is not None:
            highs.setBasis(_as_highs_basis(request.start))
        if (first := request.first_solution) is not None:
            known = np.flatnonzero(~np.isnan(first))
            highs.setSolution(len(known), known.astype(np.int32), first[known])
        highs.run()
        seconds, code, info = time.process_time() - started, highs.getModelStatus(), highs.getInfo()
    if code == _Code.kUnboundedOrInfeasible:
        raise InfeasibleOrUnbounded(seconds)
    if code not in _STATUSES:
        raise NoVerdict(highs.modelStatusToString(code))
    counts = info.simplex_iteration_count, info.ipm_iteration_count, info.crossover_iteration_count
    solution = Solution(_STATUSES[code], seconds, sum(max(count, 0) for count in counts), max(info.mip_node_count, 0))
    if marks is not None:
        has_bound = code not in (_Code.kInfeasible, _Code.kUnbounded) and math.isfinite(info.mip_dual_bound)
        has_run = code == _Code.kOptimal or info.mip_node_count >= 0  # Until then, the bound reads 0.
        solution = replace(
            solution, progress=tuple(marks), bound=info.mip_dual_bound if has_bound and has_run else None
        )
    if code == _Code.kUnbounded or info.primal_solution_status != int(highspy.SolutionStatus.kSolutionStatusFeasible):
        return solution
    found = highs.getSolution()
    solution = replace(solution, values=np.array(found.col_value))
    if code != _Code.kOptimal or not problem.is_lp:
        return solution
    return replace(solution, duals=np.array(found.row_dual), basis=_basis(highs) if request.basis else None)


def _options(request: Request) -> Parameters:
    options: dict[str, Value] = {
        "threads": request.threads,
        "random_seed": request.seed,
        "mip_rel_gap": float(request.gap),  # HiGHS's default is not 0.
        "time_limit": math.inf if request.time_limit is None else float(request.time_limit),
    }
    if request.threads > 1:
        options["parallel"] = "on"
    if request.log:
        options |= {"output_flag": True, "log_to_console": request.log is True}
        options |= {} if request.log is True else {"log_file": str(request.log)}
    return options | {name: value for name, value in request.parameters.items() if name != _UNSAFE}


def _join(highs: highspy.Highs, exchange: Exchange) -> None:
    def take(event: Any) -> None:
        if (values := exchange.fetch()) is not None:
            event.data_in.setSolution(values)

    highs.cbMipImprovingSolution.subscribe(lambda event: exchange.publish(np.array(event.data_out.mip_solution)))
    highs.cbMipUserSolution.subscribe(take)
    highs.cbMipInterrupt.subscribe(lambda event: event.interrupt(exchange.is_over))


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
    return Basis(*(np.frombuffer(bytearray(states), np.int8) for states in (basis.col_status, basis.row_status)))


def _is_simplex(candidate: Candidate) -> bool:
    return "solver" not in candidate


def _is_primal(candidate: Candidate) -> bool:
    return _is_simplex(candidate) and "simplex_strategy" in candidate


def _is_dual(candidate: Candidate) -> bool:
    return _is_simplex(candidate) and not _is_primal(candidate)


_LP_KNOBS = {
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
_LP_STARTS = {
    "no presolve": {"presolve": "off"},
    "interior point": {"solver": "ipx"},
    "primal": {"simplex_strategy": "4"},
    "primal without presolve": {"simplex_strategy": "4", "presolve": "off"},
}
_SUBMIPS = ("mip_heuristic_run_rins", "mip_heuristic_run_rens", "mip_heuristic_run_root_reduced_cost")
_JUMP, _CENTRE = "mip_heuristic_run_feasibility_jump", "mip_find_analytic_centre"
_NODE_CUTS, _RELIABILITY, _POOL = "mip_allow_cut_separation_at_nodes", "mip_pscost_minreliable", "mip_pool_soft_limit"
_MILP_KNOBS = {
    **knob("presolve", MAJOR, "off"),
    **knob("presolve_mode", MEDIUM, 1, 2, when=lambda candidate: "presolve" not in candidate),  # one sweep, light
    **knob("mip_allow_restart", MAJOR, False),
    **knob("mip_root_presolve_only", MEDIUM, True),
    **knob("mip_detect_symmetry", MINOR, False),
    **knob("mip_lifting_for_probing", MINOR, 0, 1),
    **{name: one for submip in _SUBMIPS for name, one in knob(submip, MAJOR, False).items()},
    **knob(_JUMP, MEDIUM, False),
    **knob(_CENTRE, MEDIUM, False),
    **knob("mip_heuristic_run_zi_round", MEDIUM, True),
    **knob("mip_heuristic_run_shifting", MEDIUM, True),
    **knob("mip_heuristic_effort", MEDIUM, 0.0, 0.01, 0.3),
    **knob(_RELIABILITY, MAJOR, 0, 1, 3),
    **knob(_NODE_CUTS, MAJOR, False),
    **knob(_POOL, MAJOR, 1, 100),
    **knob("mip_pool_age_limit", MEDIUM, 0, 5),
    **knob("mip_lp_age_limit", MEDIUM, 0, 3, 30),
}
_NO_SUBMIPS = dict.fromkeys((*_SUBMIPS, _JUMP), "False")
_QUICK_TREE = {"mip_allow_restart": "False", _NODE_CUTS: "False", _RELIABILITY: "1"}
_MILP_STARTS = {
    "no strong branching": _NO_SUBMIPS | _QUICK_TREE | {_RELIABILITY: "0"},
    "lean": _NO_SUBMIPS | _QUICK_TREE | {_CENTRE: "False"},
    "quick tree": _QUICK_TREE | {_JUMP: "False"},
    "no sub-MIPs": _NO_SUBMIPS,
    "bare": _NO_SUBMIPS | _QUICK_TREE | {_CENTRE: "False", _POOL: "1", "presolve": "off"},
    "roundings": {"mip_heuristic_run_zi_round": "True", "mip_heuristic_run_shifting": "True", _JUMP: "False"},
}
_TOLERANCES = ("primal_feasibility_tolerance", "dual_feasibility_tolerance", "mip_feasibility_tolerance")
SOLVER = Solver(
    solve,
    "highspy",
    lp_space=Space(_LP_KNOBS, _LP_STARTS),
    milp_space=Space(_MILP_KNOBS, _MILP_STARTS),
    careful={"presolve": "off", **dict.fromkeys(_TOLERANCES, 1e-9)},
    warm={"simplex_dual_edge_weight_strategy": 1},  # Steepest edge would first solve a system for each row.
    impatient={"allow_unbounded_or_infeasible": True},  # Otherwise it solves again without presolve, to tell which.
    is_allowed=lambda name: name == _UNSAFE,
)
