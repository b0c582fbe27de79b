"""Another way to write the same problem, and the way back from its solution."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from hemjax.data.solution import BASIC, LOWER, Basis, Solution

if TYPE_CHECKING:
    from hemjax.data.problem import Problem


@dataclass(frozen=True)
class Layout:
    """The columns and the rows in their new order, as positions in the original. None keeps the order."""

    columns: np.ndarray | None = None
    rows: np.ndarray | None = None
    start: Basis | None = None  # where the simplex starts, in the original order

    def checked(self, problem: Problem) -> Layout:
        for name, order, size in zip(("rows", "columns"), (self.rows, self.columns), problem.matrix.shape, strict=True):
            if order is not None and not _is_permutation(np.asarray(order), size):
                raise ValueError(f"a layout must name each of the {size} {name} once")
        if self.start is not None and (len(self.start.rows), len(self.start.columns)) != problem.matrix.shape:
            raise ValueError("a layout's start must give a state for each column and each row")
        return self

    def ordered_start(self) -> Basis | None:
        start = self.start
        return start and Basis(_take(start.columns, self.columns), _take(start.rows, self.rows))


Arranger = Callable[["Problem", np.random.Generator], Layout]
"""A hand-written rule, a network and the replay of a stored decision all have this form."""


def shuffled(problem: Problem, rng: np.random.Generator, *, sides: Sequence[int] = (0, 1), blocks: int = 0) -> Layout:
    """A random order of the columns (side 0) and the rows (side 1), or of that many contiguous `blocks` of them."""

    def order(size: int) -> np.ndarray:
        places = rng.permutation(blocks)[np.arange(size) * blocks // max(size, 1)] if blocks else rng.permutation(size)
        return np.argsort(places, kind="stable")

    rows, columns = problem.matrix.shape
    return Layout(order(columns) if 0 in sides else None, order(rows) if 1 in sides else None)


def with_own_seed(rule: Callable[..., Any], seed: int, subject: object, rng: np.random.Generator) -> Any:
    """Draw an arranger's or a cut rule's choice from `seed`, so that it can vary while the solver's seed stays."""
    return rule(subject, np.random.default_rng(seed))


def arrange(problem: Problem, layout: Layout) -> Problem:
    """The problem in the layout's order, without names. A column that is left out has to be fixed."""
    columns, rows, matrix = layout.columns, layout.rows, problem.matrix
    if columns is None and rows is None:
        return problem
    shift, offset = 0.0, problem.offset
    if columns is not None and len(columns) < matrix.shape[1]:
        fixed = _spread(np.zeros(len(columns)), columns, problem.lower)
        shift, offset = matrix @ fixed, offset + float(problem.cost @ fixed)
    matrix = matrix if rows is None else matrix[rows]
    if columns is not None and len(columns) < matrix.shape[1]:
        matrix = matrix[:, columns]
    elif columns is not None:  # Renumbering is several times faster than SciPy's indexing.
        positions = np.empty(len(columns), matrix.indices.dtype)
        positions[columns] = np.arange(len(columns))
        matrix = copy(matrix)
        matrix.indices, matrix.has_sorted_indices, matrix.has_canonical_format = positions[matrix.indices], False, False
    return replace(
        problem,
        matrix=matrix,
        offset=offset,
        column_names=None,
        row_names=None,
        cost=_take(problem.cost, columns),
        lower=_take(problem.lower, columns),
        upper=_take(problem.upper, columns),
        is_integer=_take(problem.is_integer, columns),
        row_lower=_take(problem.row_lower - shift, rows),
        row_upper=_take(problem.row_upper - shift, rows),
    )


def restore(problem: Problem, layout: Layout, solution: Solution) -> Solution:
    """The solution of the arranged problem, as one of the original."""
    values, duals, basis = solution.values, solution.duals, solution.basis
    return replace(
        solution,
        values=None if values is None else _spread(values, layout.columns, problem.lower),
        duals=None if duals is None else _spread(duals, layout.rows, np.zeros(len(problem.row_lower))),
        basis=basis and _restore_basis(problem, layout, basis),
    )


def live_part(problem: Problem) -> Layout:
    """The layout without fixed columns and without rows that the bounds alone satisfy."""
    matrix = problem.matrix
    free = problem.lower < problem.upper
    at_lower, at_upper = matrix.data * problem.lower[matrix.indices], matrix.data * problem.upper[matrix.indices]
    filled = np.flatnonzero(np.diff(matrix.indptr))
    least, most = np.zeros((2, matrix.shape[0]))
    least[filled] = np.add.reduceat(np.minimum(at_lower, at_upper), matrix.indptr[filled])
    most[filled] = np.add.reduceat(np.maximum(at_lower, at_upper), matrix.indptr[filled])
    binding = (least < problem.row_lower) | (most > problem.row_upper)
    if not (free.any() and binding.any()) or np.any(problem.lower > problem.upper):
        return Layout()
    return Layout(None if free.all() else np.flatnonzero(free), None if binding.all() else np.flatnonzero(binding))


def compose(problem: Problem, outer: Layout, inner: Layout) -> Layout:
    """One layout of `problem` that does what `outer` and then `inner` do."""
    columns, rows = (
        first if second is None else second if first is None else first[second]
        for first, second in ((outer.columns, inner.columns), (outer.rows, inner.rows))
    )
    return Layout(columns, rows, _restore_basis(problem, outer, inner.start) if inner.start else outer.start)


def completed(problem: Problem, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """The order of all columns and of all rows, with any that the layout leaves out at the end."""
    columns, rows = (
        np.arange(size) if order is None else np.append(order, np.setdiff1d(np.arange(size), order))
        for order, size in zip((layout.columns, layout.rows), problem.matrix.shape[::-1], strict=True)
    )
    return columns, rows


def _restore_basis(problem: Problem, layout: Layout, basis: Basis) -> Basis:
    rows, columns = problem.matrix.shape
    return Basis(
        _spread(basis.columns, layout.columns, np.full(columns, LOWER, np.int8)),
        _spread(basis.rows, layout.rows, np.full(rows, BASIC, np.int8)),
    )


def _take(array: np.ndarray, order: np.ndarray | None) -> np.ndarray:
    return array if order is None else array[order]


def _spread(array: np.ndarray, order: np.ndarray | None, background: np.ndarray) -> np.ndarray:
    if order is None:
        return array
    spread = background.copy()
    spread[order] = array
    return spread


def _is_permutation(order: np.ndarray, size: int) -> bool:
    if order.shape != (size,) or order.dtype.kind not in "iu":
        return False
    return size == 0 or (order.min() >= 0 and order.max() < size and bool(np.bincount(order, minlength=size).all()))
