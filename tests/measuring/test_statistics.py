import numpy as np
import pytest

from hemjax.measuring.statistics import shifted_geometric_mean, speedup


def test_shifted_geometric_mean():
    assert shifted_geometric_mean(np.array([1.0, 7.0])) == pytest.approx(3)


def test_a_uniform_gain_has_the_exact_signed_rank_p_value():
    times = np.arange(1.0, 9)[:, None]
    gain = speedup(2 * times, times, shift=0)
    assert (gain.ratio, gain.low, gain.high) == pytest.approx((2, 2, 2))
    assert gain.p_value == pytest.approx(2 / 2**8)


def test_equal_times_show_no_gain():
    gain = speedup(np.ones((5, 2)), np.ones((5, 2)))
    assert (gain.ratio, gain.p_value) == (1, 1)


def test_the_interval_has_the_width_that_theory_gives():
    noise = np.random.default_rng(0).normal(0, 0.3, (200, 1))
    gain = speedup(np.exp(noise), np.ones((200, 1)), shift=0)
    assert np.log(gain.high / gain.low) == pytest.approx(2 * 1.96 * noise.std() / np.sqrt(200), rel=0.1)
