"""What earlier solves learned about a model whose variables stay while its data changes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hemjax.data.errors import require

MOST_VARIABLES = 200_000
LEAST_SHARED = 0.9  # of two models' integer variables, by name
_INTEGRAL = 1e-6


class Lesson(NamedTuple):
    """From one solve, for its integer variables. NaN is unknown."""

    names: tuple[str, ...]
    solution: np.ndarray  # [variables]
    pseudocosts: np.ndarray  # [2, variables]: the bound's gain per unit of branching down, and up


class Use(NamedTuple):
    """What to make of the lessons."""

    starts: bool = False  # search near the solutions at the root
    share: float = 0.0  # of the time, for more such searches in the tree
    pseudocosts: bool = False


@dataclass(frozen=True, eq=False)
class Memory:
    """Hints for the integer variables of these names. The solver checks what comes of them, so no answer changes."""

    names: tuple[str, ...]
    solutions: np.ndarray  # [solutions, variables]; NaN is unknown
    pseudocosts: np.ndarray  # [2, variables]; NaN is unknown
    use: Use

    def __post_init__(self) -> None:
        fits = self.solutions.shape[1:] == (len(self.names),) and self.pseudocosts.shape == (2, len(self.names))
        sane = not (np.isinf(self.pseudocosts).any() or (self.pseudocosts < 0).any())
        require(fits and sane and 0 <= self.use.share <= 1, "the policy's memory is damaged")


def agreement(point: np.ndarray, solutions: np.ndarray) -> np.ndarray:
    """Where a relaxation's solution [variables] is integral, and all of `solutions` have that value too."""
    return (np.abs(point - point.round()) < _INTEGRAL) & (solutions == point.round()).all(axis=0)


def nearest(point: np.ndarray, solutions: np.ndarray, count: int) -> np.ndarray:
    return solutions[np.argsort(np.nansum(np.abs(solutions - point), axis=1))[:count]]
