from dataclasses import replace

import pytest
from pyscipopt import SCIP_EVENTTYPE, Model, quicksum

import hemjax
from hemjax import Policy
from hemjax.data.likeness import envelope_of, find_kinds
from hemjax.execution.instances import scan
from hemjax.policy.policy import OVERDUE, UNLIKE, Kind
from hemjax.solvers.files.reading import open_model
from hemjax.solvers.lp_options import may_set
from hemjax.solvers.scip.knobs import KNOBS, settings_of
from hemjax.solvers.scip.parameters import TAILING_OFF
from hemjax.solvers.scip.portfolio import PORTFOLIO

NO_CUTS = settings_of(PORTFOLIO["no cuts"])


def test_attaching_to_a_model_built_in_code_respects_the_users_parameters(network):
    model = Model()
    model.hideOutput()
    take = [model.addVar(vtype="B") for _ in range(4)]
    model.addCons(quicksum(weight * item for weight, item in zip([5, 4, 3, 2], take, strict=True)) <= 8)
    model.setObjective(quicksum(value * item for value, item in zip([9, 7, 6, 1], take, strict=True)), "maximize")
    model.setParam("lp/pricing", "d")
    hemjax.attach(model, Policy.of({"lp/pricing": "s", "conflict/enable": False}, network=network()))
    assert (model.getParam("lp/pricing"), model.getParam("conflict/enable")) == ("d", False)
    model.optimize()
    assert model.getObjVal() == 15
    with pytest.raises(hemjax.InputError, match="before solving"):
        hemjax.attach(model, Policy())


def test_only_plain_rows_may_leave_the_lp():
    model = Model()
    amount = model.addVar(obj=1)
    rows = [model.addCons(amount >= 1, **flags) for flags in ({}, {"modifiable": True}, {"initial": False})]
    hemjax.attach(model, Policy.of({"reading/dynamicrows": True}))
    assert [(row.isRemovable(), row.isInitial()) for row in rows] == [(True, True), (False, True), (True, False)]


def test_an_overdue_solve_goes_back_to_stock_and_keeps_its_incumbent(graph):
    incumbents = []
    with open_model(graph) as model:
        stock = model.getParams()
        settings = {**NO_CUTS, "reading/dynamicrows": True}
        attached = hemjax.attach(model, Policy((Kind(settings, patience=1e6),)))
        net, fall_back = attached._net, attached._fall_back

        def expire(model, event):
            if model.getNNodes() == 3 and attached.fallback is None:
                net._next_look = net._deadline = 0

        net._fall_back = lambda: incumbents.append(model.getPrimalbound()) or fall_back()
        model.attachEventHandlerCallback(expire, [net.events[0]])
        model.attachEventHandlerCallback(
            lambda model, event: incumbents and incumbents.append(model.getPrimalbound()), [net.events[0]]
        )
        model.optimize()
        assert attached.fallback == OVERDUE
        assert model.getNRuns() > 1
        assert [name for name in settings if model.getParam(name) != stock[name]] == ["misc/usesymmetry"]
        assert model.getNCutsApplied() > 0
        assert 0 < incumbents[0] == min(incumbents)
        assert model.getObjVal() == pytest.approx(hemjax.solve(graph).objective)


def test_a_solve_whose_gap_stalls_is_handed_over_before_its_deadline(tmp_path):
    [path] = hemjax.generate("knapsack", tmp_path, count=1, items=30, knapsacks=6)
    blind = {**settings_of(PORTFOLIO["cliques"]), "nodeselection/breadthfirst/stdpriority": 10**6}
    result = hemjax.solve(path, Policy((Kind(blind, patience=0.02, deadline=1e6),)), time_limit=60)
    assert (result.status, result.fallback) == ("optimal", OVERDUE)


@pytest.mark.parametrize("choice", range(max(len(knob.options) for knob in KNOBS.values())))
def test_every_option_is_allowed_keeps_the_answer_and_can_be_undone_mid_solve(graphs, choice, capfd):
    path, settings = min(graphs.iterdir()), {}
    for knob in KNOBS.values():
        settings.update(list(knob.options.values())[choice % len(knob.options)])
    assert all(may_set("scip", *setting) for setting in settings.items())
    kept, undone = (hemjax.solve(path, Policy((Kind(settings, None, limit, limit),))) for limit in (None, 1e-9))
    assert undone.fallback == OVERDUE
    assert kept.objective == pytest.approx(undone.objective) == hemjax.solve(path).objective
    assert capfd.readouterr() == ("", "")


def test_each_instance_gets_its_kinds_settings_and_a_stranger_gets_stock(pool, graphs, cases, tmp_path):
    hemjax.generate("knapsack", tmp_path / "sacks", count=4, items=20, knapsacks=3)
    [larger] = hemjax.generate("indset", tmp_path, count=1, nodes=140, affinity=6)
    families = [scan(folder, pool) for folder in (graphs, tmp_path / "sacks")]
    traits = [[one.traits for one in family] for family in families]
    assert find_kinds(traits[0] + traits[1], most=4, smallest=3) == [list(range(24)), list(range(24, 28))]
    policy = Policy(tuple(Kind({"lp/pricing": rule}, envelope_of(own)) for rule, own in zip("sd", traits, strict=True)))

    def outcome(path, policy=policy, **options):
        with open_model(path) as model:
            return hemjax.attach(model, policy, **options).fallback, model.getParam("lp/pricing")

    stranger = cases / "02_ranges_pure_lp.mps"
    assert outcome(larger) == (None, "s")
    assert outcome(next((tmp_path / "sacks").iterdir())) == (None, "d")
    assert outcome(stranger) == (UNLIKE, "l")
    assert outcome(stranger, replace(policy, kinds=policy.kinds[:1]), safety_net=False) == (None, "s")


@pytest.mark.parametrize("lasting", ["presolving/maxrestarts", "conflict/enable"])
def test_settings_expire_one_by_one_and_the_first_bring_a_restart_if_one_is_allowed(graph, tmp_path, lasting):
    expiry = {**dict.fromkeys(NO_CUTS, 0.0), lasting: 1e6}
    hemjax.save(Policy((Kind(NO_CUTS, expiry=expiry),)), tmp_path / "policy")
    with open_model(graph) as model:
        stock = model.getParams()
        attached = hemjax.attach(model, tmp_path / "policy")
        model.optimize()
        kept = {name for name in NO_CUTS if model.getParam(name) != stock[name]}
        assert kept == {"misc/usesymmetry", lasting}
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
