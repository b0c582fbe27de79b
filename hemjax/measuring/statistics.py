"""Speed-ups with their uncertainty. Times come as [instances, seeds], paired across the two sides."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

SHIFT = 1.0
SMALLEST_GAIN = 1.03
RESAMPLES = 5000
_FEWEST_INSTANCES = 3
_ALLOWANCE = 1.09  # Times are not normal. In simulation, Student's own interval misses 3.5% on a side, not 2.5%.
_TIMER_NOISE = 0.02  # Instances that agree more closely than this do so by luck.
_WIDEST = 100  # Without evidence, an interval reaches this factor past 1. JSON has no infinity.
_FLOOR = 1e-9


@dataclass(frozen=True)
class Speedup:
    ratio: float
    low: float  # 95% interval over instances: the bootstrap's or Student's, whichever reaches further
    high: float
    p_value: float  # two-sided Wilcoxon signed-rank test over instances

    @property
    def ends(self) -> tuple[float, float, float]:
        return self.ratio, self.low, self.high

    def __str__(self) -> str:
        return f"{self.ratio:.2f}x [{self.low:.2f}, {self.high:.2f}]"


def shifted_geometric_mean(times: np.ndarray, shift: float = SHIFT) -> float:
    return float(np.exp(np.log(times + shift).mean()) - shift)


def speedup(baseline: np.ndarray, candidate: np.ndarray, shift: float = SHIFT) -> Speedup:
    """The baseline's shifted geometric mean over the candidate's."""
    return _Pairs.of_times(baseline, candidate, shift).speedup()


def ratio_of_means(above: np.ndarray, below: np.ndarray) -> Speedup:
    return _Pairs(np.stack([above, below]).mean(axis=2), lambda means: means).speedup()


def is_faster(without: np.ndarray, with_it: np.ndarray, shift: float) -> bool:
    """Whether the gain is worth having and its interval lies above 1. Noise passes about one time in 40, or less."""
    if without.size < 2:
        return False
    if len(without) < _FEWEST_INSTANCES:  # The evidence has to come from the seeds too.
        without, with_it = without.reshape(-1, 1), with_it.reshape(-1, 1)
    pairs = _Pairs.of_times(without, with_it, shift)
    return pairs.ratio() >= SMALLEST_GAIN and pairs.student()[0] > 1 and pairs.bootstrap()[0] > 1


@dataclass(frozen=True)
class _Pairs:
    """SciPy's statistics take a third of a second to import, which a plain solve must not pay."""

    values: np.ndarray  # [2, instances]
    undo: Callable[[np.ndarray], np.ndarray]  # takes their means back to the scale on which they are divided

    @staticmethod
    def of_times(baseline: np.ndarray, candidate: np.ndarray, shift: float) -> _Pairs:
        return _Pairs(np.log(np.stack([baseline, candidate]) + shift).mean(axis=2), lambda means: np.exp(means) - shift)

    def speedup(self) -> Speedup:
        from scipy import stats

        ratio, differences = self.ratio(), self.values[0] - self.values[1]
        if len(differences) < 2:
            return Speedup(ratio, min(ratio, 1) / _WIDEST, max(ratio, 1) * _WIDEST, 1.0)
        ends = *self.student(), *self.bootstrap()
        differences = differences[differences != 0]
        p_value = stats.wilcoxon(differences).pvalue if len(differences) > 1 else 1.0
        return Speedup(ratio, min(ends), max(ends), float(p_value))

    def ratio(self) -> float:
        return float(self._divide(self.values.mean(axis=1)))

    def student(self) -> tuple[float, float]:
        """Student's t interval for the log of the ratio. It stays honest on few instances, unlike the bootstrap.

        The standard error is the jackknife's, which leaves out each instance in turn. Differences of shifted logs
        would not do: the shift makes one and the same gain look small on quick instances and large on slow ones.
        """
        from scipy import stats

        count, ratio = self.values.shape[1], self.ratio()
        left_out = np.log(self._divide((self.values.sum(axis=1, keepdims=True) - self.values) / (count - 1)))
        error = max(left_out.std() * np.sqrt(count - 1), _TIMER_NOISE / np.sqrt(count))
        margin = min(_ALLOWANCE * stats.t.ppf(0.975, count - 1) * error, abs(np.log(ratio)) + np.log(_WIDEST))
        return float(ratio * np.exp(-margin)), float(ratio * np.exp(margin))

    def bootstrap(self) -> tuple[float, float]:
        from scipy import stats

        def ratio(above: np.ndarray, below: np.ndarray, axis: int) -> np.ndarray:
            return self._divide(np.stack([above.mean(axis), below.mean(axis)]))

        options = {"n_resamples": RESAMPLES, "batch": 500, "method": "percentile", "rng": 0}
        low, high = stats.bootstrap(tuple(self.values), ratio, paired=True, **options).confidence_interval
        return float(low), float(high)

    def _divide(self, means: np.ndarray) -> np.ndarray:
        above, below = np.maximum(self.undo(means), _FLOOR)
        return above / below
