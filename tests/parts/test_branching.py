import gc
import shutil
import subprocess
import sys
import weakref
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from pyscipopt import SCIP_RESULT, Branchrule, Model, quicksum

import hemjax
from hemjax import Budget, Policy
from hemjax.learning.task import Group
from hemjax.measuring.trials import Trials
from hemjax.parts.branching import graph as graph_module
from hemjax.parts.branching import learner
from hemjax.parts.branching import table as table_module
from hemjax.parts.branching.blas import one_blas_thread, thread_controls
from hemjax.parts.branching.features import spring_graph
from hemjax.parts.branching.graph import GraphReader
from hemjax.parts.branching.rule import MAX_DEPTH, MIN_GAP, PROBES, UP_WEIGHT
from hemjax.parts.branching.table import NODE_LINE, SparseTable, size_of, unpack
from hemjax.parts.branching.teaching import imitation
from hemjax.parts.branching.teaching import task as task_module
from hemjax.parts.branching.teaching.explorer import Explorer
from hemjax.parts.branching.teaching.imitation import imitation_loss
from hemjax.parts.branching.teaching.task import BranchingTask, subtree_advantages, tuning_options
from hemjax.parts.branching.teaching.teacher import Teacher
from hemjax.policy import networks
from hemjax.policy.job import Job
from hemjax.policy.rollout import run_job
from hemjax.solvers.files.reading import open_model
from hemjax.training.config import TrainConfig
from hemjax.training.folder import open_run

PLAIN = {
    "branching/pscost/priority": 1_000_000,
    "separating/maxroundsroot": 0,
    "separating/maxrounds": 0,
    "presolving/maxrounds": 0,
    "conflict/enable": False,
    **{name: -1 for name in Model().getParams() if name.startswith("heuristics/") and name.endswith("/freq")},
}
"""Leaves the work to branching, so that small instances have trees."""
COVER = {"rows": 300, "columns": 150, "density": 0.08}


def mixed(seed=0):
    """General integers and continuous variables, in rows of all three senses."""
    rng, model = np.random.default_rng(seed), Model()
    model.hideOutput()
    whole = [model.addVar(f"n{index}", "I", lb=-2, ub=5, obj=-rng.integers(40, 99)) for index in range(16)]
    flows = [model.addVar(f"x{index}", ub=300, obj=rng.uniform(0.5, 2)) for index in range(4)]
    for flow in flows:
        model.addCons(quicksum(int(rng.integers(10, 99)) * one for one in whole) - flow <= 900)
    model.addCons(quicksum(int(rng.integers(5, 50)) * one for one in whole) + flows[0] == 555.5)
    model.addCons(quicksum(flows) >= 20)
    return model, whole


def optimum(model):
    model.optimize()
    assert model.getStatus() == "optimal"
    return pytest.approx(model.getObjVal())


def at_each_node(model, look):
    """What `look` returns at each node that SCIP branches at."""
    seen = []

    class Looking(Branchrule):
        def branchinitsol(self):
            self.reader = None

        def branchexeclp(self, allowaddcons):
            self.reader = self.reader or GraphReader(self.model)
            seen.append(look(self.reader.read(self.model)))
            return {"result": SCIP_RESULT.DIDNOTRUN}

        def branchexecps(self, allowaddcons):
            return {"result": SCIP_RESULT.DIDNOTRUN}

    model.includeBranchrule(Looking(), "looking", "", 2_000_000, -1, 1.0)
    model.optimize()
    return seen


@contextmanager
def started(instances, folder):
    with open_run(instances, folder, TrainConfig(workers=1, minutes=60)) as run:
        run.trials = Trials(run.runner, run.split.training, "time", 600, 60)
        yield run


def learn(instances, folder):
    with started(instances, folder) as run:
        return learner.BranchingLearner(run).learn(Policy.of(PLAIN), Budget.of(3600)), run.notes


@pytest.fixture(scope="module")
def covers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("covers")
    return hemjax.generate("setcover", folder, count=20, seed=100, **COVER)


