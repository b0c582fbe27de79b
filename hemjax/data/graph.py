"""An LP as a bipartite graph: a node per column and per row, and an edge per non-zero."""

from copy import copy
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from hemjax.data.problem import Problem

NODE_FEATURES = (
    "is_row",
    "has_lower",
    "has_upper",
    "is_fixed",  # a fixed column, or an equation
    "is_integer",
    "lower",  # a row's sides are taken at unit norm
    "upper",
    "cost",  # over the largest; of a row, its cosine with the objective
    "degree",
    "norm",
    "mean_entry",
    "position",  # in the file, from 0 to 1
    "neighbour_position",  # their mean
    "neighbour_degree",
    "noise",  # a fixed pseudo-random number, which tells symmetric nodes apart
)
_TINY = 1e-12


class Graph(NamedTuple):
    """The columns' nodes come first, then the rows'."""

    nodes: np.ndarray  # [columns + rows, features] float32, named by NODE_FEATURES
    entries: np.ndarray  # [non-zeros] float32, with each row at unit norm
    columns: np.ndarray  # [non-zeros] int32, each edge's column node
    rows: np.ndarray  # [non-zeros] int32, each edge's row node

    def without_edges(self) -> Graph:
        return Graph(self.nodes, self.entries[:0], self.columns[:0], self.rows[:0])


def graph_of(problem: Problem, *, edges: bool = True) -> Graph:
    matrix, (rows, columns) = problem.matrix, problem.matrix.shape
    flipped, squares, pattern = matrix.T, matrix.data**2, np.ones(matrix.nnz)
    degrees = np.bincount(matrix.indices, minlength=columns), np.diff(matrix.indptr)
    positions = np.arange(columns) / max(columns, 1), np.arange(rows) / max(rows, 1)
    cost = problem.minimised_cost / max(np.abs(problem.cost).max(), _TINY)
    norms = np.sqrt(_holding(matrix, squares) @ np.ones(columns)) + _TINY
    sums = matrix @ np.column_stack([np.ones(columns), cost]) / norms[:, None]
    around_columns = _holding(flipped, pattern) @ np.column_stack([positions[1], np.log1p(degrees[1])])
    around_rows = _holding(matrix, pattern) @ np.column_stack([positions[0], np.log1p(degrees[0])])

    degree = np.concatenate(degrees)
    around = np.concatenate([around_columns, around_rows]).T / np.maximum(degree, 1)
    lower = np.concatenate([problem.lower, problem.row_lower / norms])
    upper = np.concatenate([problem.upper, problem.row_upper / norms])
    features = [
        np.arange(columns + rows) >= columns,
        np.isfinite(lower),
        np.isfinite(upper),
        lower == upper,
        np.concatenate([problem.is_integer, np.zeros(rows, bool)]),
        np.where(np.isfinite(lower), lower, 0),
        np.where(np.isfinite(upper), upper, 0),
        np.concatenate([cost, sums[:, 1] / (np.sqrt(cost @ cost) + _TINY)]),
        degree,
        np.concatenate([np.sqrt(_holding(flipped, squares) @ norms**-2), norms]),
        np.concatenate([flipped @ (1 / norms), sums[:, 0]]) / np.maximum(degree, 1),
        np.concatenate(positions),
        *around,
        _noise(columns + rows),
    ]
    nodes = np.array(features, np.float32).T
    if not edges:
        return Graph(nodes, np.zeros(0, np.float32), *np.zeros((2, 0), np.int32))
    return Graph(
        nodes,
        (matrix.data / np.repeat(norms, degrees[1])).astype(np.float32),
        matrix.indices.astype(np.int32, copy=False),
        np.repeat(np.arange(columns, columns + rows, dtype=np.int32), degrees[1]),
    )


def _holding(matrix: Any, values: np.ndarray) -> Any:
    """The same pattern with other values. SciPy's constructor checks for longer than a small product takes."""
    other = copy(matrix)
    other.data = values
    return other


@lru_cache(1)
def _noise(size: int) -> np.ndarray:
    return np.random.default_rng(0).random(size)
