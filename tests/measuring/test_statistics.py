import json
import subprocess
import sys
from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats

from hemjax.measuring.statistics import SHIFT, is_faster, ratio_of_means, shifted_geometric_mean, speedup


def test_shifted_geometric_mean():
    assert shifted_geometric_mean(np.array([1.0, 7.0])) == pytest.approx(3)


def test_a_uniform_gain_has_the_exact_signed_rank_p_value():
    times = np.arange(1.0, 9)[:, None]
    gain = speedup(2 * times, times, shift=0)
    timer_noise = np.exp(1.09 * stats.t.ppf(0.975, 7) * 0.02 / np.sqrt(8))
    assert (gain.ratio, gain.low, gain.high) == pytest.approx((2, 2 / timer_noise, 2 * timer_noise), rel=1e-5)
    assert gain.p_value == pytest.approx(2 / 2**8)


def test_equal_times_show_no_gain():
    gain = speedup(np.ones((5, 2)), np.ones((5, 2)))
    assert (gain.ratio, gain.p_value) == (1, 1)
    assert gain.low < 1 < gain.high == pytest.approx(1 / gain.low)
    assert not is_faster(np.ones((5, 2)), np.ones((5, 2)), SHIFT)


def test_the_interval_has_the_width_that_theory_gives():
    noise = np.random.default_rng(0).normal(0, 0.3, (200, 1))
    gain = speedup(np.exp(noise), np.ones((200, 1)), shift=0)
    assert np.log(gain.high / gain.low) == pytest.approx(2 * 1.96 * noise.std() / np.sqrt(200), rel=0.1)


def test_three_instances_get_students_interval():
    gain = speedup(np.exp([[0.1], [0.2], [0.3]]), np.ones((3, 1)), shift=0)
    low, high = stats.ttest_1samp([0.1, 0.2, 0.3], 0).confidence_interval()
    assert np.log([gain.ratio, gain.high / gain.low]) == pytest.approx([0.2, 1.09 * (high - low)])


@pytest.mark.parametrize("compare", [speedup, ratio_of_means])
@pytest.mark.parametrize(
    ("above", "below"),
    [([[9, 9]], [[1, 1]]), ([[1]], [[900]]), ([[0], [0]], [[0], [0]]), ([[0], [1e30]], [[1e30], [0]])],
)
def test_no_evidence_gives_a_finite_interval_that_holds_one(compare, above, below):
    gain = compare(np.array(above, float), np.array(below, float))
    assert 0 < gain.low < min(gain.ratio, 1) <= max(gain.ratio, 1) < gain.high
    assert json.loads(json.dumps(astuple(gain), allow_nan=False)) == list(astuple(gain))


def test_a_certain_gain_must_also_be_worth_having():
    times = np.full((100, 1), 5.0)
    assert speedup(1.02 * times, times).low > 1
    assert [is_faster(gain * times, times, SHIFT) for gain in (0.5, 1.02, 1.04)] == [False, False, True]


def test_below_three_instances_the_single_runs_are_the_evidence():
    def passes(*shape):
        return is_faster(np.full(shape, 9.0), np.ones(shape), SHIFT)

    assert [passes(0, 0), passes(1, 1), passes(1, 4), passes(2, 2)] == [False, False, True, True]
    one_gains = np.repeat([[9.0], [1], [1]], 20, axis=1)
    assert is_faster(one_gains[:2], np.ones((2, 20)), SHIFT)
    assert not is_faster(one_gains, np.ones((3, 20)), SHIFT)


def share_kept(instances, draws, *, gain=1, deviation=0.25, seconds=(0.01, 60), seeds=1, tails=np.inf, effects=0):
    """Simulate the gate. `tails` is the noise's degrees of freedom, and `effects` the spread of gains by instance."""
    rng, kept, shape = np.random.default_rng(instances), 0, (2, instances, seeds)
    for _ in range(draws):
        typical = rng.uniform(*np.log(seconds), (instances, 1))
        own_gain = np.log(gain) + rng.normal(0, effects, (instances, 1))
        noise = deviation * (rng.normal(size=shape) if tails == np.inf else rng.standard_t(tails, shape))
        times = np.exp(np.stack([typical + own_gain / 2, typical - own_gain / 2]) + noise)
        kept += is_faster(*np.minimum(times, 60), SHIFT)
    return kept / draws


NOISES = {
    "timer": {"deviation": 0.02},
    "quick": {"deviation": 0.1, "seconds": (0.01, 0.1)},
    "alike": {"deviation": 0.25, "seconds": (2, 5), "seeds": 3},
    "wide": {"deviation": 0.5},
    "heavy tails": {"tails": 2.5},
    "effects by instance": {"deviation": 0.05, "effects": 0.5, "seeds": 4},
    "time-outs": {"deviation": 0.5, "seconds": (20, 150), "seeds": 2},
}


@pytest.mark.parametrize("instances", [3, 6, 12, 30])
def test_with_no_true_gain_a_part_is_rarely_kept(instances):
    shares = {name: share_kept(instances, 1000, **noise) for name, noise in NOISES.items()}
    assert max(shares.values()) <= 0.05, shares
    assert np.mean(list(shares.values())) <= 0.025, shares


@pytest.mark.parametrize("shortest", [0.01, 0.1, 1, 6])
@pytest.mark.parametrize(("deviation", "power"), [(0.02, 1), (0.1, 1), (0.25, 0.9)])
def test_a_tenfold_gain_passes_on_three_instances_of_unlike_times(shortest, deviation, power):
    rng, times = np.random.default_rng(0), shortest * np.array([[1], [3], [10]])
    noises = rng.lognormal(0, deviation, (100, 2, 3, 1))
    assert np.mean([is_faster(times * one, times * other / 10, SHIFT) for one, other in noises]) >= power


def test_a_modest_gain_mostly_passes_on_thirty_instances():
    assert share_kept(30, 100, gain=1.25, seconds=(1, 10)) >= 0.8


def test_importing_the_module_leaves_scipys_statistics_alone():
    code = "import sys, hemjax.measuring.statistics; assert 'scipy.stats' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
