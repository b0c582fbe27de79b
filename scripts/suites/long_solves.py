"""Instances that do not finish: a policy's primal integral beside stock SCIP's and its rivals', in one run."""

from pyscipopt import SCIP_PARAMSETTING, Model

import hemjax
from hemjax import Arm, Policy
from hemjax.measuring.evaluation import Evaluation
from hemjax.measuring.rivals import controls
from suites.families import LARGE_SIZES, Terms

_TRAINING_INSTANCES = 40
_SIZES = {"unit-commitment": {"units": 73, "periods": 48}}  # those of the RTS-GMLC power system


def run(terms: Terms) -> Evaluation:
    """A family with a shipped policy for large sizes is tested under that. Any other is trained on first."""
    others: list[Arm] = []
    if terms.family in LARGE_SIZES:
        policy, test = hemjax.load(terms.family), terms.out / "large"
        hemjax.generate(terms.family, test, count=terms.tests, seed=terms.test_seed, **LARGE_SIZES[terms.family])
    else:
        training, test = terms.folders(_TRAINING_INSTANCES, **_SIZES.get(terms.family, {}))
        policy, others = terms.policies(training, solver="scip", time_limit=terms.time_limit)
    others += [arm for arm in controls(policy) if arm.name == "LP-guided search"]
    return terms.evaluate(
        test, policy, ["highs", Arm("aggressive heuristics", aggressive_scip()), *others], controls=False
    )


def aggressive_scip() -> Policy:
    model = Model()
    defaults = model.getParams()
    model.setHeuristics(SCIP_PARAMSETTING.AGGRESSIVE)
    return Policy.of({name: value for name, value in model.getParams().items() if value != defaults[name]})
