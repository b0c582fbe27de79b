"""Speed-ups with their uncertainty. Times come as [instances, seeds], paired across the two sides."""

from dataclasses import dataclass

import numpy as np

SHIFT = 1.0
RESAMPLES = 5000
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
    from scipy import stats  # A third of a second to import, which a plain solve must not pay.

    logs = np.log(np.stack([baseline, candidate]) + shift).mean(axis=2)
    instances = logs.shape[1]

    def ratio(sample: np.ndarray) -> np.ndarray:
        means = np.maximum(np.exp(logs[:, sample].mean(axis=-1)) - shift, _FLOOR)
        return means[0] / means[1]

    rng = np.random.default_rng(0)
    resampled = [ratio(rng.integers(instances, size=instances)) for _ in range(RESAMPLES)]
    low, high = np.percentile(resampled, [2.5, 97.5])
    differences = logs[0] - logs[1]
    p_value = stats.wilcoxon(differences[differences != 0]).pvalue if np.count_nonzero(differences) > 1 else 1.0
    return Speedup(float(ratio(np.arange(instances))), float(low), float(high), float(p_value))
