"""A rough solution of an LP from matrix products alone, long before the simplex method has one.

The method is the primal-dual hybrid gradient, reflected and anchored to its last restart (Lu and Yang, 2024), with the
diagonal steps of Pock and Chambolle (2011). Those are stable for any positive scale of each column and row.
"""

import numpy as np
from scipy import sparse

from hemjax.data.problem import Problem

_FIRST_STRETCH, _LONGEST_STRETCH, _ADAPTIVE_STRETCH = 10, 80, 12  # steps between restarts
_SCALING_ROUNDS = 12
_RESTING_MOVE = 0.3  # of a typical move, which is added to each variable's own
_SMALLEST_SCALE = 0.05  # of the mean, so that a variable at rest can get going again
_TINY = 1e-12


class FirstOrderLp:
    """Ignores integrality. `values` keeps the columns' bounds, and `duals` are those of the minimisation."""

    _scales: tuple[np.ndarray, np.ndarray]  # of the columns and of the rows
    _primal_steps: np.ndarray
    _dual_steps: np.ndarray

    def __init__(self, problem: Problem) -> None:
        self._problem, self._flipped, self._cost = problem, problem.matrix.T, problem.minimised_cost
        self.sizes, (rows, columns) = abs(problem.matrix), problem.matrix.shape
        self._flipped_sizes = self.sizes.T
        self.values, self.duals, self.steps = np.zeros(columns).clip(problem.lower, problem.upper), np.zeros(rows), 0
        self._units = self._first_scales()
        self._rescale(*self._units)
        sides = np.maximum(
            *(np.abs(np.nan_to_num(one, posinf=0, neginf=0)) for one in (problem.row_lower, problem.row_upper))
        )
        lengths = _norm(self._cost, self._primal_steps), _norm(sides, self._dual_steps)
        if min(lengths) > _TINY:
            self._reweigh(lengths[0] / lengths[1])

    @property
    def reduced_costs(self) -> np.ndarray:
        return self._cost - self._flipped @ self.duals

    @property
    def node_scales(self) -> np.ndarray:
        """[columns + rows]: a step moves a value, or a row's activity, by about its price times this squared."""
        return np.sqrt(np.append(self._primal_steps, 1 / self._dual_steps))

    def advance(self, until: int) -> None:
        """Until that many steps have been taken in all."""
        while self.steps < until:
            stretch = min(self._stretch(), until - self.steps)
            values, duals = self._from_anchor(stretch)
            moves = values - self.values, duals - self.duals
            lengths = _norm(moves[0], 1 / self._primal_steps), _norm(moves[1], 1 / self._dual_steps)
            if min(lengths) > _TINY and max(lengths) < 1 / _TINY:  # With no optimum, the moves can grow without end.
                self._follow(moves, lengths)
            self.values, self.duals, self.steps = values, duals, self.steps + stretch

    def _first_scales(self) -> tuple[np.ndarray, np.ndarray]:
        """1 for a column, and for a row one over its typical entry."""
        ones = np.ones(len(self.values))
        return ones, (self.sizes @ ones + _TINY) / (self.sizes.power(2) @ ones + _TINY)

    def _stretch(self) -> int:
        return min(max(self.steps // 2, _FIRST_STRETCH), _LONGEST_STRETCH)

    def _follow(self, moves: tuple[np.ndarray, np.ndarray], lengths: tuple[float, float]) -> None:
        """Both sides should have about as far to go."""
        self._reweigh(np.sqrt(lengths[1] / lengths[0]))

    def _reweigh(self, factor: float) -> None:
        """Makes dual steps longer by this factor, and primal ones shorter."""
        self._scales = self._scales[0], self._scales[1] * factor
        self._primal_steps, self._dual_steps = self._primal_steps / factor, self._dual_steps * factor

    def _rescale(self, columns: np.ndarray, rows: np.ndarray) -> None:
        self._scales = columns, rows
        self._primal_steps = _steps(columns, self._flipped_sizes @ rows)
        self._dual_steps = _steps(rows, self.sizes @ columns)

    def _from_anchor(self, steps: int) -> tuple[np.ndarray, np.ndarray]:
        problem, primal_steps, dual_steps = self._problem, self._primal_steps, self._dual_steps
        lowest, highest = dual_steps * problem.row_lower, dual_steps * problem.row_upper
        values, duals = self.values, self.duals
        for step in range(steps):
            moved = values - primal_steps * (self._cost - self._flipped @ duals)
            new_values = np.minimum(np.maximum(moved, problem.lower), problem.upper)
            reflected = 2 * new_values - values
            pushed = dual_steps * (problem.matrix @ reflected) - duals
            new_duals = np.minimum(np.maximum(pushed, lowest), highest) - pushed
            pull = 1 / (step + 2)
            values = reflected + pull * (self.values - reflected)
            duals = (1 - pull) * (2 * new_duals - duals) + pull * self.duals
        return new_values, new_duals


class AdaptiveFirstOrderLp(FirstOrderLp):
    """Each variable's scale follows its own moves. On LPs with mixed units this saves most of the steps."""

    def _first_scales(self) -> tuple[np.ndarray, np.ndarray]:
        """Under these, each column's and row's entries have a geometric mean near 1."""
        sizes = self.sizes
        pattern, logs = (
            sparse.csr_array((data, sizes.indices, sizes.indptr), sizes.shape)
            for data in (np.sign(sizes.data), np.log(np.where(sizes.data > 0, sizes.data, 1)))
        )
        column_sums, row_sums, flipped = logs.sum(axis=0), logs.sum(axis=1), pattern.T
        column_lengths, row_lengths = (pattern.sum(axis=axis).clip(1) for axis in (0, 1))
        rows = np.zeros(len(self.duals))
        for _ in range(_SCALING_ROUNDS):
            columns = -(column_sums + flipped @ rows) / column_lengths
            rows = -(row_sums + pattern @ columns) / row_lengths
        return np.exp(columns), np.exp(rows)

    def _stretch(self) -> int:
        return _ADAPTIVE_STRETCH

    def _follow(self, moves: tuple[np.ndarray, np.ndarray], lengths: tuple[float, float]) -> None:
        """The best scale is the distance left to go. The new one is the geometric mean of the old and the move."""
        followed, steps = [], (self._primal_steps, self._dual_steps)
        for scales, unit, move, length, step in zip(self._scales, self._units, moves, lengths, steps, strict=True):
            resting = _RESTING_MOVE * length / _norm(scales, 1 / step) * scales
            relative = np.sqrt(scales * (np.abs(move) + resting)) / unit
            followed.append(np.maximum(relative, _SMALLEST_SCALE * relative.mean()) * unit)
        self._rescale(*followed)


def _steps(scales: np.ndarray, loads: np.ndarray) -> np.ndarray:
    """An empty column or row may take any step, and gets the longest."""
    is_empty = loads <= 0
    steps = scales / np.where(is_empty, np.inf, loads)
    return np.where(is_empty, steps.max(initial=0) or 1, steps) if is_empty.any() else steps


def _norm(vector: np.ndarray, weights: np.ndarray) -> float:
    return float(np.sqrt(np.square(vector) @ weights))
