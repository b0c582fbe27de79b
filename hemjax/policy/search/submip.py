"""A sub-MIP: a copy of the model in which most integer variables are fixed, or are kept near given values."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pyscipopt import Model
from scipy import sparse

from hemjax.data.problem import Problem
from hemjax.solvers.scip.bulk import Columns, build

_TOLERANCE = 1e-7
_PROPAGATION_ROUNDS = 4


class SubMip(NamedTuple):
    columns: Columns  # of a new model, which the caller frees
    whole: Callable[[np.ndarray], np.ndarray]  # makes a solution of the original model from one of this


def reduced(problem: Problem, fixings: np.ndarray) -> SubMip:
    """`fixings` [columns] is NaN for a free variable."""
    rest, free, values = remainder(problem, fixings)

    def whole(solution: np.ndarray) -> np.ndarray:
        filled = values.copy()
        filled[free] = solution
        return filled

    return SubMip(build(rest), whole)


def remainder(problem: Problem, fixings: np.ndarray) -> tuple[Problem, np.ndarray, np.ndarray]:
    """The problem in the variables that are still free, their indices, and the values [columns] of the others.

    Fixing a switch often fixes the flows behind it, which would cost far more to copy than to leave out here.
    """
    rest, free, values = problem, np.arange(len(fixings)), np.zeros(len(fixings))
    for _ in range(_PROPAGATION_ROUNDS):
        is_free = np.isnan(fixings)
        values[free] = np.nan_to_num(fixings)
        rest, free = _without_fixed(rest, is_free, values[free]), free[is_free]
        fixings = np.where(rest.lower == rest.upper, rest.lower, np.nan)
        if np.isnan(fixings).all():
            break
    return rest, free, values


def _without_fixed(problem: Problem, is_free: np.ndarray, values: np.ndarray) -> Problem:
    """A row with one variable left tightens its bounds. Rows that the bounds satisfy are dropped."""
    matrix, taken = problem.matrix[:, is_free], problem.matrix @ values
    lower, upper, is_integer = problem.lower[is_free], problem.upper[is_free], problem.is_integer[is_free]
    row_lower, row_upper = problem.row_lower - taken, problem.row_upper - taken
    single = np.flatnonzero(np.diff(matrix.indptr) == 1)
    columns, entries = matrix.indices[matrix.indptr[single]], matrix.data[matrix.indptr[single]]
    ends = np.sort([row_lower[single] / entries, row_upper[single] / entries], axis=0)
    ends = np.where(is_integer[columns], [np.ceil(ends[0] - _TOLERANCE), np.floor(ends[1] + _TOLERANCE)], ends)
    # Bounds never cross: a row that would make them stays, for SCIP to judge by its own tolerances.
    np.fmax.at(lower, columns, np.minimum(ends[0], upper[columns]))
    np.fmin.at(upper, columns, np.maximum(ends[1], lower[columns]))
    rising, falling = matrix.maximum(0), matrix.minimum(0)
    least, most = rising @ lower + falling @ upper, rising @ upper + falling @ lower
    rows = (least < row_lower - _TOLERANCE) | (most > row_upper + _TOLERANCE)
    cost, offset = problem.cost[is_free], problem.offset + problem.cost @ values
    sides = row_lower[rows], row_upper[rows]
    return Problem(cost, matrix[rows], *sides, lower, upper, is_integer, problem.maximize, offset)


def trust_region(problem: Problem, fixings: np.ndarray, radius: int) -> SubMip:
    """Of the variables that would be fixed at a bound, up to `radius` may leave it (Han et al., 2023)."""
    signs = (fixings == problem.lower) * 1.0 - (fixings == problem.upper)
    nearby = replace(
        problem,
        matrix=sparse.vstack([problem.matrix, sparse.csr_array(signs[None])], format="csr"),
        row_lower=np.append(problem.row_lower, -np.inf),
        row_upper=np.append(problem.row_upper, signs @ np.nan_to_num(fixings) + radius),
    )
    return SubMip(build(nearby), lambda solution: solution)


def whole_copy(original: Columns, fixings: np.ndarray) -> SubMip:
    """For a model with more than linear rows, which only SCIP can copy."""
    model = Model(sourceModel=original.model, origcopy=True, enablepricing=False)
    model.resetParams()
    twins = {variable.name: variable for variable in model.getVars()}
    variables = [twins[name] for name in original.names()]
    for index in np.flatnonzero(~np.isnan(fixings)).tolist():
        model.fixVar(variables[index], fixings[index])
    return SubMip(Columns(model, np.array([variable.ptr() for variable in variables], np.uint64)), lambda own: own)
