"""Whether an instance is like others, judged by a few cheap features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from hemjax.data.problem import Problem

Traits = Sequence[float]

# Each trait, and how far past the training range it may lie.
SLACK = {
    "log_columns": math.log(4.5),
    "log_rows": math.log(4.5),
    "log_rows_per_column": math.log(2.5),
    "log_row_length": math.log(3),
    "binary_share": 0.2,
    "integer_share": 0.2,
    "objective_density": 0.3,
    "equality_share": 0.2,
    "unit_coefficient_share": 0.25,
    "nonlinear_share": 0.01,
}
_NAMES = list(SLACK)
_SIZES = _NAMES.index("log_columns"), _NAMES.index("log_rows")
_SLACKS = np.array(list(SLACK.values()))
_COUNTED_FROM_ONE = ("log_rows", "log_row_length")  # These are the logarithm of one more than the count.
_SAMPLE = 200


def sample_of(size: int) -> np.ndarray:
    """Golden-ratio steps spread over a list without falling in step with a model's repeating blocks."""
    return np.arange(size) if size <= _SAMPLE else (np.arange(_SAMPLE) * 0.6180339887 % 1 * size).astype(int)


def traits_of(
    shape: tuple[int, int],
    *,
    costs: ArrayLike,
    integer_spans: ArrayLike,
    lengths: ArrayLike,
    are_equations: ArrayLike,
    are_uniform: ArrayLike,
    nonlinear_share: float = 0.0,
) -> list[float]:
    """From a sample of the columns and of the linear rows. A row is uniform if its entries have one size."""
    rows, columns = shape
    # A file's binaries may be declared as integers between 0 and 1.
    binaries = np.count_nonzero(np.asarray(integer_spans) <= 1)
    traits = {
        "log_columns": math.log(columns),
        "log_rows": math.log(1 + rows),
        "log_rows_per_column": math.log((1 + rows) / columns),
        "log_row_length": math.log(1 + _mean(lengths)),
        "binary_share": binaries / np.size(costs),
        "integer_share": (np.size(integer_spans) - binaries) / np.size(costs),
        "objective_density": np.count_nonzero(costs) / np.size(costs),
        "equality_share": _mean(are_equations),
        "unit_coefficient_share": _mean(are_uniform),
        "nonlinear_share": nonlinear_share,
    }
    return [float(traits[name]) for name in SLACK]


def problem_traits(problem: Problem) -> list[float]:
    matrix = problem.matrix
    rows, columns = map(sample_of, matrix.shape)
    starts, lengths = matrix.indptr[rows], matrix.indptr[rows + 1] - matrix.indptr[rows]
    firsts = np.cumsum(lengths) - lengths
    sizes = np.abs(matrix.data[np.repeat(starts - firsts, lengths) + np.arange(lengths.sum())])
    uniform = np.ones(len(rows), bool)
    uniform[lengths > 0] = np.equal(*(end.reduceat(sizes, firsts[lengths > 0]) for end in (np.minimum, np.maximum)))
    return traits_of(
        matrix.shape,
        costs=problem.cost[columns],
        integer_spans=(problem.upper[columns] - problem.lower[columns])[problem.is_integer[columns]],
        lengths=lengths,
        are_equations=problem.row_lower[rows] == problem.row_upper[rows],
        are_uniform=uniform,
    )


def integral_share(traits: Traits) -> float:
    """Of the variables, binary or integer."""
    return traits[_NAMES.index("binary_share")] + traits[_NAMES.index("integer_share")]


def _mean(values: ArrayLike) -> float:
    return float(np.asarray(values).sum() / max(np.size(values), 1))


@dataclass(frozen=True)
class Envelope:
    """The range of each trait over a set of instances."""

    low: Traits
    high: Traits

    def distance(self, traits: Traits) -> float:
        """How far outside the range the furthest trait lies. Up to 1 counts as alike."""
        return float(self._excess(traits).max())

    def total_distance(self, traits: Traits) -> float:
        """The same, added up over all traits outside the range."""
        return float(self._excess(traits).clip(0).sum())

    def furthest(self, traits: Traits) -> str:
        """The trait that lies furthest outside the range, in words."""
        index = int(np.argmax(self._excess(traits)))
        name, shown = _NAMES[index], math.exp if _NAMES[index].startswith("log_") else float
        own, low, high = (
            f"{shown(side[index]) - (name in _COUNTED_FROM_ONE):.4g}" for side in (traits, self.low, self.high)
        )
        return f"{name.removeprefix('log_').replace('_', ' ')} {own}, where training had {low} to {high}"

    def _excess(self, traits: Traits) -> np.ndarray:
        return np.maximum(np.subtract(self.low, traits), np.subtract(traits, self.high)) / _SLACKS

    def growth(self, traits: Traits) -> float:
        """How many times more rows or columns than the largest instance in range, and at least 1."""
        return math.exp(max(0, *(traits[size] - self.high[size] for size in _SIZES)))

    def stretched(self, factor: float) -> Envelope:
        """To that many times the rows and the columns."""
        return Envelope(self.low, [end + math.log(factor) * (index in _SIZES) for index, end in enumerate(self.high)])


def envelope_of(instances: Sequence[Traits]) -> Envelope:
    return Envelope(np.min(instances, axis=0).tolist(), np.max(instances, axis=0).tolist())


def find_kinds(instances: Sequence[Traits], *, most: int, smallest: int) -> list[list[int]]:
    """Group instances that a chain of look-alikes connects. Groups too small to learn from join the nearest one."""
    from scipy.cluster.hierarchy import fclusterdata  # Slow to import, and a plain solve never needs it.

    if len(instances) < 2 * smallest:
        return [list(range(len(instances)))]
    labels = fclusterdata(np.divide(instances, _SLACKS), t=0.75, criterion="distance", metric="chebyshev")
    groups = sorted((np.flatnonzero(labels == label).tolist() for label in np.unique(labels)), key=len, reverse=True)
    kinds = [group for group in groups[:most] if len(group) >= smallest] or groups[:1]
    envelopes = [envelope_of([instances[index] for index in kind]) for kind in kinds]
    for group in groups[len(kinds) :]:
        for index in group:
            kinds[np.argmin([envelope.distance(instances[index]) for envelope in envelopes])].append(index)
    return kinds
