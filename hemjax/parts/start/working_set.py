"""Finding an optimal basis by solving only the part of an LP that a prediction leaves in doubt.

A node is a column, or a row's activity. One that is surely at a bound is fixed there, and one that is surely basic
loses its bounds. So columns and rows drop out, rows become equations, and the solver's presolve removes most of the
rest. Where the solution then shows the prediction to be wrong, the node gets its bounds back.
"""

import math
import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hemjax.data.errors import require, require_choices
from hemjax.data.layout import Layout, arrange, restore
from hemjax.data.problem import Problem
from hemjax.data.solution import BASIC, FREE, LOWER, UPPER, Basis, Solution
from hemjax.solvers.knobs import Parameters
from hemjax.solvers.solver import Backend, NoVerdict, Request, solver_of

INSIDE = 3  # After lower, basic and upper, a prediction has the chance of being basic and off its bounds.
_RETREATS = (1 / 4, 1 / 16, 1 / 64, 1 / 512)  # of the risk, each time that what is left has no optimum
_MOST_ROUNDS = 24
_LARGE_SHARE = 0.5  # of the non-zeros. A round on such a working set costs nearly as much as one on the whole LP.
_TOLERANCE = 1e-7


@dataclass(frozen=True)
class WorkingSet:
    risk: float = 0.03
    """A node is left in doubt if its prediction is wrong with a larger chance than this."""
    is_bold: bool = True
    """Also make rows equations and columns free. Otherwise columns and rows only drop out."""
    solver: Backend = "highs"
    method: str = ""
    """For the first round, one of the starting points in the solver's options. Default: stock."""
    patience: float = 1.0
    """The share of the safety net's deadline after which further rounds are given up."""

    def __post_init__(self) -> None:
        require_choices(self)
        require(0 <= self.risk < 0.5, "a working set's risk must be at least 0, and below 0.5")
        require(self.patience > 0, "a working set's patience must be above 0")


class Outcome(NamedTuple):
    basis: Basis | None  # None if the search failed, as a basis that is far off costs more than none
    iterations: int
    is_optimal: bool = False  # Otherwise the primal simplex method has to go on from it.


class _Face(NamedTuple):
    fixed: np.ndarray  # [nodes] bool
    freed: np.ndarray  # [nodes] bool
    at_upper: np.ndarray  # [nodes] bool: the bound that a node is likelier to be at


def find_basis(
    problem: Problem,
    log_chances: np.ndarray,
    terms: WorkingSet,
    seed: int = 0,
    time_limit: float = math.inf,
    patience: float = math.inf,
) -> Outcome:
    """`log_chances` is [nodes, 4]. Only the first round may go on past `patience` seconds, up to the time limit.

    Once a round has an optimum, the repairs also get as long again as it took: a hard LP is hard for stock too.
    """
    solver, chances, retreats = solver_of(terms.solver), np.exp(log_chances), list(_RETREATS)
    parameters: Parameters = {**method_of(terms.solver, terms.method), **solver.impatient}
    face, basis, iterations, started = _likely_face(problem, chances, terms), None, 0, time.process_time()
    for turn in range(_MOST_ROUNDS):
        if (left := min(time_limit, patience if turn else math.inf) - (time.process_time() - started)) <= 0:
            break
        request = Request(parameters, seed, left if left < math.inf else None, basis, basis=True)
        solution = _solve_on(problem, face, terms.solver, request)
        iterations += solution.iterations
        if solution.basis is None:
            if not retreats or solution.status == "time_limit":
                break
            safer = _likely_face(problem, chances, replace(terms, risk=terms.risk * retreats.pop(0)))
            face = face._replace(fixed=face.fixed & safer.fixed, freed=face.freed & safer.freed)
            continue
        if basis is None:
            patience = max(patience, 2 * (time.process_time() - started))
        basis, (wrongly_fixed, wrongly_freed) = solution.basis, _mistakes(problem, face, solution)
        # One kind at a time leaves the basis feasible for one of the simplex methods, which then needs no phase 1.
        if wrongly_freed.any():
            face, parameters = face._replace(freed=face.freed & ~wrongly_freed), solver.warm
        elif wrongly_fixed.any() and turn < _MOST_ROUNDS - 1 and not _is_large(problem, face):
            face, parameters = face._replace(fixed=face.fixed & ~wrongly_fixed), method_of(terms.solver, "primal")
        else:
            return Outcome(basis, iterations, not wrongly_fixed.any())
    return Outcome(None, iterations)


