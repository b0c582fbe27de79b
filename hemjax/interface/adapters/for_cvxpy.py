"""CVXPY, as one of its conic solvers that takes linear cones only."""

from dataclasses import replace
from typing import Any

import cvxpy
import numpy as np
from cvxpy import settings
from cvxpy.error import DCPError, SolverError
from cvxpy.reductions.solution import Solution, failure_solution
from cvxpy.reductions.solvers import utilities
from cvxpy.reductions.solvers.conic_solvers.conic_solver import ConicSolver
from scipy import sparse

from hemjax.data.errors import InputError
from hemjax.data.problem import Problem
from hemjax.data.result import Result
from hemjax.interface.adapters.terms import Answer, Terms

_ALIASES = {"mip_rel_gap": "gap", "log_file": "log"}
_KEY = "hemjax problem"  # in the data that CVXPY passes on
_STATUSES = {
    "optimal": settings.OPTIMAL,
    "infeasible": settings.INFEASIBLE,
    "unbounded": settings.UNBOUNDED,
    "time_limit": settings.USER_LIMIT,
}


def problem_of(model: cvxpy.Problem) -> Problem:
    try:
        return model.get_problem_data(CvxpySolver(Terms(None)))[0][_KEY]
    except (DCPError, SolverError) as error:
        raise InputError(f"the model is not linear. CVXPY says: {str(error).splitlines()[0]}") from None


class CvxpySolver(ConicSolver):
    """`problem.solver_stats.extra_stats` is hemjax's own record of a solve. It is that of a minimisation."""

    MIP_CAPABLE = BOUNDED_VARIABLES = True
    MI_SUPPORTED_CONSTRAINTS = ConicSolver.SUPPORTED_CONSTRAINTS

    def __init__(self, terms: Terms, **options: Any) -> None:
        self._terms = terms.with_options(options, _ALIASES)
        self.result: Result | None = None

    def name(self) -> str:
        return "HEMJAX"

    def import_solver(self) -> None:
        pass

    def cite(self, data: dict) -> str:
        return ""

    def apply(self, problem: Any) -> tuple[dict, dict]:
        data, inverse = super().apply(problem)
        sides, columns = data[settings.B], len(data[settings.C])
        lower, upper = (
            np.full(columns, default) if data.get(key) is None else np.array(data[key], float)
            for key, default in ((settings.LOWER_BOUNDS, -np.inf), (settings.UPPER_BOUNDS, np.inf))
        )
        binaries, others = ([int(place[0]) for place in own] for own in (problem.x.boolean_idx, problem.x.integer_idx))
        lower[binaries], upper[binaries] = lower[binaries].clip(min=0), upper[binaries].clip(max=1)
        linear = Problem(
            cost=data[settings.C],
            matrix=sparse.csr_array(data[settings.A]),
            row_lower=np.where(np.arange(len(sides)) < data[settings.DIMS].zero, sides, -np.inf),
            row_upper=sides,
            lower=lower,
            upper=upper,
            is_integer=np.isin(np.arange(columns), binaries + others),
            offset=float(inverse[settings.OFFSET]),
        )
        data[_KEY] = linear if linear.is_lp else _with_rows_as_bounds(linear.checked())
        return data, inverse

    def solve_via_data(
        self, data: dict, warm_start: bool, verbose: bool, solver_opts: dict, solver_cache: dict | None = None
    ) -> Answer:
        """A warm start is the values that the user has given to the variables, or else the last solution."""
        cache, terms = {} if solver_cache is None else solver_cache, self._terms
        terms = terms.with_options({"log": verbose or None} | solver_opts, _ALIASES)
        start = _values(data[settings.PARAM_PROB]) or cache.get(self.name()) if warm_start else None
        answer = terms.solve(data[_KEY], start)
        cache[self.name()] = None if answer.values is None else dict(enumerate(answer.values.tolist()))
        self.result = answer.result
        return answer

    def invert(self, answer: Answer, inverse: dict) -> Solution:
        result = answer.result
        status = _STATUSES[result.status]
        facts = {
            settings.SOLVE_TIME: result.wall_seconds,
            settings.NUM_ITERS: result.iterations,
            settings.EXTRA_STATS: result,
        }
        if answer.values is None:
            if status == settings.USER_LIMIT:
                raise SolverError("hemjax found no solution within the time limit")
            return failure_solution(status, facts)
        constraints, duals = inverse[self.EQ_CONSTR] + inverse[self.NEQ_CONSTR], None
        if result.duals is not None:
            duals = utilities.get_dual_values(-result.duals, utilities.extract_dual_value, constraints)
        return Solution(status, result.objective, {inverse[self.VAR_ID]: answer.values}, duals, facts)


def _values(program: Any) -> dict[int, float]:
    """By column, for the variables that have a value."""
    return {
        program.var_id_to_col[variable.id] + place: value
        for variable in program.variables
        if variable.value is not None
        for place, value in enumerate(np.ravel(variable.value, order="F").tolist())
    }


def _with_rows_as_bounds(problem: Problem) -> Problem:
    """CVXPY makes a row of each `x >= 0`. A file of the same model has a bound, and a policy goes by the rows."""
    matrix, is_single = problem.matrix, np.diff(problem.matrix.indptr) == 1
    columns, entries = (own[matrix.indptr[:-1][is_single]] for own in (matrix.indices, matrix.data))
    ends = np.sort([problem.row_lower[is_single] / entries, problem.row_upper[is_single] / entries], axis=0)
    lower, upper = problem.lower.copy(), problem.upper.copy()
    np.maximum.at(lower, columns, ends[0])
    np.minimum.at(upper, columns, ends[1])
    if (lower > upper).any():  # The solver's tolerances decide.
        return problem
    sides = {"row_lower": problem.row_lower[~is_single], "row_upper": problem.row_upper[~is_single]}
    return replace(problem, matrix=matrix[~is_single], lower=lower, upper=upper, **sides)  # type: ignore[arg-type]