@pytest.fixture(scope="module")
def trained(covers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    with pytest.MonkeyPatch.context() as patch:
        for depends_on_the_machine in ("_LEAST_TREE_SHARE", "_LEAST_NODE_SECONDS"):
            patch.setattr(learner, depends_on_the_machine, 0)
        patch.setattr(learner, "_FEWEST_TUNING_SOLVES", np.inf)
        patch.setattr(imitation, "_FEWEST_STEPS", 80)
        patch.setattr(imitation, "_SIZE_QUANTILES", [0.9])
        patch.setattr(learner, "_ROUNDS", ((0.5, 60), (1.0, 200)))
        return learn(covers[0].parent, folder)[0], folder


@pytest.fixture(scope="module")
def part(trained):
    return trained[0]


def test_the_network_and_its_linear_control_need_fewer_nodes_than_pseudocosts(part, tmp_path):
    fresh = hemjax.generate("setcover", tmp_path, count=8, seed=101, **COVER)

    def nodes(*parts):
        return sum(hemjax.solve(path, Policy.of(PLAIN, *parts)).nodes for path in fresh)

    assert max(nodes(part), nodes(part.controls({})["linear branching"])) < 0.9 * nodes()


def test_the_run_keeps_the_weights_to_resume_from(trained):
    part, folder = trained
    stored = hemjax.load(folder / learner.WEIGHTS_FILE).parts["branching"]
    assert stored.architecture == part.architecture
    jax.tree.map(np.testing.assert_array_equal, stored.params, part.params)


def test_a_resumed_run_goes_on_from_its_weights(trained, covers, tmp_path, monkeypatch):
    part, folder = trained
    with started(covers[0].parent, tmp_path) as run:
        shutil.copy(folder / learner.WEIGHTS_FILE, tmp_path)
        monkeypatch.setattr(learner.BranchingLearner, "_obstacle", lambda *_: None)
        monkeypatch.setattr(learner, "_ROUNDS", ((0.5, 10**6), (1.0, 0)))  # The first is not for a resumed run.
        resumed = learner.BranchingLearner(run).learn(Policy.of(PLAIN), Budget.of(3600))
    jax.tree.map(np.testing.assert_array_equal, resumed.params, part.params)


def explore(path, part, noise):
    rollout = run_job(Job(path, Policy.of(PLAIN | {MIN_GAP: 0.0}, Explorer(part)), noise=(noise, 0), safety_net=False))
    return rollout.result, rollout.reports["branching"]


def test_sampled_branching_keeps_the_answer_and_times_each_subtree(part, covers):
    (result, choices), (other, other_choices) = (explore(covers[0], part, noise) for noise in (1, 2))
    assert result.objective == other.objective == hemjax.solve(covers[0], Policy.of(PLAIN)).objective
    assert [one.chosen for one in choices] != [one.chosen for one in other_choices]
    assert all(unpack(one.table.padded_to_one_of([256]))[1]["fraction"][one.chosen] > 0 for one in choices)
    root, *below = choices
    assert root.gap == pytest.approx(result.objective - result.root_bound, abs=1)
    assert all(0 < one.seconds < root.seconds and 0 < one.gap <= root.gap for one in below)


def test_a_subtree_is_judged_against_those_with_a_like_gap():
    gaps = np.linspace(1, 10, 30)
    choices = [SimpleNamespace(gap=gap, seconds=np.exp(gap)) for gap in gaps]
    choices[25].seconds /= 2
    advantages = subtree_advantages(choices)
    assert advantages[25] > 0.5
    assert np.abs(np.delete(advantages, 25)).max() < 0.15


def test_a_step_of_reinforce_favours_the_choices_with_quick_subtrees(part, covers, tmp_path):
    choices = [one for noise in range(3) for one in explore(covers[0], part, noise)[1]]
    with started(covers[0].parent, tmp_path) as run:
        task = BranchingTask(run, Policy.of(PLAIN), tuning_options(0), part, [256])
    groups = [Group(np.zeros(3), choices)]
    gradient, _ = task.gradient(part.params, groups, part.params)
    stepped = jax.tree.map(lambda weight, slope: weight - 1e-4 * slope, part.params, gradient)
    log_prob, examples = jax.jit(task.log_probs, static_argnums=0), task.examples(groups)
    before, after = (
        np.array([log_prob(part.architecture, params, one.choices)[0] for one in examples])
        for params in (part.params, stepped)
    )
    assert (after - before) @ subtree_advantages(choices) > 0


def test_fine_tuning_that_does_not_win_its_race_is_dropped(part, covers, tmp_path, monkeypatch):
    monkeypatch.setattr(task_module, "tuning_options", partial(tuning_options, solves=16, lower_rate=3.0))
    with started(covers[0].parent, tmp_path) as run:
        run.trials = run.trials.but(own_cost=lambda result: np.log(result.nodes))
        tuner = learner.BranchingLearner(run)
        tuner._sizes = [128]
        assert tuner._fine_tuned(Policy.of(PLAIN), part, Budget.of(3600)) is part
    assert "2 step(s) of REINFORCE did not clearly help" in run.notes[-1]


def test_tiny_trees_are_left_alone(tmp_path):
    hemjax.generate("setcover", tmp_path / "easy", count=8, seed=102, rows=20, columns=40, density=0.2)
    part, notes = learn(tmp_path / "easy", tmp_path / "run")
    assert part is None
    assert "the trees have only" in notes[0]


@pytest.mark.parametrize(
    ("family", "measure", "cause"), [("lot-sizing", "time", "continuous"), ("indset", "integral", "time out")]
)
def test_a_short_run_spends_no_solve_where_the_network_seldom_pays(family, measure, cause, tmp_path):
    hemjax.generate(family, tmp_path / "data", count=3)
    with open_run(tmp_path / "data", tmp_path / "run", TrainConfig()) as run:
        run.trials = Trials(run.runner, run.split.training, measure, time_limit=10, typical=5)
        assert (learner.BranchingLearner(run).learn(Policy(), Budget.of(300)), run.runner.solves) == (None, 0)
    assert cause in run.notes[0]


@pytest.mark.parametrize(
    "settings",
    [
        {"branching/pscost/priority": 1_000_000, "separating/gomory/freq": 1, "separating/aggregation/freq": 1},
        PLAIN | {"reading/dynamicrows": True, "constraints/linear/sepafreq": 1, "lp/rowagelimit": 0},
        PLAIN | {"lp/solvefreq": 2},
        PLAIN | {MIN_GAP: 0.0, UP_WEIGHT: 0.35, PROBES: 3},
    ],
    ids=["cuts", "removable rows", "nodes with no LP", "knobs"],
)
def test_it_keeps_the_answer_of_a_mixed_model(part, settings):
    model, _ = mixed()
    attached = hemjax.attach(model, Policy.of(settings, part))
    assert optimum(model) == optimum(mixed()[0]).expected
    assert attached.error is None
    assert attached.reports()["branching"] > 5


def test_it_goes_on_after_a_restart_and_in_a_second_solve(part):
    model, _ = mixed()
    model.setParam("limits/autorestartnodes", 10)
    attached = hemjax.attach(model, Policy([part]))
    first = optimum(model)
    assert model.getNRuns() > 1
    branchings = attached.reports()["branching"]
    model.freeTransform()
    assert optimum(model) == first.expected == optimum(mixed()[0])
    assert attached.error is None
    assert attached.reports()["branching"] > branchings > 10


def test_it_does_not_keep_the_model_alive(part):
    model, _ = mixed()
    hemjax.attach(model, Policy([part]))
    model.optimize()
    model, _ = weakref.ref(model), None
    gc.collect()
    assert model() is None


def test_below_its_depth_or_gap_and_without_finite_scores_scip_branches(part):
    def solve(part, **knobs):
        model, _ = mixed()
        attached = hemjax.attach(model, Policy.of(PLAIN | knobs, part))
        model.optimize()
        return attached.reports()["branching"], model.getNNodes()

    branchings, nodes = solve(part, **{MAX_DEPTH: 1})
    assert branchings == 3 < nodes / 2
    branchings, nodes = solve(part, **{MIN_GAP: 0.95})
    assert 0 < branchings < nodes / 3
    assert solve(replace(part, params=jax.tree.map(lambda leaf: leaf * np.nan, part.params)))[0] == 0


def test_candidates_are_those_of_the_users_highest_priority():
    model, whole = mixed()
    model.setParams(PLAIN)
    for variable in whole[::2]:
        model.chgVarBranchPriority(variable, 1)

    def look(graph):
        fractional = {int(variable.name[3:]) for variable in model.getLPBranchCands()[0]}
        favoured = {index for index in fractional if index % 2 == 0}
        assert {int(variable.name[3:]) for variable in graph.candidates} == (favoured or fractional)
        return 0 < len(favoured) < len(fractional)

    assert any(at_each_node(model, look))


def test_the_graph_is_the_lps_tight_rows_while_cuts_come_and_go():
    model, _ = mixed()
    model.setParams({"branching/pscost/priority": 1_000_000, "separating/gomory/freq": 1})

    def look(graph):
        matrix, field = unpack(graph.table)
        tight = [row for row in model.getLPRowsData() if row.getBasisStatus() != "basic"]
        rows = [dict(zip(row.getCols(), row.getVals(), strict=True)) for row in tight]
        expected = [[row.get(variable.getCol(), 0) for variable in graph.candidates] for row in rows]
        np.testing.assert_allclose(matrix.T[: len(tight), : len(graph.candidates)], expected, rtol=1e-6)
        np.testing.assert_allclose(field["dual"][: len(tight)], [row.getDualsol() for row in tight], rtol=1e-6)
        return field["is_cut"].any(), np.count_nonzero(field["step"]) > len(graph.candidates)

    has_cuts, has_other_columns = np.any(at_each_node(model, look), axis=0)
    assert has_cuts
    assert has_other_columns


def test_a_large_graph_is_cut_down_around_its_candidates(covers, monkeypatch):
    for module in (graph_module, table_module):
        monkeypatch.setattr(module, "SIZES", (8,))
    with open_model(covers[0]) as model:
        model.setParams(PLAIN)
        seen = at_each_node(model, lambda graph: (len(graph.candidates), model.getNLPBranchCands(), graph.table))
    assert max(fractional for _, fractional, _ in seen) > 8
    for kept, fractional, table in seen:
        assert (kept, size_of(table)) == (min(fractional, 8), 8)
        assert unpack(table)[0][:kept, 0].any()


def test_scaling_a_row_or_the_objective_changes_no_feature():
    model, _ = mixed()
    model.setParams(PLAIN)
    table = at_each_node(model, lambda graph: graph.table)[-1]
    scaled = table.copy()
    matrix, field = unpack(scaled)
    matrix[:, 0] *= -8
    field["dual"][0] /= -8
    field["side"][0] *= -1
    for name in ("dual", "cost", "down_pseudocost", "up_pseudocost"):
        field[name] *= 1024
    scaled[NODE_LINE, 0] *= 1024  # the gap
    features = jax.jit(lambda table: spring_graph(table)[0])
    for one, other in zip(features(table), features(scaled), strict=True):
        np.testing.assert_allclose(one, other, atol=1e-5)


def test_a_label_is_the_same_node_at_any_padding():
    model, _ = mixed()
    attached = hemjax.attach(model, Policy.of(PLAIN, Teacher()))
    model.optimize()
    label = attached.reports()["branching"][0]
    (table, gains), (larger, _) = label.arrays([32, 64]), label.arrays([64])
    assert SparseTable.of(table).entries.tolist() == label.table.entries.tolist()
    np.testing.assert_array_equal(unpack(larger)[0], np.pad(unpack(table)[0], (0, 32)))
    for name, values in unpack(table)[1].items():
        np.testing.assert_array_equal(np.atleast_1d(unpack(larger)[1][name])[:32], values)
    assert np.flatnonzero(gains[:, 0] >= 0).tolist() == sorted(label.tried)


def test_the_loss_is_least_at_the_observed_gains_and_ignores_untried_columns():
    observed, is_tried = np.log([[1, 2], [0.5, 3], [9, 9]]), np.array([True, True, False])
    slope = jax.jit(jax.grad(imitation_loss))
    np.testing.assert_allclose(slope(observed, observed, is_tried), 0, atol=1e-6)
    pull = -slope(np.zeros((3, 2)), observed, is_tried).sum(1)
    assert pull[0] > pull[1]
    assert pull[2] == 0


def test_blas_gets_its_threads_back():
    get_threads, set_threads = thread_controls()
    original = get_threads()
    set_threads(2)
    chosen = get_threads()
    with one_blas_thread():
        assert get_threads() == 1
    assert get_threads() == chosen
    set_threads(original)


@pytest.mark.parametrize(
    ("seconds", "estimate", "limit", "is_long"),
    [(4, 1e6, 1e20, False), (9, 200, 1e20, False), (9, 900, 1e20, True), (9, 900, 15, False), (25, -1, 1e20, True)],
)
def test_a_first_solve_is_long_by_its_forecast_and_its_limit(seconds, estimate, limit, is_long):
    at_node_100 = SimpleNamespace(
        getTreesizeEstimation=lambda: estimate, getNNodes=lambda: 100, getParam=lambda _: limit
    )
    assert networks.is_long(at_node_100, seconds) == is_long


def test_a_quick_first_solve_loads_no_jax_and_the_next_uses_the_network(part, covers, tmp_path):
    hemjax.save(Policy.of(PLAIN, part), tmp_path / "policy")
    script = """
import sys, hemjax
first = hemjax.solve(*sys.argv[1:])
print("jax" in sys.modules or "scipy" in sys.modules, first.nodes, hemjax.solve(*sys.argv[1:]).nodes)
"""
    line = [sys.executable, "-c", script, covers[0], tmp_path / "policy"]
    printed = subprocess.run(line, capture_output=True, text=True, check=True).stdout.split()
    without, with_network = (hemjax.solve(covers[0], Policy.of(PLAIN, *parts)).nodes for parts in ((), (part,)))
    assert printed == ["False", str(without), str(with_network)]
    assert without != with_network
