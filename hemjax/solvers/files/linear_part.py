"""A SCIP model's columns and linear rows as arrays. They need no SciPy, whose import would slow every solve's start."""

from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from pyscipopt import Model
from pyscipopt.scip import Variable

from hemjax.data.solution import TOLERANCE, VIOLATED, is_feasible
from hemjax.solvers.files.wrappers import collector_paused

if TYPE_CHECKING:
    from hemjax.data.problem import Problem

_CONSTRUCTS = {"nonlinear": "quadratic", "bounddisjunction": "semi-continuous"}


def columns_of(model: Model) -> list[Variable]:
    """In the file's order. SCIP itself groups them by type."""
    return sorted(model.getVars(), key=Variable.getIndex)


@collector_paused()
def special_constructs(model: Model) -> str:
    """The kinds of constraint besides linear rows, as a phrase."""
    kinds = {row.getConshdlrName() for row in model.getConss()} - {"linear"}
    return " and ".join(sorted({_CONSTRUCTS.get(kind, kind) for kind in kinds}))


def with_infinities(model: Model, values: list[float]) -> np.ndarray:
    array = np.array(values, dtype=float)
    return np.where(np.abs(array) >= model.infinity(), np.copysign(np.inf, array), array)


@dataclass(frozen=True)
class LinearPart:
    """A `Problem`'s fields, with the matrix as the three arrays of its compressed rows."""

    cost: np.ndarray
    matrix: tuple[np.ndarray, np.ndarray, np.ndarray]  # coefficients, their columns, and where each row starts
    row_lower: np.ndarray
    row_upper: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    is_integer: np.ndarray
    maximize: bool
    offset: float
    column_names: list[str]
    row_names: list[str]

    def as_problem(self) -> Problem:
        from scipy import sparse

        from hemjax.data.problem import Problem

        matrix = sparse.csr_array(self.matrix, shape=(len(self.row_lower), len(self.cost)), copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return Problem(**vars(self) | {"matrix": matrix})

    def admits(self, values: np.ndarray, tolerance: float = TOLERANCE) -> bool:
        coefficients, columns, starts = self.matrix
        rows, terms = np.repeat(np.arange(len(starts) - 1), np.diff(starts)), coefficients * values[columns]
        activities, sizes = (np.bincount(rows, addends, len(starts) - 1) for addends in (terms, np.abs(terms)))
        return is_feasible(self, values, activities, sizes, tolerance)

    def find_fault(self, values: np.ndarray, objective: float, tolerance: float) -> str | None:
        if not self.admits(values, tolerance):
            return VIOLATED
        costs = np.append(self.cost * values, self.offset)
        is_true = abs(costs.sum() - objective) <= tolerance * max(1, np.abs(costs).sum())
        return None if is_true else "its objective is not that of its solution"


@collector_paused()
def linear_part(model: Model) -> LinearPart:
    columns, rows = columns_of(model), [row for row in model.getConss(transformed=False) if row.isLinear()]
    indices = np.fromiter(map(Variable.getIndex, chain.from_iterable(map(model.getConsVars, rows))), np.int32)
    return LinearPart(
        cost=np.array([column.getObj() for column in columns]),
        matrix=(
            np.fromiter(chain.from_iterable(map(model.getConsVals, rows)), float),
            np.searchsorted([column.getIndex() for column in columns], indices).astype(np.int32),
            np.cumsum([0, *map(model.getConsNVars, rows)], dtype=np.int32),
        ),
        row_lower=with_infinities(model, [model.getLhs(row) for row in rows]),
        row_upper=with_infinities(model, [model.getRhs(row) for row in rows]),
        lower=with_infinities(model, [column.getLbOriginal() for column in columns]),
        upper=with_infinities(model, [column.getUbOriginal() for column in columns]),
        is_integer=np.array([column.vtype() != "CONTINUOUS" for column in columns]),
        maximize=model.getObjectiveSense() == "maximize",
        offset=model.getObjoffset(),
        column_names=[column.name for column in columns],
        row_names=[row.name for row in rows],
    )
