"""Building a problem from named blocks of columns and rows, with no loop over their entries."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from hemjax.data.problem import Problem


class Builder:
    """`columns` and `rows` return the new indices in the block's shape. All arguments broadcast against them."""

    def __init__(self) -> None:
        self._columns: list[list[np.ndarray]] = []
        self._rows: list[list[np.ndarray]] = []
        self._entries: list[list[np.ndarray]] = []
        self._column_names: list[str] = []
        self._row_names: list[str] = []

    def columns(
        self,
        name: str,
        shape: tuple[int, ...],
        *,
        cost: ArrayLike = 0,
        upper: ArrayLike = np.inf,
        lower: ArrayLike = 0,
        integer: bool = False,
    ) -> np.ndarray:
        self._columns.append([np.broadcast_to(values, shape).ravel() for values in (cost, lower, upper, integer)])
        return _extend(self._column_names, name, shape)

    def rows(
        self, name: str, shape: tuple[int, ...], *, lower: ArrayLike = -np.inf, upper: ArrayLike = np.inf
    ) -> np.ndarray:
        self._rows.append([np.broadcast_to(values, shape).ravel() for values in (lower, upper)])
        return _extend(self._row_names, name, shape)

    def add(self, rows: np.ndarray, columns: np.ndarray, values: ArrayLike = 1) -> None:
        self._entries.append([array.ravel() for array in np.broadcast_arrays(rows, columns, values)])

    def problem(self, *, maximize: bool = False) -> Problem:
        cost, lower, upper, integer = (np.concatenate(parts, dtype=float) for parts in zip(*self._columns, strict=True))
        row_lower, row_upper = (np.concatenate(parts, dtype=float) for parts in zip(*self._rows, strict=True))
        rows, columns, values = map(np.concatenate, zip(*self._entries, strict=True))
        positions = rows.astype(np.int32), columns.astype(np.int32)
        matrix = sparse.csr_array((values, positions), shape=(len(row_lower), len(cost)), dtype=float)
        matrix.eliminate_zeros()
        names = self._column_names, self._row_names
        return Problem(cost, matrix, row_lower, row_upper, lower, upper, integer > 0, maximize, 0.0, *names)


def _extend(names: list[str], name: str, shape: tuple[int, ...]) -> np.ndarray:
    start, block = len(names), [name]
    for size in shape:
        block = [f"{prefix}_{index}" for prefix in block for index in range(size)]
    names += block
    return np.arange(start, len(names)).reshape(shape)
