"""The network that predicts a good solution of a MILP (after Nair et al., 2020)."""

import flax.linen as nn
import jraph
from jax import Array

from hemjax.models.gcnn import GCNN


class SolutionNetwork(nn.Module):
    """Gives a logit [nodes] for each column's taking the higher of two values. Fresh weights give zeros."""

    width: int = 16
    layers: int = 2

    @nn.compact
    def __call__(self, graph: jraph.GraphsTuple, is_row: Array) -> Array:
        hidden = nn.relu(nn.Dense(self.width, name="hidden")(GCNN(self.width, self.layers, name="gcnn")(graph, is_row)))
        return nn.Dense(1, kernel_init=nn.initializers.zeros, name="output")(hidden)[:, 0]
