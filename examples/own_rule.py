"""A new rule, evaluated against all of the paper's baselines in its protocol."""

import numpy as np

import hemjax


def sparsest_half(cuts: hemjax.CutRound, rng: np.random.Generator) -> hemjax.Selection:
    return hemjax.Selection(np.argsort(cuts.feature("support"))[: len(cuts.features) // 2])


hemjax.generate("indset", "graphs", count=4, nodes=70, affinity=6)
policy = hemjax.Policy.of(hemjax.PROTOCOLS["single-round"], rule=sparsest_half)
evaluation = hemjax.evaluate("graphs", policy, baselines=True, controls=False)
print("Over the efficacy rule:", evaluation.comparison.speedup("Eff", "policy"))
