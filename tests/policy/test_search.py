import csv
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyscipopt import SCIP_PARAMSETTING, Model, quicksum
from scipy import sparse
from scipy.optimize import LinearConstraint, milp

import hemjax
from hemjax import Policy, Problem
from hemjax.data.generators import facility, setcover
from hemjax.parts.prediction.part import Prediction
from hemjax.policy.search import searcher
from hemjax.policy.search.dive import Diver
from hemjax.policy.search.heuristic import Effort
from hemjax.policy.search.neighbourhoods import Neighbourhoods
from hemjax.policy.search.submip import reduced, remainder, trust_region
from hemjax.solvers.files.reading import freeing, open_model
from hemjax.solvers.first_order import FirstOrderLp
from hemjax.solvers.scip.arrays import open_problem
from hemjax.solvers.scip.bulk import Columns, build, read_linear_rows

SEARCH = Policy([Prediction()])


def mixed(seed, rows=6, columns=9, integer_share=0.6):
    """Any signs, ranges and equations, around a point that satisfies them."""
    rng = np.random.default_rng(seed)
    matrix = rng.integers(-4, 5, (rows, columns)) * (rng.random((rows, columns)) < 0.35)
    lower = rng.integers(-2, 1, columns) * 1.0
    upper = lower + rng.integers(1, 4, columns)
    point = rng.integers(lower, upper + 1)
    below, above = (rng.choice([0, 2, np.inf], rows) for _ in range(2))
    sides, is_integer = (matrix @ point - below, matrix @ point + above), rng.random(columns) < integer_share
    cost, maximize = rng.integers(-9, 10, columns) * 1.0, bool(seed % 2)
    return Problem(cost, sparse.csr_array(matrix * 1.0), *sides, lower, upper, is_integer, maximize, 3.5), point


def optimum(problem, fixings=None):
    fixings = np.full(len(problem.cost), np.nan) if fixings is None else fixings
    bounds = tuple(np.where(np.isnan(fixings), bound, fixings) for bound in (problem.lower, problem.upper))
    rows = LinearConstraint(problem.matrix, problem.row_lower, problem.row_upper)
    found = milp(problem.minimised_cost, constraints=rows, integrality=problem.is_integer, bounds=bounds)
    return None if found.x is None else pytest.approx(problem.cost @ found.x + problem.offset, abs=1e-4)


def is_feasible(problem, values):
    activities = problem.matrix @ values
    slacks = activities - problem.row_lower, problem.row_upper - activities
    return np.concatenate([*slacks, values - problem.lower, problem.upper - values]).min() > -1e-5


@given(st.integers(0, 9999))
def test_a_model_built_in_bulk_reads_back_the_same(seed):
    problem, _ = mixed(seed)
    columns = build(problem)
    with freeing(columns.model):
        read, is_linear = read_linear_rows(Columns.of(columns.model))
    assert (is_linear, read.maximize, read.offset) == (True, problem.maximize, problem.offset)
    np.testing.assert_array_equal(read.matrix.toarray(), problem.matrix.toarray())
    for name in ("cost", "lower", "upper", "row_lower", "row_upper", "is_integer"):
        np.testing.assert_array_equal(getattr(read, name), getattr(problem, name))


@given(st.integers(0, 9999), st.booleans())
def test_a_sub_mip_has_the_optimum_of_the_model_with_those_variables_fixed(seed, is_planted):
    (problem, point), rng = mixed(seed), np.random.default_rng(seed)
    values = point if is_planted else problem.lower
    fixings = np.where(problem.is_integer & (rng.random(len(point)) < 0.7), values, np.nan)
    submip = reduced(problem, fixings)
    with freeing(submip.columns.model) as model:
        model.hideOutput()
        model.optimize()
        assert (model.getObjVal() if model.getNSols() else None) == optimum(problem, fixings)
        assert all(is_feasible(problem, submip.whole(one)) for one in submip.columns.solutions(1))


def test_the_flows_behind_a_closed_site_are_left_out_of_the_copy():
    problem = facility(np.random.default_rng(0), customers=10, sites=6)
    fixings = np.full(len(problem.cost), np.nan)
    fixings[np.flatnonzero(problem.is_integer)[:2]] = 0
    assert len(remainder(problem, fixings)[1]) == len(problem.cost) - 2 * (1 + 10)


@pytest.mark.parametrize("radius", [1, 3])
def test_a_trust_region_lets_only_so_many_variables_leave(radius):
    ones = np.ones(8)
    problem = Problem(ones, sparse.csr_array(ones[None]), np.zeros(1), 8 * ones[:1], 0 * ones, ones, ones > 0)
    with freeing(trust_region(problem, np.array([1, 1, 1, 1, 1, 0, np.nan, np.nan]), radius).columns.model) as model:
        model.hideOutput()
        model.optimize()
        assert model.getObjVal() == 5 - radius


@given(st.integers(0, 9999))
def test_the_dive_decides_as_one_variable_after_another_would(seed):
    problem, _ = mixed(seed, rows=40, columns=150, integer_share=0.9)
    expected, diver = np.random.default_rng(seed).uniform(problem.lower, problem.upper), Diver(problem)
    choices, matrix = diver._choices(expected), problem.matrix.toarray()
    lower, upper, values = problem.lower.copy(), problem.upper.copy(), np.full(len(expected), np.nan)
    for column, choice in product(np.argsort(np.abs(choices[0] - expected), kind="stable"), choices):
        if problem.is_integer[column] and np.isnan(values[column]):
            lower[column] = upper[column] = choice[column]
            least, most = (end(matrix * lower, matrix * upper).sum(1) for end in (np.minimum, np.maximum))
            if (least <= problem.row_upper).all() and (most >= problem.row_lower).all():
                values[column] = choice[column]
            else:
                lower[column], upper[column] = problem.lower[column], problem.upper[column]
    np.testing.assert_array_equal(diver.dive(expected), values)


