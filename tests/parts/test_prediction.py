import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import hemjax
from hemjax import Policy, Problem
from hemjax.data.generators import setcover
from hemjax.data.storage import read_lines
from hemjax.execution.budget import UNLIMITED, Budget
from hemjax.measuring.trials import Trials
from hemjax.parts.local_search.part import LocalSearch
from hemjax.parts.prediction import network
from hemjax.parts.prediction.architecture import PredictionArchitecture
from hemjax.parts.prediction.findings import Findings, FindingsStore, SolutionProbe
from hemjax.parts.prediction.graph import observe
from hemjax.parts.prediction.labels import chances_of, labelled_views, linear_rows_of, symmetry_classes
from hemjax.parts.prediction.learner import PredictionLearner
from hemjax.parts.prediction.part import Prediction
from hemjax.parts.prediction.pieces import cut_pieces, tune_on
from hemjax.policy.clock import Clock
from hemjax.policy.job import Job
from hemjax.policy.rollout import run_job
from hemjax.policy.search.guess import ROUGH_STEPS, View, lp_guess
from hemjax.policy.search.heuristic import Effort
from hemjax.solvers.first_order import FirstOrderLp
from hemjax.training.config import TrainConfig
from hemjax.training.folder import open_run

SMALL = PredictionArchitecture(width=8, layers=1)


def view_of(problem):
    (rough := FirstOrderLp(problem)).advance(ROUGH_STEPS)
    return View(problem, rough, list)


def findings_of(path, policy):
    return run_job(Job(path, policy, probes=(SolutionProbe(),))).reports[SolutionProbe.name]


@pytest.fixture(scope="module")
def part(graphs, styles):
    policy = Policy.of(styles["cliques"])
    labelled = [
        one for path in sorted(graphs.iterdir()) for one in labelled_views([findings_of(path, policy)], path, False)
    ]
    return Prediction(network.train(SMALL, network.fresh_params(SMALL, 0), labelled, UNLIMITED), SMALL)


def test_trained_on_small_graphs_it_guesses_a_larger_ones_optimum_better_than_the_lp(part, graph, styles):
    view, best = view_of(linear_rows_of(graph, False)), findings_of(graph, Policy.of(styles["cliques"])).solutions[0]
    guesses = network.predict(SMALL, part.params, view, Clock()), lp_guess(view)
    own, plain = (np.mean((guess - best) ** 2) for guess in guesses)
    assert own < 0.85 * plain


def test_it_keeps_the_answer_with_a_local_search_in_its_sub_mips(part, graph):
    result = hemjax.solve(graph, Policy([part, LocalSearch()]))
    assert (result.objective, result.fault) == (pytest.approx(hemjax.solve(graph).objective), None)


def test_a_users_first_quick_solve_loads_no_jax(part, graphs, tmp_path):
    hemjax.save(Policy([part]), tmp_path / "policy")
    script = "import sys, hemjax; print(hemjax.solve(*sys.argv[1:], time_limit=5).status, 'jax' in sys.modules)"
    line = [sys.executable, "-c", script, min(graphs.iterdir()), tmp_path / "policy"]
    assert subprocess.run(line, capture_output=True, text=True).stdout == "optimal False\n"


def test_scaling_the_objective_or_a_row_changes_no_feature():
    problem = setcover(np.random.default_rng(0), rows=30, columns=60, density=0.2)
    scales = 2.0 ** np.random.default_rng(0).integers(-3, 4, 30)
    matrix = sparse.csr_array(sparse.diags_array(scales) @ problem.matrix).sorted_indices()
    scaled = replace(problem, cost=64 * problem.cost, matrix=matrix, row_lower=scales * problem.row_lower)
    for own, plain in zip(observe(view_of(scaled)), observe(view_of(problem)), strict=True):
        np.testing.assert_allclose(own, plain, atol=1e-4)


def test_better_solutions_count_for_more_and_mirror_images_share_a_label():
    ones = np.ones(4)
    matrix = sparse.csr_array([[1.0, 1, 1, 0], [0, 0, 1, 1]])
    problem = Problem(np.array([100, 100, 100.5, 0]), matrix, ones[:2], np.inf * ones[:2], 0 * ones, ones, ones > 0)
    chances = chances_of(view_of(problem), np.array([[1, 0, 0, 1], [0, 0, 1, 0], [1, 1, 1, 0]]))
    np.testing.assert_allclose(chances, np.array([np.e, 0, 1, np.e]) / (1 + np.e), atol=1e-6)
    classes = symmetry_classes(problem)
    assert (classes[0] == classes[1], len(set(classes))) == (True, 3)


def test_the_store_keeps_an_instances_best_solves_over_a_restart(tmp_path):
    store = FindingsStore(tmp_path / "store", "a")
    for cost in (5, 1, 4, 2):
        store.add("a", Findings(np.full((1, 2), cost), np.zeros((0, 2)), np.array([[np.nan, 1]])), cost)
    store.save()
    reopened = FindingsStore(tmp_path / "store", "a")
    assert sorted(solve.solutions[0, 0] for solve in reopened["a"]) == [1, 2, 4]
    assert (reopened.wants("b"), reopened["b"]) == (False, [])


def test_a_stored_search_cannot_make_scip_write_a_file(tmp_path):
    hemjax.save(Policy([Prediction(effort=Effort(settings={"visual/vbcfilename": "x"}))]), tmp_path / "policy")
    with pytest.raises(hemjax.InputError, match="may not set visual/vbcfilename"):
        hemjax.load(tmp_path / "policy")


def test_pieces_of_large_instances_are_small_and_get_settings_of_their_own(graphs, tmp_path, solves_per_minute):
    solves_per_minute(600)
    with open_run(graphs, tmp_path, TrainConfig()) as run:
        store = FindingsStore(tmp_path / "store", ())
        for instance in run.split.training[:5]:
            fixings = np.where(np.arange(70) < 60, np.nan, 0)[None]
            store.add(instance.digest, Findings(np.zeros((1, 70)), np.zeros((0, 70)), fixings), 0)
        pieces = cut_pieces(run, store, tmp_path / "pieces", UNLIMITED)
        assert [len(hemjax.read_problem(one.path).cost) for one in pieces] == [60] * 5
        assert tune_on(pieces, run, Policy(), Budget.of(15))


def test_the_learner_trains_on_runs_that_stop_early_and_keeps_a_search_that_leads(
    tmp_path, monkeypatch, solves_per_minute
):
    solves_per_minute(60)
    monkeypatch.setattr(network, "_FEWEST_STEPS", 20)
    hemjax.generate("setcover", tmp_path / "hard", count=6, rows=1000, columns=1000)
    with open_run(tmp_path / "hard", tmp_path / "run", TrainConfig()) as run:
        run.trials = Trials(run.runner, run.split.training, "integral", time_limit=0.6, typical=0.3)
        part = PredictionLearner(run).learn(Policy(), Budget.of(40))
        assert (isinstance(part, Prediction), run.runner.faults) == (True, [])
    assert any(line.get("labels") for line in read_lines(run.folder / "metrics.jsonl"))


def test_quick_solves_get_no_prediction(graphs, tmp_path):
    with open_run(graphs, tmp_path, TrainConfig()) as run:
        run.trials = Trials(run.runner, run.split.training, "time", time_limit=60, typical=0.1)
        assert (PredictionLearner(run).learn(Policy(), UNLIMITED), run.runner.solves) == (None, 0)
    assert "too quick" in run.notes[0]
