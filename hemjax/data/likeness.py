"""Whether an instance is like others, judged by a few cheap features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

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
_SLACKS = np.array(list(SLACK.values()))


@dataclass(frozen=True)
class Envelope:
    """The range of each trait over a set of instances."""

    low: Traits
    high: Traits

    def distance(self, traits: Traits) -> float:
        """How far outside the range the furthest trait lies. Up to 1 counts as alike."""
        return float((np.maximum(np.subtract(self.low, traits), np.subtract(traits, self.high)) / _SLACKS).max())

    def growth(self, traits: Traits) -> float:
        """How many times more rows or columns than the largest instance in range, and at least 1."""
        sizes = [_NAMES.index("log_columns"), _NAMES.index("log_rows")]
        return math.exp(max(0, *(traits[size] - self.high[size] for size in sizes)))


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
