"""A new kind of decision, learned by REINFORCE on real solves: which variables SCIP should branch on first."""

import flax.linen as nn
import jax
import numpy as np
from pyscipopt import Model

import hemjax
from hemjax import models

scorer = nn.Sequential([nn.Dense(8), nn.tanh, nn.Dense(1)])


class Priorities(hemjax.Decision, hemjax.ScipPart):
    """A state is features [slots, 2] and their count, and an action says which variables get priority."""

    name = "priorities"

    def attach(self, model: Model, solve: hemjax.SolveContext) -> None:
        variables = model.getVars()
        rows = [variable.name for row in model.getConss() for variable in model.getConsVars(row)]
        features = np.array([[one.getObj(), np.log1p(rows.count(one.name))] for one in variables], np.float32)
        chosen = self.decide((models.pad(features - features.mean(axis=0)), len(variables)), solve)
        for variable, is_first in zip(variables, chosen, strict=False):
            model.chgVarBranchPriority(variable, int(is_first))

    @staticmethod
    def init(key: jax.Array, state: tuple) -> dict:
        return dict(scorer.init(key, state[0]))

    @staticmethod
    def act(params: dict, key: jax.Array | None, state: tuple) -> jax.Array:
        logits = jax.numpy.ravel(scorer.apply(params, state[0]))  # type: ignore[arg-type]
        return logits > 0 if key is None else jax.random.bernoulli(key, nn.sigmoid(logits))

    @staticmethod
    def log_prob(params: dict, state: tuple, action: jax.Array) -> jax.Array:
        logits = jax.numpy.ravel(scorer.apply(params, state[0]))  # type: ignore[arg-type]
        return nn.log_sigmoid(logits * (2 * action - 1)).sum(where=np.arange(len(logits)) < state[1])


if __name__ == "__main__":
    hemjax.generate("indset", "graphs", count=20, nodes=70, affinity=6)
    hemjax.train("graphs", "run", method=Priorities, solves=64)  # With parts=[Priorities], it has to pass the gate.
    policy = hemjax.load("run", parts=[Priorities])  # A policy file holds no code.
    evaluation = hemjax.evaluate("graphs", policy, measures=["nodes"])  # on the files that training left out
    print(f"With {policy.describe()}: held out {evaluation.held_out}, {evaluation.speedup}")