@pytest.mark.parametrize("seed", range(4))
def test_the_rough_lp_converges_to_the_optimum(seed):
    problem = mixed(seed)[0].relaxed()
    (rough := FirstOrderLp(problem)).advance(3000)
    assert is_feasible(problem, rough.values)
    assert problem.cost @ rough.values + problem.offset == optimum(problem)


def test_the_least_certain_variables_are_freed_and_their_number_follows_the_results():
    problem = setcover(np.random.default_rng(0), rows=50, columns=400)
    neighbourhoods, centre = Neighbourhoods(problem, np.random.default_rng(0)), np.zeros(400)
    expected = np.where(np.arange(400) < 20, 0.5, 0)

    def freed_after(outcome):
        neighbourhoods.learn(outcome, 1, has_improved=False, has_solution=False)
        return np.isnan(neighbourhoods.fixings(expected, centre, False)).sum()

    assert np.flatnonzero(np.isnan(neighbourhoods.fixings(expected, centre, False))).tolist() == list(range(20))
    assert freed_after("fruitless") < 20 < freed_after("quick")
    sizes = [freed_after("quick") for _ in range(5)]
    assert sizes[-1] == sizes[-2] < 400
    assert neighbourhoods.radius > 0


def test_the_first_solutions_wait_for_no_lp():
    problem = setcover(np.random.default_rng(0), rows=100, columns=200)
    with open_problem(problem) as model:
        hemjax.attach(model, Policy([Prediction(effort=Effort(seconds=30, head_start=30))]))
        model.presolve()
        assert model.getNLPIterations() == 0
        found = model.getPrimalbound()
    assert found <= 1.05 * optimum(problem).expected


def test_a_search_that_waits_for_the_lp_and_one_that_the_user_rules_out_do_nothing_before_it(graph, monkeypatch):
    monkeypatch.setattr(searcher.Searcher, "__init__", lambda *_: pytest.fail("it searched"))
    with open_model(graph) as model:
        waiting = hemjax.attach(model, Policy([Prediction(effort=Effort(head_start=0))]))
        model.presolve()
    with open_model(graph) as model:
        ruled_out = hemjax.attach(model, SEARCH)
        model.setHeuristics(SCIP_PARAMSETTING.OFF)
        model.optimize()
        assert model.getStatus() == "optimal"
    assert waiting.error is ruled_out.error is None


def test_it_keeps_the_answer_of_every_readable_case(cases, capfd):
    for case in csv.DictReader((cases / "expected.csv").open()):
        if case["refusal_allowed"] == "no" and case["status"] in ("optimal", "infeasible", "unbounded"):
            result = hemjax.solve(cases / case["file"], SEARCH)
            objective = pytest.approx(float(case["objective"])) if case["objective"] else None
            assert (result.status, result.objective, result.fault) == (case["status"], objective, None), case["file"]
    assert capfd.readouterr() == ("", "")


@given(st.integers(0, 9999))
def test_it_keeps_the_answer_with_any_signs_and_sides(seed):
    problem, _ = mixed(seed, rows=12, columns=25)
    with open_problem(problem) as model:
        attached = hemjax.attach(model, SEARCH)
        model.optimize()
        assert (model.getObjVal(), attached.error) == (optimum(problem), None)


def test_it_searches_a_model_with_more_than_linear_rows_and_one_that_grows_between_solves():
    model, rng = Model(), np.random.default_rng(0)
    model.hideOutput()
    taken = [model.addVar(vtype="B", obj=-float(worth)) for worth in rng.integers(1, 50, 30)]
    model.addCons(
        quicksum(float(weight) * one for weight, one in zip(rng.integers(1, 50, 30), taken, strict=True)) <= 300
    )
    model.addConsSOS1(taken[:10])
    model.addConsIndicator(taken[11] + taken[12] <= 0, taken[10], activeone=False)
    plain = Model(sourceModel=model, origcopy=True)
    hemjax.attach(model, SEARCH)
    for own in (plain, model):
        own.optimize()
    assert model.getObjVal() == pytest.approx(first := plain.getObjVal())
    model.freeTransform()
    model.addVar(vtype="B", obj=-7)
    model.optimize()
    assert model.getObjVal() == pytest.approx(first - 7)


def test_the_sub_mips_keep_the_users_tolerances_and_limits(graph, monkeypatch):
    seen, include = [], searcher.OnSolution.include
    mine = {"numerics/feastol": 1e-8, "limits/memory": 4000.0, "limits/gap": 0.001}
    monkeypatch.setattr(
        searcher.OnSolution, "include", lambda self, copy: seen.append(copy.getParams()) or include(self, copy)
    )
    with open_model(graph) as model:
        hemjax.attach(model, Policy([Prediction(effort=Effort(settings={"lp/pricing": "s"}))]))
        model.setParams(mine)
        model.optimize()
    assert seen
    assert all((mine | {"lp/pricing": "s"}).items() <= parameters.items() for parameters in seen)


def test_the_search_ends_at_the_users_limit_on_solutions():
    with open_problem(setcover(np.random.default_rng(0))) as model:
        hemjax.attach(model, Policy([Prediction(effort=Effort(1, 100))]))
        model.setParam("limits/bestsol", 2)
        model.optimize()
        assert (model.getStatus(), model.getNBestSolsFound() <= 4) == ("bestsollimit", True)
