"""A shipped policy on a model that is built in code."""

import numpy as np
from pyscipopt import Model, quicksum

import hemjax

rng, model = np.random.default_rng(0), Model()
model.hideOutput()
sets = [model.addVar(vtype="B", obj=int(cost)) for cost in rng.integers(1, 101, 600)]
for _ in range(300):
    model.addCons(quicksum(sets[index] for index in rng.choice(600, 30, replace=False)) >= 1)

attached = hemjax.attach(model, hemjax.load("setcover"))
model.optimize()
print(model.getStatus(), model.getObjVal(), "fallback:", attached.fallback)
