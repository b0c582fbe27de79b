"""What the network sees of a model. Workers build it without loading JAX."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from hemjax.data.architecture import GraphArchitecture
from hemjax.data.graph import Graph, graph_of
from hemjax.data.layout import Layout
from hemjax.data.problem import Problem
from hemjax.parts.order.clusters import COLUMNS, ROWS, cluster_labels, expand
from hemjax.solvers.files.model_file import read_file


class Observation(NamedTuple):
    graph: Graph
    labels: tuple[np.ndarray, np.ndarray] | None  # each column's and each row's cluster

    @property
    def counts(self) -> np.ndarray:
        return np.array([labels.max(initial=-1) + 1 for labels in self.labels or ()], np.int32)

    def layout(self, orders: np.ndarray) -> Layout:
        """The order of the columns and of the rows, from that of the clusters [2, clusters]."""
        sides = zip(self.labels or (), orders, self.counts, strict=True)
        columns, rows = (expand(labels, order[:count]) for labels, order, count in sides)
        return Layout(columns, rows)


def observe(problem: Problem, architecture: GraphArchitecture, graph: Graph | None = None) -> Observation:
    """Scores need the nodes' features alone, which an earlier part may have built."""
    if architecture.order != "clusters":
        return Observation(graph_of(problem, edges=False) if graph is None else graph.without_edges(), None)
    labels = cluster_labels(problem, COLUMNS, architecture), cluster_labels(problem, ROWS, architecture)
    return Observation(graph_of(problem, edges=architecture.layers > 0), labels)


def observe_file(architecture: GraphArchitecture, path: Path, relax: bool) -> Observation:
    return observe(read_file(path, relax=relax, keep=True).problem("reordering"), architecture)
