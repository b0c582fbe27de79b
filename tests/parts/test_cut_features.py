import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hemjax.parts.cuts.rounds import CutRound, CutRows, cut_features
from hemjax.parts.cuts.rules import best_cuts, no_cuts, random_cuts


def one_cut(values, lower, upper, activity):
    fields = [len(values)], [1], [lower], [upper], [activity], [0.5]
    return CutRows(np.array(values, dtype=float), *map(np.array, fields))


def test_features_of_a_cut_worked_out_on_paper():
    # 3x - 4y <= 2 at a point where the left side is 7, with the objective (2, 0, -1, 2).
    features = cut_features(one_cut([3, -4], -1e20, 2, 7), np.array([2.0, 0, -1, 2]))
    objective = [0.25, 2 / 3, -1 / 3, np.sqrt(0.25 - 0.0625)]
    np.testing.assert_allclose(features, [[0.5, 1, 0.5, 0.5, 2.5, -0.1, 0.6, -0.8, 0.7, *objective]], rtol=1e-6)


@given(
    st.lists(st.integers(1, 9) | st.integers(-9, -1), min_size=1, max_size=6), st.integers(-5, 5), st.floats(0.01, 99)
)
def test_features_ignore_the_sign_and_scale_of_a_row(values, side, scale):
    objective = np.arange(6.0)
    plain = cut_features(one_cut(values, -1e20, side, side + 1), objective)
    flipped = cut_features(one_cut(-scale * np.array(values), -scale * side, 1e20, -scale * (side + 1)), objective)
    assert np.isfinite(plain).all()
    np.testing.assert_allclose(plain, flipped, rtol=1e-5, atol=1e-6)


def test_an_empty_cut_and_a_zero_objective_give_finite_features():
    assert np.isfinite(cut_features(one_cut([], -1e20, -1, 0), np.zeros(3))).all()


def test_rules_keep_their_ratio_and_the_limit():
    features = np.zeros((10, 13))
    features[:, 1] = [0, 5, 1, 9, 2, 3, 8, 4, 6, 7]
    cuts, rng = CutRound(features, np.zeros(4), limit=4), np.random.default_rng(0)
    assert list(best_cuts(cuts, rng, ratio=0.3).order) == [3, 6, 9]
    assert len(set(random_cuts(cuts, rng, ratio=1).order)) == 4
    assert len(no_cuts(cuts, rng).order) == 0
