"""A dive with no LP: fix the integer variables one after another, so that every row can still be satisfied."""

import numpy as np
from scipy import sparse

from hemjax.data.problem import Problem

_FAR = 1e7  # stands in for a missing bound
_TOLERANCE = 1e-6
_FEWEST_TO_HALVE = 64
_MOST_ROUNDS = 200  # Only a long chain of rows needs more, and the sub-MIPs can finish that.


class Diver:
    def __init__(self, problem: Problem) -> None:
        self._problem, matrix = problem, problem.matrix
        self._lower, self._upper = problem.lower.clip(-_FAR, _FAR), problem.upper.clip(-_FAR, _FAR)
        has_lower, has_upper = np.isfinite(problem.row_lower), np.isfinite(problem.row_upper)
        at_least = sparse.vstack([matrix[has_lower], -matrix[has_upper]], format="csr").tocsc()
        sides = np.concatenate([problem.row_lower[has_lower], -problem.row_upper[has_upper]])
        middle, reach = (self._upper + self._lower) / 2, (self._upper - self._lower) / 2
        sizes = abs(at_least)
        self._room = at_least @ middle + sizes @ reach - sides + _TOLERANCE  # with every variable at its best
        self._columns, self._sizes, self._middle, self._reach = at_least, sizes, middle, reach

    def dive(self, expected: np.ndarray) -> np.ndarray:
        """Values near `expected` [columns] for the integer variables. Those that found none, and the rest, are NaN.

        The surest variable goes first. Each round settles all variables that no earlier choice could block.
        """
        integers, (wanted, other) = np.flatnonzero(self._problem.is_integer), self._choices(expected)
        order = integers[np.argsort(np.abs(wanted - expected)[integers], kind="stable")]
        order, room = self._skip_ahead(order, wanted)
        entries = self._columns[:, order].tocsr().tocoo()  # row by row, and in each row in the dive's order
        rows, columns = entries.row, order[entries.col]
        uses, other_uses = (self._room_used(entries.data, columns, choice) for choice in (wanted, other))
        refusals = np.zeros(len(expected), int)  # A column tries the value wanted, then the other, and then gives up.

        def has_any(flags: np.ndarray) -> np.ndarray:
            marked = np.zeros(len(expected), bool)
            marked[columns[flags]] = True
            return marked

        for _ in range(_MOST_ROUNDS):
            if not len(rows):
                break
            refusals += has_any(uses > room[rows])
            uses = np.where(refusals[columns], other_uses, uses)
            is_unsure = has_any(_sums_ahead(np.maximum(uses, other_uses), rows) + uses > room[rows])
            is_open, is_alive = is_unsure[columns], refusals[columns] < 2
            room -= np.bincount(rows, uses * (is_alive & ~is_open), len(room))
            rows, columns, uses, other_uses = (one[is_alive & is_open] for one in (rows, columns, uses, other_uses))
        refusals[columns] = 2
        return np.where(self._problem.is_integer & (refusals < 2), np.where(refusals, other, wanted), np.nan)

    def _skip_ahead(self, order: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give half of the columns their wanted values at once, while that fits. Gives the rest, and the rows' room."""
        room = self._room.copy()
        while len(order) > _FEWEST_TO_HALVE:
            is_fixed = np.zeros(len(wanted))
            is_fixed[order[: len(order) // 2]] = 1
            left = room - self._columns @ (is_fixed * (self._middle - wanted)) - self._sizes @ (is_fixed * self._reach)
            if left.min(initial=0) < 0:
                break
            order, room = order[len(order) // 2 :], left
        return order, room

    def _choices(self, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The two whole values around each expected one, with the one to try first ahead.

        Where all variables are integers, the rows tell when to stop, so the cheaper value goes first. A continuous
        variable would hide the conflict until too late, so then the nearer value does.
        """
        problem = self._problem
        lower, upper = np.ceil(self._lower - _TOLERANCE), np.floor(self._upper + _TOLERANCE)
        below = np.maximum(np.minimum(np.floor(expected), upper - 1), lower)
        above = np.minimum(below + 1, upper)
        goes_up = expected - below > 0.5
        if problem.is_integer.all():
            goes_up = np.where((problem.cost == 0) | (upper - lower > 1), goes_up, problem.minimised_cost < 0)
        return np.where(goes_up, above, below), np.where(goes_up, below, above)

    def _room_used(self, coefficients: np.ndarray, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each entry, by how much fixing its column lowers its row's largest activity."""
        return np.maximum(*(coefficients * (bound - values)[columns] for bound in (self._upper, self._lower)))


def _sums_ahead(amounts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each entry, the sum of the earlier amounts in its row. None is negative, and the rows are sorted."""
    ahead = np.concatenate([[0], np.cumsum(amounts[:-1])])
    return ahead - np.maximum.accumulate(np.where(np.diff(rows, prepend=-1), ahead, 0))
