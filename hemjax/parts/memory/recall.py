"""Earlier solutions as a source of guesses.

One of them is seldom feasible as it is, so the search frees the variables on which they and the LP disagree. SCIP's own
completion of partial solutions cannot do this: it fixes all that it is given.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from hemjax.policy.search.guess import View

_LP_WEIGHT = 0.5  # of SCIP's solution of the LP, once there is one


class Recall:
    def __init__(self, names: Sequence[str], solutions: np.ndarray) -> None:
        self._places, self._solutions = {name: place for place, name in enumerate(names)}, solutions

    def __call__(self, view: View) -> np.ndarray:
        places = np.array([self._places.get(name, -1) for name in view.names()])
        known, expected = np.flatnonzero(places >= 0), view.point.copy()
        solutions = self._solutions[:, places[known]].clip(view.problem.lower[known], view.problem.upper[known])
        recalled = blend(expected[known], solutions)
        expected[known] = recalled if view.lp_solution is None else recalled + _LP_WEIGHT * (expected[known] - recalled)
        return expected


def blend(point: np.ndarray, solutions: np.ndarray) -> np.ndarray:
    """The mean of `solutions` [solutions, variables], in which the nth nearest to `point` has the weight 1/n.

    `point` stands in for a value that is NaN.
    """
    filled = np.where(np.isnan(solutions), point, solutions)
    nearest = filled[np.argsort(np.abs(filled - point).sum(axis=1))]
    return np.average(nearest, axis=0, weights=1 / np.arange(1, len(nearest) + 1))
