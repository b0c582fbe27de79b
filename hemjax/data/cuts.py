"""What a cut selector sees and replies, and the features of a cut."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

FEATURE_VERSION = 1
CUT_FEATURES = (
    "objective_parallelism",
    "efficacy",
    "support",
    "integer_support",
    "normalised_violation",
    "cut_mean",
    "cut_max",
    "cut_min",
    "cut_deviation",
    "objective_mean",
    "objective_max",
    "objective_min",
    "objective_deviation",
)
PROGRESS_FEATURES = ("depth", "round_at_node", "candidates", "last_gain_share")
_TINY = 1e-9


@dataclass(frozen=True)
class CutRound:
    """One separation round's candidates."""

    features: np.ndarray  # [cuts, 13] float32, named by CUT_FEATURES
    progress: np.ndarray  # [4] float32, named by PROGRESS_FEATURES
    limit: int  # the most cuts that SCIP will take

    def feature(self, name: str) -> np.ndarray:
        return self.features[:, CUT_FEATURES.index(name)]


@dataclass(frozen=True)
class Selection:
    order: Sequence[int] | np.ndarray  # distinct candidates, in the order in which they enter the LP
    stop: bool = False  # end separation for the rest of the solve


Selector = Callable[[CutRound], Selection | None]
"""None leaves the round to SCIP's own selector."""


@dataclass(frozen=True)
class CutRows:
    """Cuts `lower <= a @ x <= upper` as the solver holds them."""

    values: np.ndarray  # [non-zeros] all cuts' coefficients, one cut after another
    sizes: np.ndarray  # [cuts] non-zeros in each
    integer_sizes: np.ndarray  # [cuts] those on integer columns
    norms: np.ndarray  # [cuts] Euclidean
    lower: np.ndarray  # [cuts]
    upper: np.ndarray  # [cuts]
    activities: np.ndarray  # [cuts] a @ x at the LP solution
    parallelisms: np.ndarray  # [cuts] absolute cosine with the objective


def cut_features(rows: CutRows, objective: np.ndarray) -> np.ndarray:
    """The 13 features [cuts, 13] of each cut, written as `a @ x <= b` with unit norm so sign and scale drop out."""
    above, below = rows.activities - rows.upper, rows.lower - rows.activities
    violates_upper = above >= below
    norms = np.maximum(rows.norms, _TINY)
    efficacy = np.maximum(above, below) / norms
    side = np.abs(np.where(violates_upper, rows.upper, rows.lower)) / norms
    objective_norm = np.array([max(np.linalg.norm(objective), _TINY)])
    objective_summary = _summarise(objective, np.array([len(objective)]), objective_norm)
    columns = [
        rows.parallelisms,
        efficacy,
        rows.sizes / max(len(objective), 1),
        rows.integer_sizes / np.maximum(rows.sizes, 1),
        efficacy / np.where(side > _TINY, side, 1),
        _summarise(rows.values, rows.sizes, np.where(violates_upper, norms, -norms)),
        np.repeat(objective_summary, len(norms), axis=0),
    ]
    return np.column_stack(columns).astype(np.float32)


def _summarise(values: np.ndarray, sizes: np.ndarray, norms: np.ndarray) -> np.ndarray:
    """Mean, max, min and deviation [rows, 4] of each row over its signed norm. A row of zeros gives zeros."""
    summary = np.zeros((len(sizes), 4))
    filled = (sizes > 0) & (np.abs(norms) > _TINY)
    starts = (np.cumsum(sizes) - sizes)[sizes > 0]
    total, largest, smallest = (
        reduction.reduceat(values, starts)[filled[sizes > 0]] / norms[filled]
        for reduction in (np.add, np.maximum, np.minimum)
    )
    mean = total / sizes[filled]
    deviation = np.sqrt(np.maximum(1 / sizes[filled] - mean**2, 0))  # The squares of a unit row sum to 1.
    summary[filled] = np.column_stack([mean, np.maximum(largest, smallest), np.minimum(largest, smallest), deviation])
    return summary
