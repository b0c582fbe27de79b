"""The LP of a node that SCIP is solving, as arrays."""

import numpy as np
from pyscipopt import Model
from pyscipopt.scip import Row
from scipy import sparse

from hemjax.data.problem import Problem
from hemjax.data.solution import BASIC, BASIS_STATES, FREE, Basis
from hemjax.solvers.files.linear_part import with_infinities


def current_lp(model: Model, cuts: list[Row]) -> tuple[Problem, Basis]:
    """The LP of the node being solved with `cuts` as its last rows, and the basis that SCIP has without them."""
    columns, own_rows = model.getLPColsData(), model.getLPRowsData()
    rows = [*own_rows, *cuts]
    indices = np.fromiter((column.getLPPos() for row in rows for column in row.getCols()), np.int32)
    values = np.fromiter((value for row in rows for value in row.getVals()), float)
    starts = np.cumsum([0, *(row.getNNonz() for row in rows)], dtype=np.int32)
    constants = np.array([row.getConstant() for row in rows])
    # A column that is outside the LP has the position -1, and stands at 0.
    matrix = sparse.csr_array((values * (indices >= 0), indices.clip(0), starts), shape=(len(rows), len(columns)))
    matrix.sum_duplicates()
    problem = Problem(
        cost=np.array([column.getObjCoeff() for column in columns]),
        matrix=matrix,
        row_lower=with_infinities(model, [row.getLhs() for row in rows]) - constants,
        row_upper=with_infinities(model, [row.getRhs() for row in rows]) - constants,
        lower=with_infinities(model, [column.getLb() for column in columns]),
        upper=with_infinities(model, [column.getUb() for column in columns]),
        is_integer=np.zeros(len(columns), bool),
    )
    numbers = {name: number for number, name in enumerate(BASIS_STATES)} | {"zero": FREE}
    column_states, row_states = ([numbers[one.getBasisStatus()] for one in side] for side in (columns, own_rows))
    return problem, Basis(np.array(column_states), np.array(row_states + [BASIC] * len(cuts)))
