from dataclasses import replace

import numpy as np
import pytest

import hemjax
from hemjax import Policy, SolveContext
from hemjax.data.generators import load_balancing, production_planning
from hemjax.data.likeness import envelope_of, problem_traits
from hemjax.data.solution import BASIC, LOWER, Solution, find_fault
from hemjax.execution.budget import UNLIMITED, Budget
from hemjax.measuring.trials import Trials
from hemjax.parts.start import learner, network, uses, working_set
from hemjax.parts.start.labels import label
from hemjax.parts.start.part import RuleTerms, Start
from hemjax.parts.start.working_set import WorkingSet, find_basis
from hemjax.policy.safety_net import Kind
from hemjax.solvers.first_order import AdaptiveFirstOrderLp, FirstOrderLp
from hemjax.solvers.solver import Request, solver_of
from hemjax.training.config import TrainConfig
from hemjax.training.folder import open_run

HIGHS = solver_of("highs")
ROUGH = Start(learner.ARCHITECTURE, {}, 200, WorkingSet(0.1))


@pytest.fixture(scope="module")
def plan():
    return production_planning(np.random.default_rng(0), products=24, periods=12).relaxed()


def guess_at(problem, wrong=0.0):
    """Sure of each node's state. That share of the nodes are wrongly taken to be at their lower bound, or basic."""
    _, states, is_inside, _ = label(problem, 0, "highs", Request(basis=True))
    flips = np.random.default_rng(0).random(len(states)) < wrong
    states = np.where(flips, np.where(states == BASIC, LOWER, BASIC), states)
    chances = np.column_stack([np.eye(3)[states], (states == BASIC) & (is_inside | flips)])
    return np.log(np.where(chances, 1, np.where(flips, 0.005, 1e-6)[:, None]))


@pytest.mark.parametrize("maximize", [False, True])
@pytest.mark.parametrize(("wrong", "most"), [(0, 0.1), (0.05, 1)])
def test_a_working_set_ends_at_the_optimal_basis_and_saves_iterations(plan, maximize, wrong, most, monkeypatch):
    monkeypatch.setattr(working_set, "_LARGE_SHARE", 1)
    problem = replace(plan, cost=-plan.cost, maximize=True) if maximize else plan
    basis, iterations, is_optimal = find_basis(problem, guess_at(problem, wrong), WorkingSet())
    solution = HIGHS.solve(problem, Request(start=basis))
    assert (solution.status, solution.iterations, find_fault(problem, solution)) == ("optimal", 0, None)
    assert is_optimal
    assert iterations < most * HIGHS.solve(problem, Request()).iterations


def test_a_large_working_set_leaves_the_last_repairs_to_the_primal_simplex_on_the_whole_lp(plan, monkeypatch):
    guess = guess_at(plan, 0.05)
    monkeypatch.setattr(working_set, "_LARGE_SHARE", 0)
    monkeypatch.setattr(Start, "_predict", lambda part, graph, solve: guess)
    basis, iterations, is_optimal = find_basis(plan, guess, WorkingSet())
    rest = HIGHS.solve(plan, Request(working_set.method_of("highs", "primal"), start=basis))
    own = hemjax.solve(plan, Policy([Start(learner.ARCHITECTURE, {"w": np.zeros(1)}, 0, WorkingSet())], solver="highs"))
    assert (is_optimal, own.fault, own.iterations) == (False, None, iterations + rest.iterations)
    assert own.objective == pytest.approx(hemjax.solve(plan).objective)


def test_following_each_variables_moves_comes_closer_to_the_optimum_in_as_many_steps(plan):
    optimum, errors = HIGHS.solve(plan, Request()).values, []
    for method in (FirstOrderLp, AdaptiveFirstOrderLp):
        (rough := method(plan)).advance(400)
        errors.append(np.linalg.norm(rough.values - optimum))
    assert errors[1] < errors[0] / 3


def test_a_guess_that_leaves_no_solution_gives_no_basis(plan):
    nothing_is_basic = np.log(np.tile([1, 1e-9, 1e-9, 1e-9], (sum(plan.matrix.shape), 1)))
    nothing_is_basic[0, BASIC] = 0
    assert find_basis(plan, nothing_is_basic, WorkingSet()).basis is None


def test_out_of_time_for_a_working_set_the_solve_is_stocks_and_is_not_repeated(plan):
    policy = Policy.of({"simplex_strategy": 4}, ROUGH, solver="highs", kinds=[Kind(deadline=1e-9)])
    own, stock = hemjax.solve(plan, policy), hemjax.solve(plan)
    assert (own.objective, own.iterations, own.fallback) == (pytest.approx(stock.objective), stock.iterations, None)


def test_out_of_patience_a_round_with_no_optimum_is_the_last(plan, monkeypatch):
    rounds = []
    monkeypatch.setattr(working_set, "_solve_on", lambda *given: rounds.append(given) or Solution("infeasible", 0))
    for patience, count in ((0, 1), (np.inf, 5)):
        assert find_basis(plan, guess_at(plan), WorkingSet(), patience=patience).basis is None
        assert len(rounds) == count
        rounds.clear()


