import pytest
from pyscipopt import SCIP_EVENTTYPE

import hemjax
from hemjax import Policy
from hemjax.data.likeness import envelope_of, find_kinds
from hemjax.execution.instances import scan
from hemjax.parts.settings.part import Settings
from hemjax.policy import safety_net
from hemjax.policy.safety_net import NO_SOLUTION, OVERDUE, UNLIKE, Kind
from hemjax.solvers.files.reading import open_model
from hemjax.solvers.scip.knobs import KNOBS
from hemjax.solvers.scip.parameters import TAILING_OFF


def test_an_overdue_solve_goes_back_to_stock_and_keeps_its_incumbent(graph, styles):
    incumbents, settings = [], {**styles["no cuts"], "reading/dynamicrows": True}
    with open_model(graph) as model:
        stock = model.getParams()
        attached = hemjax.attach(model, Policy.of(settings, kinds=[Kind(patience=1e6, deadline=1e6)]))
        attached.clock.solving_seconds = lambda: 1e6 * (model.getNNodes() >= 3)
        model.attachEventHandlerCallback(
            lambda model, event: attached.fallback and incumbents.append(model.getPrimalbound()),
            [SCIP_EVENTTYPE.NODEFOCUSED],
        )
        model.optimize()
        assert attached.fallback == OVERDUE
        assert model.getNRuns() > 1
        assert [name for name in settings if model.getParam(name) != stock[name]] == ["misc/usesymmetry"]
        assert model.getNCutsApplied() > 0
        assert 0 < incumbents[0] == min(incumbents)
        assert model.getObjVal() == pytest.approx(hemjax.solve(graph).objective)


def test_a_solve_whose_gap_stalls_is_handed_over_before_its_deadline(tmp_path, styles):
    [path] = hemjax.generate("knapsack", tmp_path, count=1, items=30, knapsacks=6)
    blind = {**styles["cliques"], "nodeselection/breadthfirst/stdpriority": 10**6}
    result = hemjax.solve(path, Policy.of(blind, kinds=[Kind(patience=0.02, deadline=1e6)]))
    assert (result.status, result.fallback) == ("optimal", OVERDUE)


@pytest.mark.parametrize("limit", [1e3, 1e20])
def test_under_a_tight_limit_the_root_has_a_solution_near_stocks(tmp_path, styles, limit):
    [path], found = hemjax.generate("indset", tmp_path, count=1, nodes=300), []
    for policy in (Policy(), Policy.of(styles["odd cycles"], kinds=[Kind(patience=1e3)])):
        with open_model(path) as model:
            hemjax.attach(model, policy)
            model.setParams({"limits/time": limit, "limits/nodes": 1, "separating/maxroundsroot": 1})
            model.optimize()
            found.append(model.getPrimalbound())
    assert found[1] > 0.95 * found[0] if limit < 1e20 else found[1] == 0


@pytest.mark.parametrize("tuned_on_time_outs", [False, True])
def test_heuristics_come_back_as_the_limit_draws_near(graph, styles, monkeypatch, tuned_on_time_outs):
    monkeypatch.setattr(safety_net, "_HEURISTICS_RETURN", 0)
    with open_model(graph) as model:
        hemjax.attach(model, Policy.of(styles["no cuts"], kinds=[Kind(None, 1e6, None, tuned_on_time_outs)]))
        model.optimize()
        assert (model.getParam("heuristics/rins/freq") < 0) == tuned_on_time_outs
        assert model.getParam("separating/gomory/freq") < 0


def test_a_solve_with_no_solution_at_half_the_limit_is_handed_over(graph, styles, monkeypatch):
    monkeypatch.setattr(safety_net, "_STOCK_RETURNS", 0)
    result = hemjax.solve(
        graph, Policy.of(styles["cliques"] | {"heuristics/trivial/freq": -1}, kinds=[Kind(patience=1e6)])
    )
    assert (result.fallback, result.objective) == (NO_SOLUTION, pytest.approx(hemjax.solve(graph).objective))


