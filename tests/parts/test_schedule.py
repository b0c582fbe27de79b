import numpy as np
import pytest

import hemjax
from hemjax import Policy, Result
from hemjax.data.generators import setcover
from hemjax.data.likeness import SLACK
from hemjax.data.progress import Mark
from hemjax.data.storage import read_lines
from hemjax.parts.schedule.fitting import Evidence, candidates, fit, seconds_under
from hemjax.parts.schedule.part import Schedule, Turn
from hemjax.solvers.files.reading import open_model


def policy_of(*turns, **options):
    return Policy([Schedule(turns, **options)], solver="highs")


def test_scip_answers_if_it_ends_in_its_turn_and_else_highs_does(graph):
    optimum = hemjax.solve(graph).objective
    for turn, solver in ((Turn(0), "highs"), (Turn(0.001), "highs"), (Turn(60), "scip")):
        result = hemjax.solve(graph, policy_of(turn))
        assert (result.status, result.objective, result.solver) == ("optimal", pytest.approx(optimum), solver)
        assert sum(result.values.values()) == pytest.approx(optimum)


def test_a_small_gap_earns_scip_a_longer_turn(graph):
    assert hemjax.solve(graph, policy_of(Turn(0.3, 1, 60), settings={"separating/maxroundsroot": 0})).solver == "scip"


def test_a_trait_chooses_the_turn(graph):
    for threshold, solver in ((np.log(100), "highs"), (np.log(200), "scip")):
        assert hemjax.solve(graph, policy_of(Turn(60), Turn(0), threshold=threshold)).solver == solver


def test_highs_gets_scips_solution_and_half_of_a_time_limit():
    problem = setcover(np.random.default_rng(0), rows=1000, columns=1000)
    result = hemjax.solve(problem, policy_of(Turn(60)), time_limit=2)
    assert (result.status, result.solver, result.fault) == ("time_limit", "highs", None)
    objectives = [mark.objective for mark in result.progress]
    assert objectives == sorted(objectives, reverse=True)
    assert result.objective == pytest.approx(objectives[-1])


def test_a_turn_is_replayed_from_a_runs_progress():
    run = Result("", "optimal", seconds=3, progress=(Mark(0.1, 10, 5), Mark(0.9, 10, 9.9)))
    assert [seconds_under(turn, run, 7) for turn in (Turn(0), Turn(0.5, 0.05, 4), Turn(1, 0.05, 4))] == [7, 7.5, 3]


@pytest.mark.parametrize("is_telling", [True, False])
def test_it_splits_by_a_trait_only_if_that_holds_on_instances_left_out(is_telling):
    traits = np.random.default_rng(0).random((40, len(SLACK)))
    suits_scip = traits[:, 2] > 0.5 if is_telling else np.arange(40) % 2 == 0
    runs = [Result("", "optimal" if suits else "time_limit", seconds=1.5 if suits else 4) for suits in suits_scip]
    evidence = Evidence(traits, np.where(suits_scip, 20.0, 0.5), dict.fromkeys(candidates(), runs))
    schedule = fit(evidence, np.arange(40))
    assert [turn.seconds for turn in schedule.turns] == ([0, 2] if is_telling else [2])
    assert (schedule.trait == list(SLACK)[2]) == is_telling


def test_the_learner_runs_the_policy_and_each_of_scips_candidates(tmp_path, solves_per_minute):
    solves_per_minute(200)
    hemjax.generate("knapsack", tmp_path / "data", count=8, items=8, knapsacks=2)
    hemjax.train(tmp_path / "data", tmp_path / "run", solver="highs", parts=["schedule"], minutes=0.5, quiet=True)
    arms = {line["arm"] for line in read_lines(tmp_path / "run" / "schedule.jsonl")}
    assert arms == {"base", *candidates()}


def test_general_leaves_an_attached_model_as_it_is(graph):
    with open_model(graph) as model:
        before = model.getParams()
        hemjax.attach(model, "general")
        assert model.getParams() == before