def test_values_duals_and_basis_are_the_whole_lps_and_the_users_time_limit_holds(tmp_path):
    problem = load_balancing(np.random.default_rng(0), workers=400, workloads=5).relaxed()
    hemjax.save(Policy.of({"solver": "ipx"}, ROUGH, solver="highs"), tmp_path / "policy")
    own, stock = hemjax.solve(problem, tmp_path / "policy"), hemjax.solve(problem)
    assert (own.objective, own.fault, own.fallback) == (pytest.approx(stock.objective), None, None)
    assert HIGHS.solve(problem, Request(start=own.basis)).iterations == 0
    assert len(own.duals) == problem.matrix.shape[0]
    assert hemjax.solve(problem, tmp_path / "policy", time_limit=1e-4).status == "time_limit"


def test_a_trained_network_gives_a_basis_that_saves_iterations_and_a_small_working_set(tmp_path, monkeypatch):
    monkeypatch.setattr(network, "MOST_STEPS", 300)
    monkeypatch.setattr(uses, "fastest", lambda trials, base, starts, budget: (starts[0], [1.0]))  # not by the clock
    hemjax.generate("setcover", tmp_path / "data", count=14, rows=100, columns=200, density=0.1)
    with open_run(tmp_path / "data", tmp_path / "run", TrainConfig(relax=True)) as opened:
        opened.trials = Trials(opened.runner, opened.split.training, "time", 5, 1e-6)
        part = learner.StartLearner(opened).learn(Policy(), UNLIMITED)
        rule = uses.rule_terms(opened.trials, Policy(solver="highs"), part, 40, Budget.of(0))
    assert (rule.steps, rule.working_set.risk, rule.beats_stock) == (
        40,
        0.1,
        False,
    )  # It took 1 s, and stock next to none.
    paths = [one.path for one in opened.split.validation]
    stock = [hemjax.solve(path, relax=True) for path in paths]
    basis, narrow = (Policy([replace(part, working_set=terms)], solver="highs") for terms in (None, WorkingSet(0.1)))
    faces, solve_on = [], working_set._solve_on
    monkeypatch.setattr(working_set, "_solve_on", lambda *given: faces.append(given[1]) or solve_on(*given))
    started, narrowed = ([hemjax.solve(path, policy, relax=True) for path in paths] for policy in (basis, narrow))
    assert [one.objective for one in started + narrowed] == pytest.approx([one.objective for one in stock] * 2)
    assert not any(one.fallback for one in started + narrowed)
    assert sum(one.iterations for one in started) < 0.9 * sum(one.iterations for one in stock)
    assert min(face.fixed[:200].mean() for face in faces) > 0.5


@pytest.mark.parametrize(("deadline", "acts"), [(1, False), (60, True)])
def test_a_users_first_solve_loads_jax_only_for_a_long_lp(plan, monkeypatch, deadline, acts):
    monkeypatch.setattr(SolveContext, "waits_for_jax", True)
    monkeypatch.setattr(Start, "_predict", lambda part, graph, solve: guess_at(plan))
    part = Start(learner.ARCHITECTURE, {"weights": np.zeros(1)}, 0, WorkingSet())
    own = hemjax.solve(plan, Policy([part], solver="highs", kinds=[Kind(deadline=deadline)]))
    assert (own.iterations < hemjax.solve(plan).iterations) == acts


@pytest.mark.parametrize(("deadline", "beats_stock", "loads"), [(10, True, False), (10, False, True), (60, True, True)])
def test_the_rule_stands_in_for_the_network_in_a_first_solve(plan, monkeypatch, tmp_path, deadline, beats_stock, loads):
    predictions, guess = [], guess_at(plan)
    monkeypatch.setattr(SolveContext, "waits_for_jax", True)
    monkeypatch.setattr(Start, "_predict", lambda *given: predictions.append(given) or guess)
    rule = RuleTerms(ROUGH.steps, ROUGH.working_set, beats_stock)
    part = Start(learner.ARCHITECTURE, {"weights": np.zeros(1)}, 0, WorkingSet(), rule)
    hemjax.save(Policy([part], solver="highs", kinds=[Kind(deadline=deadline)]), tmp_path / "policy")
    own, by_rule = hemjax.solve(plan, tmp_path / "policy"), hemjax.solve(plan, Policy([ROUGH], solver="highs"))
    assert (bool(predictions), own.iterations != by_rule.iterations) == (loads, loads)


def test_a_working_set_is_trusted_on_larger_lps_than_settings_are(plan):
    small = production_planning(np.random.default_rng(1), products=4, periods=8).relaxed()
    kinds = [Kind(envelope_of([problem_traits(small)]))]
    policies = (Policy.of({"presolve": "off"}, *parts, solver="highs", kinds=kinds) for parts in ([ROUGH], []))
    assert [bool(hemjax.solve(plan, policy).fallback) for policy in policies] == [False, True]
