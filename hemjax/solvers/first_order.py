"""A rough solution of an LP from matrix products alone, long before the simplex method has one.

The method is the primal-dual hybrid gradient, reflected and anchored to its last restart (Lu and Yang, 2024), with the
diagonal steps of Pock and Chambolle (2011).
"""

import numpy as np

from hemjax.data.problem import Problem

_FIRST_STRETCH, _LONGEST_STRETCH = 10, 80  # steps between restarts
_TINY = 1e-12


class FirstOrderLp:
    """Ignores integrality. `values` keeps the columns' bounds, and `duals` are those of the minimisation."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._flipped, self._cost = problem, problem.matrix.T, problem.minimised_cost
        sizes, (rows, columns) = abs(problem.matrix), problem.matrix.shape
        row_sums = sizes @ np.ones(columns) + _TINY
        row_scales = row_sums / (sizes.power(2) @ np.ones(columns) + _TINY)  # one over a row's typical entry
        self._primal_steps = 1 / np.maximum(sizes.T @ row_scales, 1e-3)
        self._dual_steps = row_scales / row_sums
        self.values, self.duals = np.zeros(columns).clip(problem.lower, problem.upper), np.zeros(rows)
        sides = np.maximum(
            *(np.abs(np.nan_to_num(one, posinf=0, neginf=0)) for one in (problem.row_lower, problem.row_upper))
        )
        lengths = _norm(self._cost, self._primal_steps), _norm(sides, self._dual_steps)
        self._weight = lengths[0] / lengths[1] if min(lengths) > _TINY else 1.0  # of dual steps over primal ones
        self.steps = 0

    @property
    def reduced_costs(self) -> np.ndarray:
        return self._cost - self._flipped @ self.duals

    @property
    def node_scales(self) -> np.ndarray:
        """[columns + rows]: a step moves a value, or a row's activity, by about its price times this squared."""
        return np.sqrt(np.append(self._primal_steps, 1 / self._dual_steps) / self._weight)

    def advance(self, until: int) -> None:
        """Until that many steps have been taken in all."""
        while self.steps < until:
            stretch = min(max(self.steps // 2, _FIRST_STRETCH), _LONGEST_STRETCH, until - self.steps)
            values, duals = self._from_anchor(stretch)
            moves = _norm(values - self.values, 1 / self._primal_steps), _norm(duals - self.duals, 1 / self._dual_steps)
            if min(moves) > _TINY:  # Both sides should have about as far to go.
                self._weight = np.sqrt(self._weight * moves[1] / moves[0])
            self.values, self.duals, self.steps = values, duals, self.steps + stretch

    def _from_anchor(self, steps: int) -> tuple[np.ndarray, np.ndarray]:
        problem, primal_steps, dual_steps = (
            self._problem,
            self._primal_steps / self._weight,
            self._dual_steps * self._weight,
        )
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


def _norm(vector: np.ndarray, weights: np.ndarray) -> float:
    return float(np.sqrt(np.square(vector) @ weights))
