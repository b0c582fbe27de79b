"""`attach` as a guest in a user's model."""

import random
import subprocess
import sys
from functools import partial

import pytest
from pyscipopt import SCIP_PARAMSETTING, SCIP_RESULT, Branchrule, Conshdlr, Model, Nodesel, Pricer, quicksum
from pyscipopt.scip import Cutsel

import hemjax
from hemjax import Policy, Selection
from hemjax.parts.settings.part import Settings
from hemjax.policy.safety_net import OVERDUE, Kind
from hemjax.solvers.files.reading import open_model

HASTY = [Kind(patience=1e-9, deadline=1e-9)]
WHEN = pytest.mark.parametrize("when", ["before", "after"])


def knapsacks(size=25, rows=4, reoptimise=False):
    rng, model = random.Random(3), Model()
    model.hideOutput()
    model.enableReoptimization(reoptimise)
    take = [model.addVar(f"x{index}", vtype="B", obj=-rng.randint(40, 99)) for index in range(size)]
    for _ in range(rows):
        weights = [rng.randint(10, 99) for _ in take]
        model.addCons(quicksum(weight * item for weight, item in zip(weights, take, strict=True)) <= sum(weights) // 2)
    return model, take


def attach_and_choose(model, policy, choose, when):
    if when == "before":
        choose()
    attached = hemjax.attach(model, policy)
    if when == "after":
        choose()
    return attached


def expiring(parameters):
    return Policy([Settings((parameters,), dict.fromkeys(parameters, 0.0))])


def test_a_parameter_that_the_user_has_changed_stays(network):
    model, _ = knapsacks()
    model.setParam("lp/pricing", "d")
    hemjax.attach(
        model, Policy.of({"lp/pricing": "s", "conflict/enable": False, "lp/scaling": 0}, network(), kinds=HASTY)
    )
    assert (model.getParam("lp/pricing"), model.getParam("conflict/enable")) == ("d", False)
    model.setParam("lp/scaling", 2)
    model.optimize()
    assert [model.getParam(name) for name in ("lp/pricing", "conflict/enable", "lp/scaling")] == ["d", True, 2]
    assert model.getObjVal() == -1007
    with pytest.raises(hemjax.InputError, match="before solving"):
        hemjax.attach(model, Policy())


def test_values_that_the_user_shares_with_the_policy_do_not_expire():
    model, mine = knapsacks()[0], {"presolving/maxrestarts": 0, "conflict/enable": False}
    hemjax.attach(model, expiring(mine | {"lp/pricing": "s"}))
    model.setParams(mine)
    model.optimize()
    assert ([model.getParam(name) for name in (*mine, "lp/pricing")], model.getNRuns()) == ([0, False, "l"], 1)


@WHEN
@pytest.mark.parametrize("kinds", [[Kind()], HASTY], ids=["lasting", "handed over"])
def test_separation_that_the_user_turned_off_stays_off(graph, styles, when, kinds):
    with open_model(graph) as model:
        policy = Policy.of(styles["odd cycles"] | {"reading/dynamicrows": True}, kinds=kinds)
        attach_and_choose(model, policy, lambda: model.setSeparating(SCIP_PARAMSETTING.OFF), when)
        model.optimize()
        assert model.getNCutsApplied() == 0
        assert not any(row.isRemovable() for row in model.getConss(transformed=False))


class Counted:
    calls = 0

    def branchexeclp(self, allowaddcons):
        self.calls += 1
        self.model.branchVar(self.model.getLPBranchCands()[0][0])
        return {"result": SCIP_RESULT.BRANCHED}

    def nodeselect(self):
        self.calls += 1
        return {"selnode": self.model.getBestboundNode()}

    def nodecomp(self, one, other):
        return 0

    def cutselselect(self, cuts, forcedcuts, root, maxnselectedcuts):
        self.calls += 1
        return {"cuts": cuts, "nselectedcuts": 0, "result": SCIP_RESULT.SUCCESS}


@WHEN
@pytest.mark.parametrize(
    ("base", "include"),
    [
        (Branchrule, lambda model, own: model.includeBranchrule(own, "mine", "", 50_000, -1, 1)),
        (Nodesel, lambda model, own: model.includeNodesel(own, "mine", "", 300_000, 0)),
        (Cutsel, lambda model, own: model.includeCutsel(own, "mine", "", 9000)),
    ],
    ids=["branching rule", "node selector", "cut selector"],
)
def test_the_users_own_plug_ins_are_called(base, include, when):
    model, own = knapsacks()[0], type("Own", (Counted, base), {})()
    favourites = ["branching/pscost/priority", "nodeselection/dfs/stdpriority", "cutselection/dynamic/priority"]
    policy = Policy.of(dict.fromkeys(favourites, 10**6), rule=lambda cuts, rng: Selection([]))
    attach_and_choose(model, policy, lambda: include(model, own), when)
    model.optimize()
    assert own.calls > 0
    assert model.getObjVal() == pytest.approx(-1007)


@WHEN
@pytest.mark.parametrize("expires", [False, True])
def test_a_count_of_solutions_is_that_of_stock(styles, when, expires):
    counts, parameters = [], styles["packing"] | {"heuristics/twoopt/freq": 1, "presolving/maxrestarts": 0}
    for policy in (Policy(), expiring(parameters) if expires else Policy.of(parameters, kinds=HASTY)):
        model, _ = knapsacks(11, 2)
        attach_and_choose(model, policy, model.setParamsCountsols, when)
        model.count()
        counts.append((model.getNCountedSols(), model.getNRuns()))
    assert counts[0] == counts[1] > (500, 0)


@pytest.mark.parametrize("policy", [expiring({"lp/pricing": "s"}), Policy.of({"lp/pricing": "s"}, kinds=HASTY)])
def test_there_is_no_restart_under_reoptimisation_or_a_pricer(policy):
    model, take = knapsacks(reoptimise=True)
    hemjax.attach(model, policy)
    for nodes in (3, -1):
        model.setParam("limits/nodes", nodes)
        model.optimize()
    assert (model.getObjVal(), model.getNRuns()) == (-1007, 1)
    model.freeReoptSolve()
    model.chgReoptObjective(quicksum(-(index % 7 + 1) * item for index, item in enumerate(take)))
    model.optimize()
    assert model.getObjVal() == pytest.approx(-66)

    class NoColumns(Pricer):
        def pricerredcost(self):
            return {"result": SCIP_RESULT.SUCCESS}

        pricerfarkas = pricerredcost

    model, _ = knapsacks(12)
    hemjax.attach(model, policy)
    model.includePricer(NoColumns(), "mine", "")
    model.optimize()
    assert (model.getStatus(), model.getNRuns()) == ("optimal", 1)


class Lazy(Conshdlr):
    """As most users write it: for LP solutions alone."""

    def __init__(self, take):
        self.take = take

    def broken(self, solution):
        return [
            pair
            for pair in zip(self.take, self.take[1:], strict=False)
            if self.model.getSolVal(solution, sum(pair)) > 1.5
        ]

    def conscheck(self, constraints, solution, *flags):
        return {"result": SCIP_RESULT.INFEASIBLE if self.broken(solution) else SCIP_RESULT.FEASIBLE}

    def consenfolp(self, *arguments):
        added = [self.model.addCons(one + other <= 1) for one, other in self.broken(None)]
        return {"result": SCIP_RESULT.CONSADDED if added else SCIP_RESULT.FEASIBLE}

    def conslock(self, constraint, kind, positive, negative):
        for item in self.take:
            self.model.addVarLocksType(
                self.model.getTransformedVar(item), kind, positive + negative, positive + negative
            )


@WHEN
def test_no_setting_breaks_lazy_constraints(when):
    found = []
    for policy in (Policy(), Policy.of({"lp/solvefreq": 2, "reading/initialconss": False})):
        model, take = knapsacks(16)
        model.setParam("misc/usesymmetry", 0)
        include = partial(
            model.includeConshdlr, Lazy(take), "lazy", "", enfopriority=-1, chckpriority=-1, needscons=False
        )
        attach_and_choose(model, policy, include, when)
        model.optimize()
        found.append(model.getObjVal())
    assert found[0] == found[1]


def test_only_plain_rows_may_leave_the_lp_and_the_users_own_flags_come_back():
    model = Model()
    amount = model.addVar(obj=1)
    flags = ({}, {"modifiable": True}, {"initial": False}, {"removable": True})
    rows = [model.addCons(amount >= 1, **own) for own in flags]
    attached = hemjax.attach(model, Policy.of({"reading/dynamicrows": True, "reading/initialconss": False}))
    assert [(row.isRemovable(), row.isInitial()) for row in rows] == [
        (True, False),
        (False, True),
        *[(True, False)] * 2,
    ]
    attached._hand_over(OVERDUE)
    assert [(row.isRemovable(), row.isInitial()) for row in rows] == [
        *[(False, True)] * 2,
        (False, False),
        (True, True),
    ]


def test_a_policy_that_stands_down_says_so_once_with_the_trait(caplog):
    model, _ = knapsacks()
    attached = hemjax.attach(model, "setcover")
    model.optimize()
    [record] = caplog.records
    assert attached.fallback in record.message
    assert "unlike the training set: " in record.message
    assert "where training had" in record.message


def test_a_parameter_that_this_scip_lacks_is_skipped_with_a_note(tmp_path, caplog):
    hemjax.save(Policy.of({"heuristics/retired/freq": -1, "lp/pricing": "s"}), tmp_path / "policy")
    model, _ = knapsacks()
    hemjax.attach(model, tmp_path / "policy")
    assert model.getParam("lp/pricing") == "s"
    assert "no parameter heuristics/retired/freq" in caplog.text


def test_an_exception_in_a_rule_interrupts_the_solve_and_is_kept(graph, caplog):
    with open_model(graph) as model:
        attached = hemjax.attach(model, Policy(rule=lambda cuts, rng: 1 / 0))
        model.optimize()
        assert model.getStatus() == "userinterrupt"
    assert isinstance(attached.selector.error, ZeroDivisionError)
    assert attached.error is attached.selector.error
    assert "Traceback" in caplog.text


SCRIPT = """
import os, sys, hemjax, pyscipopt

def solve():
    model = pyscipopt.Model()
    model.hideOutput()
    model.readProblem(sys.argv[1])
    attached = hemjax.attach(model, "indset-bound", safety_net=False)
    model.optimize()
    print(model.getObjVal(), attached.setup_seconds > 0, flush=True)
    return model, attached

kept = solve()
if not os.fork():
    solve()
    os._exit(0)
os.wait()
"""


def test_a_network_neither_hangs_in_a_forked_child_nor_crashes_at_exit(graph):
    done = subprocess.run([sys.executable, "-c", SCRIPT, graph], capture_output=True, text=True, timeout=280)
    optimum = hemjax.solve(graph).objective
    assert (done.returncode, done.stdout) == (0, f"{optimum} True\n{optimum} False\n")
    assert "the part cuts stands down: JAX cannot run in a process forked" in done.stderr


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: hemjax.attach("model.mps", "setcover"), "takes a pyscipopt.Model, not a str"),
        (lambda: hemjax.attach(knapsacks()[0], {"lp/pricing": "s"}), "not a dict"),
        (lambda: hemjax.solve(knapsacks()[0]), "use hemjax.attach"),
        (lambda: hemjax.solve(["a.mps"]), "not a list"),
        (lambda: hemjax.attach(knapsacks()[0], Policy.of({"limits/gap": 0.1})), "may not set limits/gap"),
        (lambda: hemjax.attach(knapsacks()[0], Policy.of({"lp/scaling": 99})), "does not accept"),
    ],
)
def test_a_wrong_argument_gets_a_clear_error(call, cause):
    with pytest.raises(hemjax.InputError, match=cause):
        call()
