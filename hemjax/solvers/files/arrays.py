"""A model that SCIP has read, as arrays."""

from functools import partial
from itertools import chain

import numpy as np
from pyscipopt import Model
from pyscipopt.scip import Row, Variable
from scipy import sparse

from hemjax.data.errors import require
from hemjax.data.problem import Problem
from hemjax.data.solution import BASIC, BASIS_STATES, FREE, Basis
from hemjax.solvers.files.wrappers import collector_paused
from hemjax.solvers.scip.traits import special_constructs


@collector_paused()
def as_problem(model: Model, user: str) -> Problem:
    """Columns and rows in the file's order. `user` names who needs the arrays, should the model not fit them."""
    columns, rows = sorted(model.getVars(), key=lambda column: column.getIndex()), model.getConss()
    others = special_constructs(model)
    require(not others, f"{user} cannot take its {others} constraints; only SCIP itself can")
    indices = np.fromiter(map(Variable.getIndex, chain.from_iterable(map(model.getConsVars, rows))), np.int32)
    indices = np.searchsorted([column.getIndex() for column in columns], indices).astype(np.int32)
    values = np.fromiter(chain.from_iterable(map(model.getConsVals, rows)), float)
    starts = np.cumsum([0, *map(model.getConsNVars, rows)], dtype=np.int32)
    matrix = sparse.csr_array((values, indices, starts), shape=(len(rows), len(columns)))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    bounds = partial(_bounds, model)
    return Problem(
        cost=np.array([column.getObj() for column in columns]),
        matrix=matrix,
        row_lower=bounds([model.getLhs(row) for row in rows]),
        row_upper=bounds([model.getRhs(row) for row in rows]),
        lower=bounds([column.getLbOriginal() for column in columns]),
        upper=bounds([column.getUbOriginal() for column in columns]),
        is_integer=np.array([column.vtype() != "CONTINUOUS" for column in columns]),
        maximize=model.getObjectiveSense() == "maximize",
        offset=model.getObjoffset(),
        column_names=[column.name for column in columns],
        row_names=[row.name for row in rows],
    )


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
        row_lower=_bounds(model, [row.getLhs() for row in rows]) - constants,
        row_upper=_bounds(model, [row.getRhs() for row in rows]) - constants,
        lower=_bounds(model, [column.getLb() for column in columns]),
        upper=_bounds(model, [column.getUb() for column in columns]),
        is_integer=np.zeros(len(columns), bool),
    )
    numbers = {name: number for number, name in enumerate(BASIS_STATES)} | {"zero": FREE}
    column_states, row_states = ([numbers[one.getBasisStatus()] for one in side] for side in (columns, own_rows))
    return problem, Basis(np.array(column_states), np.array(row_states + [BASIC] * len(cuts)))


def _bounds(model: Model, values: list[float]) -> np.ndarray:
    array = np.array(values, dtype=float)
    return np.where(np.abs(array) >= model.infinity(), np.copysign(np.inf, array), array)
