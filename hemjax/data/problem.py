"""A MILP as arrays."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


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
