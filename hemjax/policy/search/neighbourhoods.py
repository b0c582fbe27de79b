"""Which variables each sub-MIP leaves free. Three ways of choosing them share the time by their results."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hemjax.data.problem import Problem

Outcome = Literal["quick", "exhausted", "improved", "fruitless"]
"""A sub-MIP was searched to its end, quickly or not. Or its limit ended it, with a new solution or none."""

_GROWTH: dict[Outcome, float] = {"quick": 1.5, "exhausted": 1.15, "improved": 0.9, "fruitless": 0.7}
_GROWTH_WHILE_INFEASIBLE = 2.5
_FEWEST_FREE, _MOST_FREE_SHARE = 10, 0.7
_FREE_PER_MISTAKE = 2.0  # At first: free variables for each that the guess expects to be wrong.
_LEAST_DOUBT = 1e-4
_SMALLEST_RADIUS = 4
_FADING = 0.9  # What a way of choosing has cost and earned fades by this with each sub-MIP.


@dataclass
class _Way:
    """It frees the variables with the highest score: doubt, plus noise that is partly shared between neighbours."""

    trust: float  # the weight of the doubt's logarithm
    locality: float  # the weight of the shared noise
    reach: int  # how many rows away that is shared
    successes: float = 0.0
    seconds: float = 0.0
    size: float = 0.0  # how many it frees


class Neighbourhoods:
    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self._integers, self._rng = np.flatnonzero(problem.is_integer & (problem.lower < problem.upper)), rng
        self._links = abs(problem.matrix).sign()
        self._most = max(_MOST_FREE_SHARE * len(self._integers), 1)
        self._ways = [_Way(2.0, 0.0, 0), _Way(1.0, 2.0, 1), _Way(0.5, 6.0, 4)]
        self._way = self._ways[0]
        self.radius = 0  # of the trust region, which takes over when no fixing has proved feasible

    def fixings(self, expected: np.ndarray, centre: np.ndarray, has_solution: bool) -> np.ndarray:
        """`centre`'s values, with NaN for the free variables. Until there is a solution, the guess alone decides."""
        integers, last = self._integers, self._way
        doubt = np.nan_to_num(np.abs(expected - centre)[integers], nan=1).clip(_LEAST_DOUBT, 1)
        ways = self._ways if has_solution else self._ways[:1]
        way = self._way = min(ways, key=lambda way: way.seconds / (0.3 + way.successes))
        scores = way.trust * np.log(doubt) + (self._noise(way) if last.size else 0)
        way.size = way.size or last.size or self._bounded(_FREE_PER_MISTAKE * doubt.sum())
        fixed = integers[np.argsort(scores)[: len(integers) - int(way.size)]]
        fixings = np.full(len(centre), np.nan)
        fixings[fixed] = centre[fixed].round()
        return fixings

    def learn(self, outcome: Outcome, seconds: float, *, has_improved: bool, has_solution: bool) -> None:
        """From the sub-MIP of the last `fixings`."""
        for way in self._ways:
            way.seconds, way.successes = _FADING * way.seconds, _FADING * way.successes
        way, is_infeasible = self._way, outcome in ("quick", "exhausted") and not has_solution
        way.seconds, way.successes = way.seconds + seconds, way.successes + has_improved
        self.radius = max(2 * self.radius, _SMALLEST_RADIUS) if is_infeasible and way.size >= self._most else 0
        way.size = self._bounded(way.size * (_GROWTH_WHILE_INFEASIBLE if is_infeasible else _GROWTH[outcome]))

    def _bounded(self, size: float) -> float:
        return min(max(size, _FEWEST_FREE), self._most)

    def _noise(self, way: _Way) -> np.ndarray:
        links, (rows, columns) = self._links, self._links.shape
        own = self._rng.gumbel(size=len(self._integers))
        if not way.reach:
            return own
        lengths, degrees = np.diff(links.indptr).clip(1), np.bincount(links.indices, minlength=columns).clip(1)
        shared = links.T @ self._rng.normal(size=rows) / degrees
        for _ in range(way.reach - 1):
            shared = links.T @ (links @ shared / lengths) / degrees
        shared = shared[self._integers]
        return own + way.locality * shared / (shared.std() + 1e-12)
