import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import hemjax
from hemjax.data.generators import GENERATORS, indset, knapsack, setcover


@given(st.integers(0, 999), st.integers(10, 60), st.integers(5, 60), st.floats(0.21, 1))
def test_setcover_covers_every_row_and_uses_each_column_twice(seed, rows, columns, density):
    problem = setcover(np.random.default_rng(seed), rows=rows, columns=columns, density=density)
    matrix = problem.matrix.toarray()
    assert set(np.unique(matrix)) <= {0, 1}
    assert matrix.sum() == int(rows * columns * density)
    assert matrix.sum(axis=0).min() >= 2
    assert matrix.sum(axis=1).min() >= 1
    assert 1 <= problem.cost.min() <= problem.cost.max() <= 100


def test_indset_rows_cover_each_edge_of_the_graph_once():
    matrix = indset(np.random.default_rng(0)).matrix.toarray()
    shared_rows = np.triu(matrix.T @ matrix, k=1)
    assert shared_rows.max() == 1
    assert shared_rows.sum() == (500 - 4) * 4
    assert matrix.sum(axis=1).max() > 2
    assert 1900 < len(matrix) < 1984


def test_knapsack_has_room_for_half_the_weight():
    problem = knapsack(np.random.default_rng(0))
    assert problem.matrix.shape == (72, 720)
    weights = problem.cost[:60]
    assert 10 <= weights.min() <= weights.max() <= 19
    assert problem.row_upper[:12].sum() == weights.sum() // 2
    assert np.array_equal(problem.matrix.toarray()[:12].sum(axis=0), problem.cost)


@pytest.mark.parametrize("family", [name for name in GENERATORS if name != "load-balancing"])
def test_files_depend_on_seed_and_number_alone(family, tmp_path):
    def contents(folder, count, seed):
        return [path.read_bytes() for path in hemjax.generate(family, tmp_path / folder, count=count, seed=seed)]

    first = contents("a", 2, 0)
    assert contents("b", 1, 0) == first[:1]
    assert len({*first, *contents("c", 2, 1)}) == 4


def test_generating_never_overwrites_a_different_instance(tmp_path):
    hemjax.generate("knapsack", tmp_path, count=1)
    hemjax.generate("knapsack", tmp_path, count=1)
    with pytest.raises(hemjax.InputError, match="different instance"):
        hemjax.generate("knapsack", tmp_path, count=1, items=10)


@pytest.mark.parametrize(
    ("family", "sizes", "cause"),
    [("tsp", {}, "no family"), ("indset", {"rows": 5}, "no option rows"), ("setcover", {"rows": 10**9}, "the limit")],
)
def test_bad_requests_are_refused(family, sizes, cause, tmp_path):
    with pytest.raises(hemjax.InputError, match=cause):
        hemjax.generate(family, tmp_path, **sizes)


@pytest.mark.parametrize(
    ("family", "shape", "nonzeros"),
    [("item-placement", (195, 1083), 7440), ("mik", (195, 270), 9270), ("load-balancing", (64_300, 61_000), 360_000)],
)
def test_generated_shapes_are_those_of_the_public_files(family, shape, nonzeros):
    matrix = GENERATORS[family](np.random.default_rng(0)).matrix
    assert (*matrix.shape, matrix.nnz) == pytest.approx((*shape, nonzeros), rel=0.05 * (nonzeros > 10**5))


@pytest.mark.parametrize("seed", range(4))
def test_a_corridor_is_connected_and_holds_the_reserves(seed):
    result = hemjax.solve(GENERATORS["corridor"](np.random.default_rng(seed), side=5))
    bought = np.array([result.values[f"buy_{parcel}"] > 0.5 for parcel in range(25)]).reshape(5, 5)
    assert (ndimage.label(bought)[1], bought[0, 0], bought[4, 4], bought.all()) == (1, True, True, False)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("family", "sizes"),
    [("load-balancing", {"workers": 600, "workloads": 6}), ("production-planning", {"products": 9})],
)
def test_generated_lps_have_an_optimum(family, sizes, seed):
    assert hemjax.solve(GENERATORS[family](np.random.default_rng(seed), **sizes), relax=True).status == "optimal"
