"""The graph convolutional network over an LP's bipartite graph (Gasse et al., 2019)."""

from collections.abc import Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
import jraph
import numpy as np
from jax import Array

from hemjax.data.graph import Graph
from hemjax.models.padding import pad, padded_size


class GCNN(nn.Module):
    """Embeds the nodes of a graph whose edges run from columns to rows. `is_row` is [nodes]; gives [nodes, width]."""

    width: int = 32
    layers: int = 1

    @nn.compact
    def __call__(self, graph: jraph.GraphsTuple, is_row: Array) -> Array:
        nodes = nn.relu(_by_side(nn.Dense(2 * self.width, name="input")(graph.nodes), is_row))
        backward = graph._replace(senders=graph.receivers, receivers=graph.senders)
        for layer in range(self.layers):
            nodes = _HalfConvolution(name=f"rows_{layer}")(graph._replace(nodes=nodes), is_row)
            nodes = _HalfConvolution(name=f"columns_{layer}")(backward._replace(nodes=nodes), ~is_row)
        return nodes


class _HalfConvolution(nn.Module):
    """Updates one side as f(node, sum of g(node, neighbour, edge))."""

    @nn.compact
    def __call__(self, graph: jraph.GraphsTuple, is_updated: Array) -> Array:
        nodes: Array = graph.nodes
        width = nodes.shape[1]
        gain, shift = self.param("edge", nn.initializers.normal(1.0), (2, width))
        # g's matrices act on the nodes ahead of the gather, so an edge costs no product.
        projected = _by_side(nn.Dense(2 * width, name="message")(nodes), is_updated)

        def message(edges: Array, sender: Array, receiver: Array, _: None) -> Array:
            return nn.relu(receiver + sender * (1 + edges * gain) + edges * shift)

        def gathered(own: Array, sent: Array, received: Array, _: None) -> Array:
            return jnp.log1p(received)  # Degrees span orders of magnitude.

        received = jraph.GraphNetwork(message, gathered)(graph._replace(nodes=projected)).nodes
        return jnp.where(is_updated[:, None], _updated(nodes, received), nodes)


class DenseHalfConvolution(nn.Module):
    """The same update for a graph that is small enough to be a `matrix` [nodes, neighbours].

    A message depends on its sender alone and is weighted by the edge, so summing them is one matrix product.
    """

    @nn.compact
    def __call__(self, nodes: Array, neighbours: Array, matrix: Array) -> Array:
        received = matrix @ nn.Dense(nodes.shape[1], name="message")(neighbours)
        return _updated(nodes, received * jax.lax.rsqrt(1 + jnp.abs(received)))  # A signed square root, for large sums.


def _updated(nodes: Array, received: Array) -> Array:
    """Adds its layers to the module that calls it."""
    width = nodes.shape[1]
    own = nn.Dense(width, name="own")(nodes)
    return nodes + nn.relu(own + nn.Dense(width, use_bias=False, name="received")(received))


def _by_side(both: Array, is_first: Array) -> Array:
    """Each side of the graph has its own half of a layer's outputs."""
    first, second = jnp.split(both, 2, axis=1)
    return jnp.where(is_first[:, None], first, second)


def pad_graphs(graphs: Sequence[Graph]) -> jraph.GraphsTuple:
    """The graphs as one jraph batch. A last graph pads the nodes and the edges to sizes that compile once."""
    parts = [
        jraph.GraphsTuple(nodes, entries[:, None], rows, columns, None, np.array([len(nodes)]), np.array([len(rows)]))
        for nodes, entries, columns, rows in graphs
    ]
    batch = jraph.batch_np(parts) if len(parts) > 1 else parts[0]
    nodes, edges = int(batch.n_node.sum()), int(batch.n_edge.sum())
    node_slots, edge_slots = padded_size(nodes + 1), padded_size(edges)
    # jraph's own padding copies each array twice, which shows in solves of milliseconds.
    return batch._replace(
        nodes=pad(batch.nodes, node_slots),
        edges=pad(batch.edges, edge_slots),
        senders=pad(batch.senders, edge_slots, nodes),
        receivers=pad(batch.receivers, edge_slots, nodes),
        n_node=np.append(batch.n_node, node_slots - nodes).astype(np.int32),
        n_edge=np.append(batch.n_edge, edge_slots - edges).astype(np.int32),
    )
