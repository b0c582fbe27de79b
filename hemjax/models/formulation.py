"""The networks that reformulate an LP: an order of clusters (Li et al., 2023), finer scores, and a starting basis.

Every function takes one padded graph, in which the columns' nodes come first. Side 0 is the columns, side 1 the rows.
"""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import jraph
from jax import Array

from hemjax.data.architecture import GraphArchitecture
from hemjax.data.graph import NODE_FEATURES
from hemjax.models.attention import MASKED
from hemjax.models.gcnn import GCNN
from hemjax.models.hem import Params, Tensor
from hemjax.models.pointer import PointerNetwork
from hemjax.models.scaling import fit_scaler, scale

SIDES = ("columns", "rows")
STATES = 3  # lower, basic, upper
_POOLS = {"mean": jraph.segment_mean, "max": jraph.segment_max, "min": jraph.segment_min}


class Clusters(NamedTuple):
    labels: Tensor  # [nodes] a column's cluster c as c, a row's as `clusters` + c, and padding as 2 `clusters`
    counts: Tensor  # [2] clusters on each side


def init_params(key: Array, examples: Tensor, *, architecture: GraphArchitecture) -> Params:
    """Fresh weights, with features standardised by their spread over `examples` [nodes, features]."""
    keys = jax.random.split(key, 4)
    params: Params = {"scaler": fit_scaler(examples)}
    embeddings = jnp.zeros((1, architecture.width))
    if architecture.uses_gcnn:
        one, zero = jnp.ones(1, int), jnp.zeros(1, int)
        graph = jraph.GraphsTuple(examples[:1], jnp.zeros((1, 1)), zero, zero, None, one, one)
        params["gcnn"] = _gcnn(architecture).init(keys[0], graph, one > 0)["params"]
    if architecture.start:
        params["start"] = _StartHead().init(keys[1], embeddings)["params"]
        params["inside"] = _StartHead(1).init(jax.random.fold_in(keys[1], 1), embeddings)["params"]
    if architecture.order == "clusters":
        for side in architecture.sides:
            params[SIDES[side]] = _pointer(architecture).init(keys[2 + side], embeddings, 1, 1)["params"]
    if architecture.order == "scores":
        shape = 2, len(NODE_FEATURES) + architecture.start
        params["scores"] = {"mean": jnp.zeros(shape), "log_deviation": jnp.zeros(shape)}
    return params


def embed(params: Params, graph: jraph.GraphsTuple, *, architecture: GraphArchitecture) -> Array:
    """The GCNN's embeddings [nodes, width]. The graph may be a jraph batch."""
    scaled = graph._replace(nodes=scale(params["scaler"], jnp.asarray(graph.nodes)))
    return jnp.asarray(_gcnn(architecture).apply({"params": params["gcnn"]}, scaled, _flag(graph, "is_row")))


def pool(embeddings: Array, clusters: Clusters, *, architecture: GraphArchitecture) -> Array:
    """Each cluster's mean, max or min embedding [2, clusters, width]."""
    slots = architecture.clusters
    pooled = _POOLS[architecture.pooling](embeddings, clusters.labels, 2 * slots + 1)[:-1].reshape(2, slots, -1)
    return jnp.where(jnp.arange(slots)[:, None] < clusters.counts[:, None, None], pooled, 0)


def order_clusters(
    params: Params, key: Array | None, pooled: Array, counts: Array, *, architecture: GraphArchitecture
) -> Array:
    """An order [2, clusters] of each side's `counts` clusters: sampled with a key, else greedy."""
    orders = jnp.tile(jnp.arange(architecture.clusters), (2, 1))
    for side in architecture.sides:
        arguments = _centred(pooled[side], counts[side]), counts[side], counts[side]
        own = None if key is None else jax.random.fold_in(key, side)
        orders = orders.at[side].set(_pointer(architecture).apply({"params": params[SIDES[side]]}, *arguments, own))
    return orders


def order_log_prob(
    params: Params, pooled: Array, counts: Array, orders: Array, *, architecture: GraphArchitecture
) -> Array:
    total = jnp.zeros(())
    for side in architecture.sides:
        arguments = _centred(pooled[side], counts[side]), counts[side], counts[side], orders[side]
        total += jnp.asarray(
            _pointer(architecture).apply({"params": params[SIDES[side]]}, *arguments, method="log_prob")
        )
    return total


def start_logits(params: Params, graph: jraph.GraphsTuple, embeddings: Array) -> Array:
    """Log-probabilities [nodes, 3] of being at the lower bound, basic, or at the upper bound in the optimal basis."""
    upper = _flag(graph, "has_upper") & ~_flag(graph, "is_fixed")
    possible = jnp.stack([_flag(graph, "has_lower"), jnp.ones_like(upper), upper], axis=1)
    logits = jnp.asarray(_StartHead().apply({"params": params["start"]}, embeddings))
    return nn.log_softmax(jnp.where(possible, logits, MASKED))


def inside_logits(params: Params, embeddings: Array) -> Array:
    """Log-odds [nodes] that a basic node is off its bounds. Weights without this head take that as certain."""
    if "inside" not in params:
        return jnp.full(len(embeddings), -MASKED)
    return jnp.asarray(_StartHead(1).apply({"params": params["inside"]}, embeddings))[:, 0]


def draw_weights(params: Params, key: Array) -> Array:
    """The action behind a fine order: weights [2, features] for the scores.

    Drawing these few numbers, and not each node's place, keeps the gradient's variance apart from the LP's size.
    """
    mean, deviation = params["scores"]["mean"], jnp.exp(params["scores"]["log_deviation"])
    return mean + deviation * jax.random.normal(key, mean.shape)


def weights_log_prob(params: Params, weights: Array) -> Array:
    scores = params["scores"]
    return jax.scipy.stats.norm.logpdf(weights, scores["mean"], jnp.exp(scores["log_deviation"])).sum()


def node_scores(params: Params, graph: jraph.GraphsTuple, logits: Array | None) -> Array:
    """Scores [nodes] to sort by, from the features and any predicted chance of being basic."""
    features = scale(params["scaler"], jnp.asarray(graph.nodes))
    if logits is not None:
        features = jnp.column_stack([features, 3 * jnp.exp(logits[:, 1])])
    both = features @ params["scores"]["mean"].T
    return jnp.where(_flag(graph, "is_row"), both[:, 1], both[:, 0])


class _StartHead(nn.Module):
    outputs: int = STATES

    @nn.compact
    def __call__(self, embeddings: Array) -> Array:
        hidden = nn.relu(nn.Dense(embeddings.shape[1], name="hidden")(embeddings))
        return nn.Dense(self.outputs, name="output")(hidden)


def _centred(pooled: Array, count: Array) -> Array:
    """The clusters of one LP look much alike, so the pointer sees how they differ."""
    real = jnp.arange(len(pooled))[:, None] < count
    spread = jnp.where(real, pooled - pooled.sum(axis=0) / jnp.maximum(count, 1), 0)
    return spread * jax.lax.rsqrt((spread**2).sum(axis=0) / jnp.maximum(count, 1) + 1e-4)


def _flag(graph: jraph.GraphsTuple, name: str) -> Array:
    return jnp.asarray(graph.nodes)[:, NODE_FEATURES.index(name)] > 0


def _gcnn(architecture: GraphArchitecture) -> GCNN:
    return GCNN(architecture.width, architecture.layers)


def _pointer(architecture: GraphArchitecture) -> PointerNetwork:
    return PointerNetwork(architecture.width, architecture.pointer_width, architecture.attention, architecture.encoder)
