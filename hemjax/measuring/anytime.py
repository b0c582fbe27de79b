"""What a solve had to show at each moment, for instances that may not be solved in time."""

import math
from collections.abc import Iterable

import numpy as np

from hemjax.data.progress import relative_gap
from hemjax.data.result import Result

TARGET_GAP = 0.01


def gaps_at(result: Result, seconds: np.ndarray, best: float | None = None) -> np.ndarray:
    """The gap to the `best` solution known, or else to the solve's own bound, at each of the times."""
    starts, gaps = _steps(result, best)
    return gaps[np.searchsorted(starts, seconds, side="right") - 1]


def primal_integral(result: Result, best: float | None, time_limit: float) -> float:
    """The area under the gap to the `best` solution known (Berthold, 2013), in seconds at a gap of 100%."""
    starts, gaps = _steps(result, best)
    return float(np.diff(np.minimum(starts, time_limit), append=time_limit) @ gaps)


def time_to_gap(result: Result, time_limit: float) -> float:
    """Seconds until the solve proved a solution to be within `TARGET_GAP`. One that never did counts at the limit."""
    starts, gaps = _steps(result, None)
    return float(starts[gaps <= TARGET_GAP].min(initial=time_limit))


def time_to_solution(results: Iterable[Result]) -> float:
    """The median seconds until a first solution. It is infinite if most solves found none, and 0 with no solves."""
    return float(np.median([one.progress[0].seconds if one.progress else math.inf for one in results] or [0]))


def _steps(result: Result, best: float | None) -> tuple[np.ndarray, np.ndarray]:
    """The times from 0 on at which the gap changed, and the gap from each."""
    marks = result.progress or ()
    starts = np.array([0.0, *(mark.seconds for mark in marks)])
    gaps = np.array([1.0, *(mark.gap if best is None else relative_gap(mark.objective, best) for mark in marks)])
    if not result.solved:
        return starts, gaps
    return np.append(np.minimum(starts, result.seconds), result.seconds), np.append(gaps, 0)
