"""What a graph network sees of an LP. Workers build it without loading JAX."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from hemjax.data.architecture import GraphArchitecture
from hemjax.data.graph import Graph, graph_of
from hemjax.data.layout import arrange, live_part
from hemjax.data.problem import Problem
from hemjax.data.solution import BASIC, LOWER
from hemjax.parts.order.clusters import COLUMNS, ROWS, cluster_labels, expand
from hemjax.solvers.files.model_file import cached_problem
from hemjax.solvers.scip.parameters import Settings
from hemjax.solvers.solver import Backend, Request, solve_problem


class Observation(NamedTuple):
    graph: Graph
    labels: tuple[np.ndarray, np.ndarray] | None  # each column's and each row's cluster

    @property
    def counts(self) -> np.ndarray:
        return np.array([labels.max(initial=-1) + 1 for labels in self.labels or ()], np.int32)

    def expand(self, orders: np.ndarray) -> list[np.ndarray | None]:
        """The order of the columns and of the rows, from that of the clusters [2, clusters]."""
        sides = zip(self.labels or (), orders, self.counts, strict=True)
        return [expand(labels, order[:count]) for labels, order, count in sides]


def observe(problem: Problem, architecture: GraphArchitecture) -> Observation:
    graph = graph_of(problem, edges=architecture.uses_gcnn and architecture.layers > 0)
    if architecture.order != "clusters":
        return Observation(graph, None)
    return Observation(
        graph, (cluster_labels(problem, COLUMNS, architecture), cluster_labels(problem, ROWS, architecture))
    )


def observe_file(path: Path, relax: bool, architecture: GraphArchitecture, copy: Path | None = None) -> Observation:
    return observe(cached_problem(copy or path, relax), architecture)


def label_file(
    path: Path,
    relax: bool,
    architecture: GraphArchitecture,
    backend: Backend,
    settings: Settings,
    seed: int,
    time_limit: float,
    copy: Path | None = None,
) -> tuple[Graph, np.ndarray] | None:
    """The graph of the LP's live part with each node's state in an optimal basis, if there is one."""
    whole = cached_problem(copy or path, relax)
    problem = arrange(whole, live_part(whole))
    basis = solve_problem(backend, problem, Request(settings, seed, time_limit, basis=True)).basis
    if basis is None:
        return None
    states = np.concatenate(basis)
    fixed = np.append(problem.lower == problem.upper, problem.row_lower == problem.row_upper)
    states[fixed & (states != BASIC)] = LOWER
    return observe(problem, architecture).graph, states
