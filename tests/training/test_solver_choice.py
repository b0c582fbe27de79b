import os
from dataclasses import replace

import numpy as np
import pytest

import hemjax
from hemjax import Policy, Result
from hemjax.data.generators import indset
from hemjax.data.progress import Mark
from hemjax.execution.instances import Instance, scan, split
from hemjax.execution.runner import Runner
from hemjax.interface.summaries import evaluation_verdict
from hemjax.measuring.comparison import Comparison
from hemjax.measuring.rivals import fastest_of
from hemjax.parts.settings.part import Settings
from hemjax.solvers.files.reading import open_model
from hemjax.training import solver_choice
from hemjax.training.members import complements


@pytest.fixture
def favouring(monkeypatch):
    """Makes the runs of the other solver look ten times as slow."""

    def favour(solver):
        receive = Runner._receive

        def scaled(runner, ticket):
            rollout = receive(runner, ticket)
            result = rollout.result
            seconds = (0.01 if ticket.job.policy.backend == solver else 0.1) * (2 if ticket.job.policy.is_stock else 1)
            return replace(rollout, result=replace(result, seconds=seconds))

        monkeypatch.setattr(Runner, "_receive", scaled)

    return favour


@pytest.mark.parametrize("solver", ["scip", "highs"])
def test_auto_tunes_the_better_solver_and_attach_works_either_way(
    graphs, graph, tmp_path, solves_per_minute, favouring, solver
):
    solves_per_minute(300)
    favouring(solver)
    options = {"parts": ["settings"], "minutes": 1, "time_limit": 20, "gap": 0.05, "threads": 2, "quiet": True}
    hemjax.train(graphs, tmp_path, **options)
    policy = hemjax.load(tmp_path)
    assert (policy.backend, policy.gap, len(policy.members)) == (solver, 0.05, 1)
    assert policy.training["notes"][0].startswith({"scip": "Chose SCIP", "highs": "Chose HiGHS"}[solver])
    assert (policy.on_scip().backend, (tmp_path / "settings.set").exists()) == ("scip", True)
    first = min(graphs.iterdir())
    assert hemjax.solve(first, policy, gap=0.05).solver == solver
    assert hemjax.solve(first, policy, gap=0.05, solver="scip").solver == "scip"
    with open_model(first) as model:
        hemjax.attach(model, policy)
        model.optimize()
        assert model.getObjVal() == pytest.approx(hemjax.solve(first, policy, threads=2).objective)
    assert hemjax.train(graphs, tmp_path, **options).fingerprint() == policy.fingerprint()


def test_a_policy_for_highs_keeps_its_parts_for_scip_and_gives_them_what_only_scip_takes(
    cases, graph, styles, tmp_path
):
    parts = {"for_scip": Policy.of(styles["no cuts"]), "members": [Policy(solver="highs")]}
    hemjax.save(Policy([Settings(({"presolve": "off"},))], solver="highs", **parts), tmp_path / "policy")
    policy = hemjax.load(tmp_path / "policy")
    assert (policy.for_scip.settings_for(0), policy.members[0].backend) == (styles["no cuts"], "highs")
    special = next(path for path in sorted(cases.iterdir()) if "sos" in path.name)
    for threads in (1, 2):
        result = hemjax.solve(special, policy, threads=threads)
        assert (result.solver, result.objective) == ("scip", pytest.approx(hemjax.solve(special).objective))
    with open_model(graph) as model:
        hemjax.attach(model, policy)
        assert all(model.getParam(name) == value for name, value in styles["no cuts"].items() if "hemjax" not in name)


def test_each_solvers_starting_points_include_stock():
    assert all(solver_choice.starts_of(solver)["stock"].backend == solver for solver in ("scip", "highs"))


def test_members_are_chosen_for_where_the_others_are_slow():
    times = {
        "the policy": [1, 1, 9, 9],
        "a twin": [1, 1, 8, 8],
        "slow but different": [30, 30, 2, 30],
        "last": [20, 20, 20, 3],
    }
    results = {arm: [[Result("", "optimal", seconds=one)] for one in own] for arm, own in times.items()}
    instances = [Instance("", "", "", [])] * 4
    names, gain = complements(Comparison(instances, results, 60), most=2)
    assert (names, gain) == (["slow but different", "last"], pytest.approx((9.1**2 / 2.1 / 3.1) ** 0.25))


def test_evaluation_shows_both_free_solvers_and_judges_against_the_faster(graphs, styles, favouring):
    favouring("highs")
    policy = Policy.of(styles["no cuts"])
    evaluation = hemjax.evaluate(graphs, policy, controls=False, gap=0.1, quiet=True)
    assert [*evaluation.rows] == ["stock", "stock HiGHS", "policy"]
    assert evaluation.speedup.ratio > 1 > evaluation.as_json()["fastest_stock"]["ratio"]
    assert evaluation_verdict(evaluation).startswith("The policy is slower than stock HiGHS")
    assert not evaluation.faults
    assert 0 < max(result.gap for result in evaluation.comparison.flat("policy")) <= 0.1


def test_on_time_outs_the_faster_stock_solver_is_the_one_with_the_smaller_primal_integral():
    def runs(found_at, integral):
        return [[Result("", "time_limit", 10, 60, integral=integral, progress=(Mark(found_at, 10, None),))]]

    comparison = Comparison([Instance("", "", "", [])], {"stock": runs(1, 900), "other": runs(5, 800)}, 60)
    assert fastest_of(comparison, ["stock", "other"]) == "stock"


def test_on_several_threads_the_rivals_get_them_too(styles):
    problems = [indset(np.random.default_rng(seed), nodes=50) for seed in range(2)]
    evaluation = hemjax.evaluate(problems, Policy.of(styles["no cuts"]), controls=False, threads=2, quiet=True)
    assert [*evaluation.rows] == ["stock", "stock HiGHS", "a race of stock solvers", "policy"]
    assert all(row.solved == 2 and not row.wrong for row in evaluation.rows.values())


@pytest.mark.parametrize("hold_out", ["newest", "last"])
def test_the_newest_instances_can_be_held_out(graphs, pool, tmp_path, hold_out):
    for day, path in enumerate(sorted(graphs.iterdir())[:20], 1):
        (copy := tmp_path / f"day-{day}.mps").write_bytes(path.read_bytes())
        os.utime(copy, (1e9 - day, 1e9 - day))
    parts = split(scan(tmp_path, pool), 0, hold_out=hold_out)
    days = list(range(1, 21))[:: 1 if hold_out == "newest" else -1]
    assert [one.name for one in parts.test + parts.validation + parts.training] == [f"day-{day}.mps" for day in days]
    assert (len(parts.test), len(parts.validation)) == (4, 6)
