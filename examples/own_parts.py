"""A cut feature, a reward and an encoder of your own, with no edit to the package."""

import flax.linen as nn
import jax
import numpy as np

import hemjax


def from_clique(cuts: hemjax.CutRound) -> np.ndarray:
    return np.array([name.startswith("clique") for name in cuts.view.names()])


def few_nodes(result: hemjax.Result, time_limit: float) -> float:
    return -float(np.log1p(result.nodes))


class MaxEncoder(nn.Module):
    width: int

    @nn.compact
    def __call__(self, items: jax.Array, size: jax.Array) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
        """From items [slots, features] to embeddings [slots, width], and two summaries [width]."""
        embeddings = nn.tanh(nn.Dense(self.width)(items))
        summary = embeddings.max(axis=0, where=jax.numpy.arange(len(items))[:, None] < size, initial=-1)
        return embeddings, (summary, summary)


paths = hemjax.generate("indset", "graphs", count=10, nodes=70, affinity=6)
own = {"features": [from_clique], "reward": few_nodes, "encoder": MaxEncoder}
hemjax.train("graphs", "run", method="hem", width=8, attention="dot", solves=32, **own)  # type: ignore[arg-type]
policy = hemjax.load("run", parts=[from_clique, MaxEncoder])  # A policy file holds no code.
result = hemjax.solve(paths[0], policy)
print(result.status, result.objective)
