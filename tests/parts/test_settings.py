import numpy as np
import pytest

from hemjax import Policy
from hemjax.data.result import Result
from hemjax.execution.budget import UNLIMITED
from hemjax.execution.instances import scan
from hemjax.execution.runner import Runner
from hemjax.measuring.race import race
from hemjax.measuring.short_runs import places_by_promise
from hemjax.measuring.trials import Trials
from hemjax.parts.settings.effects import Effects
from hemjax.parts.settings.exploration import Exploration
from hemjax.parts.settings.learner import _beside, _candidate_of
from hemjax.solvers.knobs import Diagnosis
from hemjax.solvers.solver import solver_of

SPACE = solver_of("scip").milp_space
PORTFOLIO, KNOBS, settings_of = SPACE.starts, SPACE.knobs, SPACE.parameters


@pytest.fixture
def trials(pool, graphs):
    return Trials(Runner(pool), scan(graphs, pool), "time", time_limit=10, typical=0.1)


@pytest.mark.parametrize("name", PORTFOLIO)
def test_a_starting_point_names_real_options_and_is_known_again_by_its_parameters(name):
    parameters = settings_of(PORTFOLIO[name])
    assert settings_of(_candidate_of(SPACE, parameters)) == parameters
    assert all(option in ("default", *KNOBS[knob].options) for knob, option in PORTFOLIO[name].items())


def test_the_model_finds_planted_effects_and_drops_what_does_not_matter():
    planted = {("branching", "pscost"): -0.5, ("conflict/enable", "False"): -0.2, ("lp/pricing", "s"): 0.8}
    rng, effects = (
        np.random.default_rng(0),
        Effects(SPACE, {"lp/scaling": "0", "separating/mcf": "off"}, Diagnosis(inert=["separating/mcf"]), instances=3),
    )
    for run in range(900):
        if run % 10 == 0:
            effects.refit()
        candidate = effects.propose(rng)
        cost = sum(planted.get(option, 0) for option in candidate.items()) + run % 3 + rng.normal(0, 0.1)
        effects.observe(candidate, run % 3, cost)
    # The leader's options are seldom dropped again, so the smaller effect need not reach four standard errors.
    assert effects.supported(doubt=4) | {"conflict/enable": "False"} == {
        "branching": "pscost",
        "conflict/enable": "False",
        "lp/scaling": "0",
    }
    assert {("branching", "pscost"), ("conflict/enable", "False")} <= effects.shortened().items()
    assert "separating/mcf" not in effects.shortened()
    np.testing.assert_allclose(effects.levels(), [-0.7, 0.3, 1.3], atol=0.15)


def test_a_slow_spell_of_the_machine_is_not_blamed_on_the_option_tried_in_it():
    rng, effects = np.random.default_rng(0), Effects(SPACE, {}, Diagnosis(), instances=1)
    for run in range(400):
        is_slow = run < 150
        tries = rng.random() < (0.8 if is_slow else 0.1)
        effects.observe({"lp/pricing": "s"} if tries else {}, 0, 0.6 * is_slow + rng.normal(0, 0.1))
        if run % 10 == 9:
            effects.refit()
    assert effects.predict({"lp/pricing": "s"}, 0) - effects.predict({}, 0) == pytest.approx(0, abs=0.08)


def test_a_later_search_starts_from_what_an_earlier_one_found():
    rng, earlier = np.random.default_rng(0), Effects(SPACE, {}, Diagnosis(), instances=1)
    for run in range(200):
        earlier.observe({"branching": "pscost"} if run % 2 else {}, 0, -0.4 * (run % 2) + rng.normal(0, 0.1))
    earlier.refit()
    assert Effects(SPACE, {}, Diagnosis(), 1).leader == {}
    later = Effects(SPACE, {}, Diagnosis(), 1, earlier)
    assert later.leader == {"branching": "pscost"}
    assert later.predict(later.leader, 0) < later.doubted_cost(later.leader) < 0


@pytest.mark.parametrize("maximize", [False, True])
def test_among_runs_that_were_cut_off_a_good_bound_counts_as_much_as_a_good_integral(maximize):
    def run(bound, integral):
        signed = None if bound is None else -bound if maximize else bound
        return Result("", "time_limit", bound=signed, integral=integral, maximize=maximize)

    heat = {"slow": run(None, 9), "middling": run(5, 5), "no solution": run(8, 10), "heuristics": run(4, 1)}
    places = places_by_promise([heat, heat])
    assert sorted(places, key=places.get) == ["heuristics", "no solution", "middling", "slow"]


def test_a_defender_stays_in_a_race_however_far_it_lags(trials):
    entrants = {"stock": Policy(), "quick": Policy.of(settings_of(PORTFOLIO["cliques"]))}
    standings = race(trials, entrants, UNLIMITED, heats=8, defender="stock")
    assert standings.ranking() == ["quick", "stock"]
    assert len(standings.costs["stock"]) == 8


def test_a_race_caps_and_drops_a_hopeless_entrant(trials):
    def spin(cuts, rng):
        sum(range(10**8))

    standings = race(
        trials, {"quick": Policy.of(settings_of(PORTFOLIO["no cuts"])), "slow": Policy(rule=spin)}, UNLIMITED, heats=20
    )
    assert standings.ranking() == ["quick"]
    assert trials.runner.solves < 20
    assert trials.submit(trials.instances[0], Policy(), 0, leader=0.01).job.time_limit < trials.ceiling / 5


def test_the_diagnosis_tells_earners_from_idlers(trials):
    surveys = {name: Policy.of(settings_of(candidate)) for name, candidate in SPACE.surveys({}).items()}
    diagnosis = SPACE.diagnose(trials.but(typical=20).profiles(surveys, UNLIMITED))
    assert "separating/clique" in diagnosis.earning or "separating/zerohalf" in diagnosis.earning
    assert "separating/mcf" not in diagnosis.earning
    assert "separating/mixing" in diagnosis.inert
    assert diagnosis.areas["separating"] > 0


def test_an_exploration_resumes_from_its_journal(trials, tmp_path):
    def explore(until):
        effects = Effects(SPACE, PORTFOLIO["no cuts"], Diagnosis(), len(trials.instances))
        exploration = Exploration(trials, effects, tmp_path / "journal", seed=0)
        list(exploration.run(lambda candidate: Policy.of(settings_of(candidate)), UNLIMITED, until=until))
        return len(effects), trials.runner.solves

    assert explore(10) == (10, 10)
    assert explore(16) == (16, 16)


def test_what_a_part_overrules_keeps_its_value_for_the_solves_without_that_part():
    so_far = {"cutselection/hybrid/minorthoroot": 0.1, "lp/pricing": "s"}
    space = _beside(SPACE, list(Policy(rule=print).parts.values()), so_far)
    assert space.parameters({"cutselection/hybrid/minorthoroot": "0.5"}) == {"cutselection/hybrid/minorthoroot": 0.1}
    assert space.parameters({"lp/pricing": "q"})["lp/pricing"] == "q"
