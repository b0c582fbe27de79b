import itertools

import jax
import numpy as np
import pytest
from pyscipopt import SCIP_PARAMSETTING, SCIP_RESULT, Conshdlr, Model, quicksum
from scipy import sparse

import hemjax
from hemjax import Policy
from hemjax.parts.local_search import core as core_module
from hemjax.parts.local_search.core import padded_core
from hemjax.parts.local_search.heuristic import EFFORT, SOLO
from hemjax.parts.local_search.part import LocalSearch
from hemjax.parts.local_search.walk import advance, begin
from hemjax.solvers.files.reading import open_model

BARE = {
    "branching/pscost/priority": 1_000_000,
    "separating/maxroundsroot": 0,
    "presolving/maxrounds": 0,
    **{name: -1 for name in Model().getParams() if name.startswith("heuristics/") and name.endswith("/freq")},
}
"""At the root, only the local search can find a solution."""


def signed(seed=0, sense="maximize"):
    """Costs and coefficients of both signs, rows of all three senses, and a constant in the objective."""
    rng, model = np.random.default_rng(seed), Model()
    model.hideOutput()
    items = [model.addVar(f"x{index}", "B") for index in range(40)]
    for sign in (1, -1) * 4:
        load = quicksum(int(rng.integers(-20, 60)) * item for item in items)
        model.addCons(sign * load <= (350 if sign > 0 else -150))
    model.addCons(quicksum(items[:6]) == 2)
    model.setObjective(quicksum(rng.uniform(-5, 20) * item for item in items) + 1000, sense)
    return model, items


def attached_and_solved(model, settings=BARE, **limits):
    attached = hemjax.attach(model, Policy.of(settings, LocalSearch()))
    model.setParams(limits)
    model.optimize()
    assert attached.error is None
    return attached.reports()["local_search"]


@pytest.mark.parametrize("seed", range(4))
def test_the_walk_reaches_the_optimum_of_a_tiny_core_and_keeps_its_books(seed):
    rng = np.random.default_rng(seed)
    matrix, costs = rng.integers(-2, 6, (9, 12)) * (rng.random((9, 12)) < 0.5), rng.integers(0, 20, 12)
    sides = matrix @ (rng.random(12) < 0.6)
    points = np.array(list(itertools.product((0, 1), repeat=12)))
    optimum = (points @ costs)[(points @ matrix.T >= sides).all(1)].min()
    core = jax.device_put(padded_core(sparse.csr_array(matrix), sides, np.zeros(9), costs, np.zeros(12)))
    walk = jax.device_get(
        jax.jit(advance)(None, core, jax.jit(begin)(None, core, np.float32(1e30), np.uint32(seed)), 3000)
    )
    assert (matrix @ walk.best[:12] >= sides).all()
    assert walk.best[:12] @ costs == optimum
    np.testing.assert_array_equal(walk.slacks[:9], matrix @ walk.point[:12] - sides)
    assert sorted(walk.order[: walk.on]) == np.flatnonzero(walk.point).tolist()


def test_it_keeps_a_solution_that_costs_nothing():
    core = jax.device_put(padded_core(sparse.csr_array([[1, -1]]), np.zeros(1), np.zeros(1), np.ones(2), np.ones(2)))
    walk = jax.jit(advance)(None, core, jax.jit(begin)(None, core, np.float32(1e30), np.uint32(0)), 100)
    assert not walk.best.any()


@pytest.mark.parametrize("family", ["setcover", "auctions"])
def test_at_the_root_it_comes_close_to_the_optimum(family, tmp_path):
    sizes = {"setcover": {"rows": 300, "columns": 400}, "auctions": {"items": 60, "bids": 250}}[family]
    for path in hemjax.generate(family, tmp_path, count=3, seed=103, **sizes):
        with open_model(path) as model:
            assert attached_and_solved(model, BARE | {EFFORT: 15.0}, **{"limits/nodes": 1}) > 0
            assert model.getObjVal() == pytest.approx(hemjax.solve(path, Policy.of(BARE)).objective, rel=0.015)


