"""Speed-ups with their uncertainty. Times come as [instances, seeds], paired across the two sides."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

SHIFT = 1.0
RESAMPLES = 5000
_AT_ONCE = 100
_FLOOR = 1e-9


@dataclass(frozen=True)
class Speedup:
    ratio: float
    low: float  # 95% bootstrap interval over instances
    high: float
    p_value: float  # two-sided Wilcoxon signed-rank test over instances

    def __str__(self) -> str:
        return f"{self.ratio:.2f}x [{self.low:.2f}, {self.high:.2f}]"


def shifted_geometric_mean(times: np.ndarray, shift: float = SHIFT) -> float:
    return float(np.exp(np.log(times + shift).mean()) - shift)


def speedup(baseline: np.ndarray, candidate: np.ndarray, shift: float = SHIFT) -> Speedup:
    """The baseline's shifted geometric mean over the candidate's."""
    logs = np.log(np.stack([baseline, candidate]) + shift).mean(axis=2)
    return _paired(logs, lambda means: np.exp(means) - shift)


def ratio_of_means(above: np.ndarray, below: np.ndarray) -> Speedup:
    return _paired(np.stack([above, below]).mean(axis=2), lambda means: means)


def _paired(values: np.ndarray, undo: Callable[[np.ndarray], np.ndarray]) -> Speedup:
    """`values` is [2, instances], and `undo` takes their means back to the scale on which they are divided."""
    from scipy import stats  # A third of a second to import, which a plain solve must not pay.

    instances, rng = values.shape[1], np.random.default_rng(0)

    def ratio(sample: np.ndarray) -> np.ndarray:
        means = np.maximum(undo(values[:, sample].mean(axis=-1)), _FLOOR)
        return means[0] / means[1]

    resampled = [ratio(rng.integers(instances, size=(_AT_ONCE, instances))) for _ in range(RESAMPLES // _AT_ONCE)]
    low, high = np.percentile(resampled, [2.5, 97.5])
    differences = values[0] - values[1]
    differences = differences[differences != 0]
    p_value = stats.wilcoxon(differences).pvalue if len(differences) > 1 else 1.0
    return Speedup(float(ratio(np.arange(instances))), float(low), float(high), float(p_value))
