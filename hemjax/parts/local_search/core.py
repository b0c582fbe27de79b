"""A binary model's core: the columns that the LP's reduced costs leave in doubt, and the rows that they can violate.

Columns with a negative cost are complemented, so that turning one off never costs anything. Every row reads "at least".
"""

from typing import Any, NamedTuple

import numpy as np
from pyscipopt import Model
from pyscipopt.scip import Column
from scipy import sparse

from hemjax.parts.local_search.root import RootLp

MOST_ROWS = 2**17
_MOST_ENTRIES, _LONGEST_COLUMN = 2**22, 512  # of a core's padded columns; a step takes time in proportion to the second
_ROOM_PER_UNDECIDED, _LEAST_ROOM = 1.6, 128  # A column is undecided if it has no reduced cost.
_FEWEST_LANES, _STEP_ENTRIES = 48, 6144  # A step weighs up most columns that are on, if they have no more entries.
_TOLERANCE = 1e-6
_LEAST_WEIGHT, _WEIGHT_STEP = 0.15, 0.07  # in mean duals


class Core(NamedTuple):
    """Padded arrays, of NumPy or JAX. A row of padding is never violated, and such a column is in no row."""

    rows: Any  # [columns, length]: the rows that each column is in
    coefficients: Any  # [columns, length]
    row_starts: Any  # [rows + 1], in `members`
    members: Any  # row by row: twice a column's index, plus one if the row wants that column on
    sides: Any  # [rows]
    costs: Any  # [columns], not negative
    weight_steps: Any  # [rows]: what a row's weight grows by while it is violated
    weights: Any  # [rows], at the start
    start: Any  # [columns]: zeros and ones
    lanes: Any  # 0, 1, 2 and so on, for each column that one step weighs up


class Embedding(NamedTuple):
    """How a point of the core becomes one of the LP."""

    values: np.ndarray  # of all the LP's columns, where the core's are all off
    positions: np.ndarray  # of the core's columns in the LP
    directions: np.ndarray  # -1 for a complemented column, else 1
    offset: float  # the objective at `values`

    def point(self, core_point: np.ndarray) -> np.ndarray:
        values = self.values.copy()
        values[self.positions] += self.directions * core_point[: len(self.positions)]
        return values


class BinaryLp:
    """The root's LP, with every row turned to read "at least"."""

    def __init__(self, root: RootLp) -> None:
        self.columns, self.variables, self._costs = root.columns, root.variables, root.costs
        shape, has_lower, has_upper = (len(root.duals), len(root.costs)), root.has_lower, root.has_upper
        matrix = sparse.csr_array((root.coefficients, root.positions, root.row_starts), shape)
        self._matrix = sparse.vstack([matrix[has_lower], -matrix[has_upper]]).tocsc()
        self._sides = np.concatenate([root.lower[has_lower], -root.upper[has_upper]])
        self._duals = np.concatenate([root.duals[has_lower], -root.duals[has_upper]]).clip(0)

    def core(self, model: Model) -> tuple[Core, Embedding] | None:
        """Around the current node's LP solution. None if the core is too large."""
        values = np.array(list(map(Column.getPrimsol, self.columns)))
        positions = self._in_doubt(model)
        directions = np.where(self._costs[positions] < 0, -1.0, 1.0)
        start = (values[positions] > 0.5) != (directions < 0)
        values = values.round()
        values[positions] = directions < 0

        matrix = sparse.csr_array(self._matrix[:, positions] @ sparse.diags_array(directions))
        sides = self._sides - self._matrix @ values
        at_risk = matrix.minimum(0).sum(1) < sides - _TOLERANCE
        core = padded_core(matrix[at_risk], sides[at_risk], self._duals[at_risk], np.abs(self._costs[positions]), start)
        return core and (core, Embedding(values, positions, directions, float(self._costs @ values)))

    def _in_doubt(self, model: Model) -> np.ndarray:
        """Those with the smallest reduced costs. Only global fixings bind the search, not those of a node."""
        doubt = np.abs(list(map(model.getColRedCost, self.columns)))
        free = np.flatnonzero([variable.getLbGlobal() < variable.getUbGlobal() for variable in self.variables])
        room = max(int(_ROOM_PER_UNDECIDED * np.count_nonzero(doubt[free] < _TOLERANCE)), _LEAST_ROOM)
        return free[np.argsort(doubt[free], kind="stable")[:room]]


def padded_core(
    matrix: sparse.csr_array, sides: np.ndarray, duals: np.ndarray, costs: np.ndarray, start: np.ndarray
) -> Core | None:
    if not matrix.nnz:
        return None
    by_column = matrix.tocsc()
    lengths = np.diff(by_column.indptr)
    height, width = _power_of_two(len(sides) + 1, 64), _power_of_two(len(costs), 256)
    length = min(_power_of_two(lengths.max(), 16), 3 * _power_of_two(lengths.max() / 3, 16))
    if height > MOST_ROWS or length > _LONGEST_COLUMN or width * length > _MOST_ENTRIES:
        return None
    rows, coefficients = np.full((width, length), height - 1, np.int32), np.zeros((width, length), np.float32)
    is_entry = np.arange(length) < _filled(lengths, width)[:, None]
    rows[is_entry], coefficients[is_entry] = by_column.indices, by_column.data

    scales = abs(matrix).max(axis=1).toarray().ravel().clip(_TOLERANCE)  # Weights make up for a row's scale.
    duals = duals * scales
    relative_duals = duals / duals[duals > 0].mean() if duals.any() else duals
    lanes = min(_FEWEST_LANES * _power_of_two(start.sum() / 64, 1), _STEP_ENTRIES // length)
    return Core(
        rows,
        coefficients,
        row_starts=_filled(matrix.indptr, height + 1, matrix.nnz, np.int32),
        members=_filled(2 * matrix.indices + (matrix.data > 0), width * length, dtype=np.int32),
        sides=_filled(sides, height, -1),
        costs=_filled(costs, width),
        weight_steps=_filled(_WEIGHT_STEP / scales, height),
        weights=_filled((relative_duals + _LEAST_WEIGHT) / scales, height),
        start=_filled(start, width),
        lanes=np.arange(max(lanes, _FEWEST_LANES)),
    )


def _filled(values: np.ndarray, size: int, filler: float = 0, dtype: type = np.float32) -> np.ndarray:
    filled: np.ndarray = np.full(size, filler, dtype)
    filled[: len(values)] = values
    return filled


def _power_of_two(needed: float, least: int) -> int:
    return max(1 << int(np.ceil(np.log2(needed))), least) if needed > least else least
