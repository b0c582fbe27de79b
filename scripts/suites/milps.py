"""MILPs that end in time: a policy beside the stock solvers, two tuners, and itself without each part."""

import hemjax
from hemjax import Arm, Policy
from hemjax.execution.instances import model_files
from hemjax.measuring.evaluation import Evaluation
from suites.families import Terms
from suites.tuners import TUNERS, tuned

_LARGEST_FOR_GUROBI = 2000  # rows or columns, under the licence that comes with gurobipy
_LARGER = {"setcover": {"rows": 1000}}
# As in the labels, it learns nothing else from the LPs that it solves.
_STRONG_BRANCHING = {"branching/vanillafullstrong/priority": 10**8, "branching/vanillafullstrong/idempotent": True}


def run(terms: Terms) -> Evaluation:
    training, test = terms.folders()
    policy, others = terms.policies(training)
    fits = all(max(hemjax.read_problem(path).matrix.shape) <= _LARGEST_FOR_GUROBI for path in model_files(test))
    tuners = [Arm(name, tuned(name, training, terms), "scip") for name in TUNERS]
    rivals: list[Arm | str] = ["scip", "highs", *["gurobi"] * fits, *tuners, _settings_run(terms), *others]
    return terms.evaluate(test, policy, rivals, controls=True)


def run_larger(terms: Terms) -> Evaluation:
    """The same policy, on instances with twice the rows."""
    policy, _ = terms.policies(terms.folders()[0])
    test = terms.out / "larger"
    hemjax.generate(terms.family, test, count=terms.tests, seed=terms.test_seed, **_LARGER[terms.family])
    return terms.evaluate(test, policy, [_settings_run(terms), *_without_branching(policy)], controls=False)


def run_teacher(terms: Terms) -> Evaluation:
    """The shipped policy, beside strong branching in its network's place."""
    policy = hemjax.load(terms.family)
    strong = Policy.of({**policy.settings_for(0), **_STRONG_BRANCHING}).parts["settings"]
    teacher = Policy((policy.parts_for(0) | {"settings": strong}).values()).without("branching")
    rivals = [Arm("strong branching", teacher), *_without_branching(policy)]
    return terms.evaluate(terms.folders()[1], policy, rivals, controls=False)


def _settings_run(terms: Terms) -> Arm:
    return Arm("a run of settings alone", terms.train(terms.folders()[0], "settings", parts=["settings"]))


def _without_branching(policy: Policy) -> list[Arm]:
    return [Arm("without branching", policy.without("branching"))] if "branching" in policy.parts else []
