"""A graph network as an arranger of LPs."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial

import jax
import jraph
import numpy as np
from jax import Array

from hemjax.data.architecture import GraphArchitecture
from hemjax.data.layout import Layout, arrange, compose, live_part
from hemjax.data.problem import Problem
from hemjax.models import formulation, pad
from hemjax.models.formulation import Clusters
from hemjax.models.gcnn import pad_graphs
from hemjax.models.hem import Params
from hemjax.parts.order.clusters import COLUMNS, ROWS
from hemjax.parts.order.observation import Observation, observe
from hemjax.parts.start.basis import likely_basis
from hemjax.policy.networks import call_on_host, on_host
from hemjax.policy.policy import Network


class NetworkArranger:
    """Greedy."""

    def __init__(
        self, network: Network[GraphArchitecture], compiling: Callable[[], AbstractContextManager] = nullcontext
    ) -> None:
        self._architecture, self._params, self._compiling = network.architecture, on_host(network), compiling

    def __call__(self, problem: Problem) -> Layout:
        architecture = self._architecture
        # A solver that is given a basis skips its presolve, so what cannot matter is left out here.
        live = live_part(problem) if architecture.start else Layout()
        part = arrange(problem, live)
        seen = observe(part, architecture)
        outputs = call_on_host(_act, architecture, (self._params, *padded(seen, architecture)), self._compiling)
        order, logits = (None if output is None else np.asarray(output) for output in outputs)
        rows, columns = part.matrix.shape
        sides: list[np.ndarray | None] = [None, None]
        if order is not None and architecture.order == "clusters":
            sides = seen.expand(order)
        elif order is not None:
            for side in architecture.sides:
                sides[side] = np.argsort((order[:columns], order[columns : columns + rows])[side])
        start = None if logits is None else likely_basis(part, logits[: columns + rows])
        return compose(problem, live, Layout(sides[COLUMNS], sides[ROWS], start))


def padded(seen: Observation, architecture: GraphArchitecture) -> tuple[jraph.GraphsTuple, Clusters | None]:
    graph = pad_graphs([seen.graph])
    if seen.labels is None:
        return graph, None
    slots, labels = (
        architecture.clusters,
        np.concatenate([seen.labels[COLUMNS], seen.labels[ROWS] + architecture.clusters]),
    )
    return graph, Clusters(pad(labels, len(graph.nodes), 2 * slots), seen.counts)  # type: ignore[arg-type]


def _act(
    architecture: GraphArchitecture, params: Params, graph: jraph.GraphsTuple, clusters: Clusters | None
) -> tuple[Array | None, Array | None]:
    order = logits = None
    embed = partial(formulation.embed, params, graph, architecture=architecture)
    embeddings = embed() if architecture.uses_gcnn else jax.numpy.zeros(0)
    if architecture.start:
        logits = formulation.start_logits(params, graph, embeddings)
    if clusters is not None:
        pooled = formulation.pool(embeddings, clusters, architecture=architecture)
        order = formulation.order_clusters(params, None, pooled, clusters.counts, architecture=architecture)
    if architecture.order == "scores":
        order = formulation.node_scores(params, graph, logits)
    return order, logits
