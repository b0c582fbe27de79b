"""What a cut selector sees and replies, and the features of a cut."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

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
    view: CutView = None  # type: ignore[assignment]  # from SCIP alone, and valid until the selector returns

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
    lower: np.ndarray  # [cuts]
    upper: np.ndarray  # [cuts]
    activities: np.ndarray  # [cuts] a @ x at the LP solution
    parallelisms: np.ndarray  # [cuts] absolute cosine with the objective

    @property
    def violates_upper(self) -> np.ndarray:
        return self.activities - self.upper >= self.lower - self.activities


class CutView(Protocol):
    """More about a round's cuts, read from the solver on demand."""

    @property
    def rows(self) -> CutRows: ...

    def names(self) -> list[str]: ...

    def fractional_normals(self) -> np.ndarray:
        """Each cut as `a @ x <= b` at unit norm, on the columns strictly inside their bounds: [cuts, those columns].

        Where the cuts have very many entries, the densest are left at zero.
        """

    def look_ahead(self) -> np.ndarray:
        """Each cut's dual [cuts], at unit norm, in the LP with all of them added. It costs that LP's solve."""


def cut_features(rows: CutRows, objective: np.ndarray) -> np.ndarray:
    """The 13 features [cuts, 13] of each cut, written as `a @ x <= b` with unit norm so sign and scale drop out."""
    above, below = rows.activities - rows.upper, rows.lower - rows.activities
    violates_upper = rows.violates_upper
    norms, summaries = _summarise(rows.values, rows.sizes, np.where(violates_upper, 1, -1))
    efficacy = np.maximum(above, below) / norms
    side = np.abs(np.where(violates_upper, rows.upper, rows.lower)) / norms
    _, objective_summary = _summarise(objective, np.array([len(objective)]), np.ones(1))
    columns = [
        rows.parallelisms,
        efficacy,
        rows.sizes / max(len(objective), 1),
        rows.integer_sizes / np.maximum(rows.sizes, 1),
        efficacy / np.where(side > _TINY, side, 1),
        summaries,
        np.repeat(objective_summary, len(norms), axis=0),
    ]
    return np.column_stack(columns).astype(np.float32)


def _summarise(values: np.ndarray, sizes: np.ndarray, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's norm, and its mean, max, min and deviation [rows, 4] at unit norm. An empty row gives zeros."""
    starts, totals = (np.cumsum(sizes) - sizes)[sizes > 0], np.zeros((4, len(sizes)))
    terms = (np.add, values * values), (np.add, values), (np.maximum, values), (np.minimum, values)
    totals[:, sizes > 0] = [reduction.reduceat(term, starts) for reduction, term in terms]
    norms, counts = np.maximum(np.sqrt(totals[0]), _TINY), np.maximum(sizes, 1)
    total, one_end, other_end = totals[1:] * signs / norms
    deviation = np.sqrt(np.maximum(totals[0] / norms**2 / counts - (total / counts) ** 2, 0))
    ends = np.maximum(one_end, other_end), np.minimum(one_end, other_end)
    return norms, np.column_stack([total / counts, *ends, deviation])
