import inspect
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import hemjax
from hemjax.data.generators import GENERATORS, auctions, facility, indset, knapsack, lot_sizing, setcover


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


def test_an_assignment_is_the_cheapest_that_fits():
    problem = GENERATORS["assignment"](np.random.default_rng(0), agents=3, jobs=7)
    costs, room = problem.cost.reshape(3, 7), problem.row_upper[7:]
    work = problem.matrix[7:].sum(axis=0).reshape(3, 7)
    plans = (np.eye(3)[:, agents] for agents in product(range(3), repeat=7))
    cheapest = min((costs * plan).sum() for plan in plans if ((work * plan).sum(axis=1) <= room).all())
    assert hemjax.solve(problem).objective == pytest.approx(cheapest)


def test_a_job_shops_schedule_has_no_overlap_and_ends_with_its_last_task():
    lengths = np.random.default_rng(0).integers(1, 100, (4, 3))
    result = hemjax.solve(GENERATORS["job-shop"](np.random.default_rng(0), jobs=4, machines=3))
    starts = np.reshape([result.values[f"start_{job}_{machine}"] for job, machine in np.ndindex(4, 3)], (4, 3)).round()
    ends = starts + lengths
    for one, other in combinations(np.ndindex(4, 3), 2):
        assert (one[0] != other[0] and one[1] != other[1]) or ends[one] <= starts[other] or ends[other] <= starts[one]
    assert ends.max() == pytest.approx(result.objective)
    assert result.objective < lengths.sum()


@given(st.integers(0, 999), st.integers(2, 30), st.integers(1, 60))
def test_each_bid_of_an_auction_pays_for_a_bundle(seed, items, bids):
    problem = auctions(np.random.default_rng(seed), items=items, bids=bids)
    matrix = problem.matrix.toarray()
    assert (matrix.shape[1], problem.maximize, set(problem.row_upper)) == (bids, True, {1})
    assert set(np.unique(matrix)) <= {0, 1}
    assert min(matrix.sum(axis=0).min(), matrix.sum(axis=1).min()) >= 1
    assert problem.cost.min() > 0


def test_an_auction_has_a_row_for_each_item_and_for_each_bidder_of_three_to_six_bids():
    matrix = auctions(np.random.default_rng(0)).matrix.toarray()
    bidders = matrix[100:]
    assert (matrix.shape[1], set(bidders.sum(axis=1)), bidders.sum(axis=0).max()) == (500, {3, 4, 5, 6}, 1)
    assert all(len(set(matrix[:100, own > 0].sum(axis=0))) == 1 for own in bidders)


def test_facility_gives_the_instances_of_the_published_results():
    problem = facility(np.random.default_rng([11, 0]))
    assert problem.matrix.shape == (2501, 2440)
    assert (problem.cost.sum(), problem.matrix.sum()) == pytest.approx((278231.294679915, 36720))


@pytest.mark.parametrize("seed", range(6))
def test_the_tightest_facilities_and_lots_are_feasible(seed):
    rng = np.random.default_rng(seed)
    assert hemjax.solve(facility(rng, customers=5, sites=7, ratio=1)).status == "optimal"
    assert hemjax.solve(lot_sizing(rng, items=3, periods=4, load=3)).status == "optimal"


def test_a_lot_needs_a_set_up_and_none_is_made_in_vain():
    problem = lot_sizing(np.random.default_rng(0), items=3, periods=6)
    values = hemjax.solve(problem).values
    made, set_up = (np.array([values[f"{name}_{i}_{t}"] for i, t in np.ndindex(3, 6)]) for name in ("make", "setup"))
    assert np.array_equal(made > 1e-3, set_up > 0.5)
    assert made.sum() == pytest.approx(problem.row_lower[:18].sum())
    assert set_up.sum() < 18


@pytest.mark.parametrize("family", GENERATORS)
def test_a_size_that_is_no_usable_number_is_refused_by_name(family, tmp_path):
    for size in list(inspect.signature(GENERATORS[family]).parameters.values())[1:]:
        for value in [np.nan, np.inf, -np.inf, 1e308, 10**400, "9", None] + [10.5] * (size.annotation is int):
            with pytest.raises(hemjax.InputError, match=f"^{size.name} "):
                hemjax.generate(family, tmp_path, **{size.name: value})
        with pytest.raises(hemjax.InputError, match=f"^{family} needs"):
            hemjax.generate(family, tmp_path, **{size.name: -1})
    assert not list(tmp_path.iterdir())


def test_counts_are_whole_numbers_of_any_type(tmp_path):
    [path] = hemjax.generate("knapsack", tmp_path, count=1.0, seed=np.int64(3), items=10.0)
    assert hemjax.generate("knapsack", tmp_path, count=1, seed=3, items=10) == [path]
    for name in ("count", "seed"):
        with pytest.raises(hemjax.InputError, match=f"{name} must be a whole number"):
            hemjax.generate("knapsack", tmp_path, **{name: 1.5})
