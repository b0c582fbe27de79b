"""A model that SCIP has read, as arrays."""

import numpy as np
from pyscipopt import Model
from scipy import sparse

from hemjax.data.errors import require
from hemjax.data.problem import Problem

_CONSTRUCTS = {"nonlinear": "quadratic", "bounddisjunction": "semi-continuous"}


def as_problem(model: Model, user: str) -> Problem:
    """Columns and rows in the file's order. `user` names who needs the arrays, should the model not fit them."""
    columns, rows = sorted(model.getVars(), key=lambda column: column.getIndex()), model.getConss()
    others = sorted({_CONSTRUCTS.get(kind, kind) for kind in {row.getConshdlrName() for row in rows} - {"linear"}})
    require(not others, f"{user} cannot take its {' and '.join(others)} constraints; only SCIP itself can")
    indices = np.fromiter((column.getIndex() for row in rows for column in model.getConsVars(row)), np.int32)
    indices = np.searchsorted([column.getIndex() for column in columns], indices).astype(np.int32)
    values = np.fromiter((value for row in rows for value in model.getConsVals(row)), float)
    starts = np.cumsum([0, *map(model.getConsNVars, rows)], dtype=np.int32)
    matrix = sparse.csr_array((values, indices, starts), shape=(len(rows), len(columns)))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()

    def bounds(values: list[float]) -> np.ndarray:
        array = np.array(values, dtype=float)
        return np.where(np.abs(array) >= model.infinity(), np.copysign(np.inf, array), array)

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