def method_of(backend: Backend, name: str) -> Parameters:
    """Those of a starting point in the solver's options. If it has none of that name, stock's."""
    space = solver_of(backend).lp_space
    return space.parameters(space.starts.get(name, {}))


def _is_large(problem: Problem, face: _Face) -> bool:
    matrix, columns = problem.matrix, len(problem.cost)
    stays = ~face.fixed[matrix.indices] & np.repeat(~face.freed[columns:], np.diff(matrix.indptr))
    return bool(stays.sum() > _LARGE_SHARE * matrix.nnz)


def _likely_face(problem: Problem, chances: np.ndarray, terms: WorkingSet) -> _Face:
    """A row that is tight but basic may still become an equation. A column like it is needed to prove the optimum."""
    lower, upper = problem.node_bounds
    is_column, at_upper = np.arange(len(lower)) < len(problem.cost), chances[:, UPPER] > chances[:, LOWER]
    at_other_bound = np.minimum(chances[:, LOWER], chances[:, UPPER])
    freed = (chances[:, LOWER] + chances[:, UPPER] < terms.risk) & (terms.is_bold | ~is_column) & (lower < upper)
    fixed = np.where(is_column, chances[:, BASIC], chances[:, INSIDE]) + at_other_bound < terms.risk
    fixed &= (terms.is_bold | is_column) & np.isfinite(np.where(at_upper, upper, lower)) & ~freed
    return _Face(fixed, freed, at_upper)


def _solve_on(problem: Problem, face: _Face, backend: Backend, request: Request) -> Solution:
    """In the whole problem's terms. It has a basis only if it is optimal."""
    columns, (lower, upper) = len(problem.cost), problem.node_bounds
    bound = np.where(face.at_upper, upper, lower)
    lower, upper = (
        np.where(face.fixed, bound, np.where(face.freed, none, own))
        for own, none in ((lower, -np.inf), (upper, np.inf))
    )
    narrowed = replace(
        problem, lower=lower[:columns], upper=upper[:columns], row_lower=lower[columns:], row_upper=upper[columns:]
    )
    layout = Layout(np.flatnonzero(~face.fixed[:columns]), np.flatnonzero(~face.freed[columns:]), request.start)
    rest = arrange(narrowed, layout)
    if not all(rest.matrix.shape):
        return Solution("lost", 0.0)
    try:
        solution = solver_of(backend).run(rest, replace(request, start=layout.ordered_start()))
    except NoVerdict:
        return Solution("lost", 0.0)
    if solution.status != "optimal" or solution.basis is None:
        return replace(solution, basis=None)
    solution = restore(narrowed, layout, solution)
    states = np.concatenate(solution.basis or ())
    is_moved = (states != BASIC) & (face.fixed | face.freed) & np.isfinite(bound)
    states[is_moved] = np.where(face.at_upper, UPPER, LOWER)[is_moved]
    states[(states != BASIC) & face.freed & ~is_moved] = FREE
    return replace(solution, basis=Basis(states[:columns], states[columns:]))


def _mistakes(problem: Problem, face: _Face, solution: Solution) -> tuple[np.ndarray, np.ndarray]:
    """The fixed nodes that would gain by leaving their bound, and the freed ones that are beyond theirs."""
    assert solution.values is not None and solution.duals is not None
    lower, upper = problem.node_bounds
    values, prices = problem.node_values(solution.values), problem.node_prices(solution.duals)
    gains = np.where(face.at_upper, prices, -prices) > _TOLERANCE
    return face.fixed & gains & (lower < upper), face.freed & (np.maximum(lower - values, values - upper) > _TOLERANCE)