@pytest.mark.parametrize("sense", ["maximize", "minimize"])
@pytest.mark.parametrize("settings", [BARE, {SOLO: False}, {}], ids=["bare", "beside the others", "presolved"])
def test_it_keeps_the_answer_with_signs_and_equations(sense, settings):
    (model, _), (plain, _) = signed(sense=sense), signed(sense=sense)
    assert attached_and_solved(model, settings, **{"limits/autorestartnodes": 5}) > 0
    plain.optimize()
    assert model.getObjVal() == pytest.approx(plain.getObjVal())


def test_a_solution_that_the_users_own_constraint_forbids_is_not_taken():
    class NotTheseTwo(Conshdlr):
        def conscheck(self, constraints, solution, *_):
            return self._verdict(solution, SCIP_RESULT.INFEASIBLE)

        def consenfolp(self, *_):
            verdict = self._verdict(None, SCIP_RESULT.CONSADDED)
            if verdict["result"] == SCIP_RESULT.CONSADDED:
                self.model.addCons(quicksum(pair) <= 1)
            return verdict

        def _verdict(self, solution, otherwise):
            is_fine = sum(self.model.getSolVal(solution, item) for item in pair) < 1.5
            return {"result": SCIP_RESULT.FEASIBLE if is_fine else otherwise}

        def conslock(self, *_):
            pass

    plain, items = signed()
    plain.optimize()
    chosen = [index for index, item in enumerate(items) if plain.getVal(item) > 0.5][-2:]
    plain.freeTransform()
    plain.addCons(quicksum(items[index] for index in chosen) <= 1)
    plain.optimize()
    model, items = signed()
    pair = [items[index] for index in chosen]
    model.setParams({"misc/allowstrongdualreds": False, "misc/allowweakdualreds": False, "misc/usesymmetry": 0})
    model.includeConshdlr(NotTheseTwo(), "pair", "", enfopriority=-1, chckpriority=-1, needscons=False)
    attached_and_solved(model, BARE | {EFFORT: 15.0})
    assert model.getObjVal() == pytest.approx(plain.getObjVal())


def test_it_leaves_alone_a_mixed_model_a_large_one_and_a_user_who_wants_no_heuristics(monkeypatch):
    model, items = signed()
    model.addCons(model.addVar("flow", obj=1) <= quicksum(items) / 3)
    assert attached_and_solved(model) == 0
    model, _ = signed()
    model.setHeuristics(SCIP_PARAMSETTING.OFF)
    assert attached_and_solved(model, {}) == 0
    monkeypatch.setattr(core_module, "_MOST_ENTRIES", 100)
    assert attached_and_solved(signed()[0]) == 0


def test_it_turns_the_costly_heuristics_off_but_keeps_the_dives_that_pseudocosts_need():
    model, _ = signed()
    attached_and_solved(model, {})
    assert model.getParam("heuristics/rins/freq") == -1 < model.getParam("heuristics/farkasdiving/freq")
    model, _ = signed()
    attached_and_solved(model, {SOLO: False})
    assert model.getParam("heuristics/rins/freq") > 0


@pytest.mark.parametrize("solver", ["highs", "gurobi"])
def test_it_gives_another_solver_a_start_close_to_the_optimum(solver, tmp_path):
    [path] = hemjax.generate("setcover", tmp_path, count=1, seed=103, rows=150, columns=300)
    result = hemjax.solve(path, Policy.of({EFFORT: 15.0}, LocalSearch(), solver=solver))
    stock = hemjax.solve(path, solver=solver)
    assert (result.solver, result.objective) == (solver, pytest.approx(stock.objective))
    assert result.progress[0].objective <= 1.02 * stock.objective < stock.progress[0].objective