@pytest.mark.parametrize("choice", range(max(len(knob.options) for knob in KNOBS.values())))
def test_every_option_keeps_the_answer_and_can_be_undone_mid_solve(graphs, choice, capfd):
    path, settings = min(graphs.iterdir()), {}
    for knob in KNOBS.values():
        settings.update(list(knob.options.values())[choice % len(knob.options)])
    kept, undone = (hemjax.solve(path, Policy.of(settings, kinds=[Kind(None, limit, limit)])) for limit in (None, 1e-9))
    assert undone.fallback == OVERDUE
    assert kept.objective == pytest.approx(undone.objective) == hemjax.solve(path).objective
    assert capfd.readouterr() == ("", "")


def test_each_instance_gets_its_kinds_settings_and_a_stranger_gets_stock(pool, graphs, cases, tmp_path):
    hemjax.generate("knapsack", tmp_path / "sacks", count=4, items=20, knapsacks=3)
    [larger] = hemjax.generate("indset", tmp_path, count=1, nodes=140, affinity=6)
    traits = [[one.traits for one in scan(folder, pool)] for folder in (graphs, tmp_path / "sacks")]
    assert find_kinds(traits[0] + traits[1], most=4, smallest=3) == [list(range(24)), list(range(24, 28))]
    policy = Policy(
        [Settings(({"lp/pricing": "s"}, {"lp/pricing": "d"}))], kinds=[Kind(envelope_of(own)) for own in traits]
    )

    def outcome(path, policy=policy, **options):
        with open_model(path) as model:
            return hemjax.attach(model, policy, **options).fallback, model.getParam("lp/pricing")

    stranger = cases / "02_ranges_pure_lp.mps"
    assert outcome(larger) == (None, "s")
    assert outcome(next((tmp_path / "sacks").iterdir())) == (None, "d")
    assert (outcome(stranger)[0].startswith(UNLIKE), outcome(stranger)[1]) == (True, "l")
    assert outcome(stranger, policy.but(kinds=policy.kinds[:1]), safety_net=False) == (None, "s")
    [huge] = hemjax.generate("indset", tmp_path / "huge", count=1, nodes=700, affinity=4)
    assert outcome(huge)[0] == f"{UNLIKE}: columns 700, where training had 70 to 70"


@pytest.mark.parametrize("lasting", ["presolving/maxrestarts", "conflict/enable"])
def test_settings_expire_one_by_one_and_the_first_bring_a_restart_if_one_is_allowed(graph, styles, tmp_path, lasting):
    settings = styles["no cuts"]
    hemjax.save(Policy([Settings((settings,), {**dict.fromkeys(settings, 0.0), lasting: 1e6})]), tmp_path / "policy")
    with open_model(graph) as model:
        stock = model.getParams()
        attached = hemjax.attach(model, tmp_path / "policy")
        model.optimize()
        assert {name for name in settings if model.getParam(name) != stock[name]} == {"misc/usesymmetry", lasting}
        assert (model.getNRuns() > 1, attached.fallback) == (lasting == "conflict/enable", None)
        assert model.getObjVal() == pytest.approx(hemjax.solve(graph).objective)


def test_root_separation_ends_when_it_tails_off_and_is_open_again_afterwards(tmp_path):
    [path] = hemjax.generate("mik", tmp_path, count=1, knapsacks=40, items=60, continuous=10)

    def root_rounds(settings):
        rounds = []
        with open_model(path) as model:
            hemjax.attach(model, Policy.of({"presolving/maxrestarts": 0, **settings}))
            model.attachEventHandlerCallback(
                lambda model, event: rounds.append(model.getNSepaRounds()), [SCIP_EVENTTYPE.NODEBRANCHED]
            )
            model.setParam("limits/nodes", 2)
            model.optimize()
            return rounds[0], model.getParam("separating/maxcutsroot")

    (stock, allowed), (early, after) = root_rounds({}), root_rounds({TAILING_OFF: 0.3})
    assert 3 < early < stock
    assert after == allowed
