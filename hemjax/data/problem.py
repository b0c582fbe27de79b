"""A MILP or an LP as arrays. A missing bound is infinite."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from hemjax.data.errors import require
from hemjax.data.sizes import require_size


@dataclass(frozen=True)
class Problem:
    """Optimise `cost @ x + offset` subject to `row_lower <= matrix @ x <= row_upper` and `lower <= x <= upper`."""

    cost: np.ndarray  # [columns]
    matrix: sparse.csr_array  # [rows, columns]
    row_lower: np.ndarray  # [rows]
    row_upper: np.ndarray  # [rows]
    lower: np.ndarray  # [columns]
    upper: np.ndarray  # [columns]
    is_integer: np.ndarray  # [columns] bool
    maximize: bool = False
    offset: float = 0.0
    column_names: Sequence[str] | None = field(default=None, repr=False)
    row_names: Sequence[str] | None = field(default=None, repr=False)

    @property
    def is_lp(self) -> bool:
        return not self.is_integer.any()

    @property
    def minimised_cost(self) -> np.ndarray:
        return -self.cost if self.maximize else self.cost

    @property
    def node_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The lower and the upper ones [columns + rows], of each column and then of each row's activity."""
        return np.append(self.lower, self.row_lower), np.append(self.upper, self.row_upper)

    def node_values(self, values: np.ndarray) -> np.ndarray:
        """[columns + rows]: the columns' `values`, and then the rows' activities."""
        return np.append(values, self.matrix @ values)

    def node_prices(self, duals: np.ndarray) -> np.ndarray:
        """[columns + rows]: the reduced costs, and then a solution's `duals`, both as those of the minimisation."""
        duals = -duals if self.maximize else duals
        return np.append(self.minimised_cost - duals @ self.matrix, duals)

    def relaxed(self) -> Problem:
        return replace(self, is_integer=np.zeros_like(self.is_integer))

    def checked(self) -> Problem:
        """With the types above, for a problem that a user has put together."""
        matrix = sparse.csr_array(self.matrix, dtype=float, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        require_size(matrix.shape[0], matrix.shape[1], matrix.nnz)
        require(matrix.shape[1] > 0 and np.isfinite(matrix.data).all(), "a problem needs a column, and finite entries")
        vectors: dict[str, Any] = {}
        for name in ("cost", "lower", "upper", "is_integer", "row_lower", "row_upper"):
            size = matrix.shape[0 if name.startswith("row") else 1]
            vectors[name] = vector = np.asarray(getattr(self, name), bool if name == "is_integer" else float)
            require(
                vector.shape == (size,) and not np.isnan(vector).any(), f"the problem's {name} must be {size} numbers"
            )
        names = self.column_names
        are_usable = names is None or len(set(names)) == len(names) == matrix.shape[1]
        require(are_usable, f"the problem's column_names must be {matrix.shape[1]} different names")
        return replace(self, matrix=matrix, **vectors)

    def names(self) -> tuple[Sequence[str], Sequence[str]]:
        """The columns' and the rows' names, made up where there are none."""
        rows, columns = self.matrix.shape
        return (
            self.column_names or [f"c{index}" for index in range(columns)],
            self.row_names or [f"r{index}" for index in range(rows)],
        )


def binary_problem(
    cost: np.ndarray,
    matrix: sparse.sparray,
    *,
    row_lower: np.ndarray | float = -np.inf,
    row_upper: np.ndarray | float = np.inf,
    maximize: bool = False,
) -> Problem:
    rows, columns = matrix.shape
    return Problem(
        cost=cost.astype(float),
        matrix=sparse.csr_array(matrix, dtype=float),
        row_lower=np.full(rows, row_lower, dtype=float),
        row_upper=np.full(rows, row_upper, dtype=float),
        lower=np.zeros(columns),
        upper=np.ones(columns),
        is_integer=np.ones(columns, dtype=bool),
        maximize=maximize,
    )
