"""A guess is each variable's expected value in a good solution. Here is what its sources see, and the plainest one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hemjax.data.problem import Problem
from hemjax.solvers.first_order import FirstOrderLp

ROUGH_STEPS = 200
_MOST_DOUBT = 0.05  # in a variable that the LP has at a bound


@dataclass
class View:
    """The original model's linear part, and what the solve knows so far. Each array is [columns]."""

    problem: Problem
    rough: FirstOrderLp
    names: Callable[[], list[str]]
    lp_solution: np.ndarray | None = None  # SCIP's own, at the current node
    incumbent: np.ndarray | None = None

    @property
    def point(self) -> np.ndarray:
        """The best solution of the LP that there is."""
        return self.rough.values if self.lp_solution is None else self.lp_solution


Source = Callable[[View], np.ndarray | None]
"""Gives a guess, or None if it has none yet."""


def lp_guess(view: View) -> np.ndarray:
    """The LP's solution. A variable at a bound is drawn off it a little, the more so the smaller its reduced cost."""
    problem, sizes = view.problem, np.abs(view.rough.reduced_costs)
    doubt = _MOST_DOUBT / (1 + sizes / (0.1 * sizes[problem.is_integer].mean() + 1e-12)) ** 2
    room = np.minimum(problem.upper - problem.lower, 1)
    return view.point + room * doubt * ((view.point < problem.lower + 0.5) * 1.0 - (view.point > problem.upper - 0.5))
