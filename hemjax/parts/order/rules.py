"""Hand-written orders of an LP's columns and rows."""

from collections.abc import Sequence

import numpy as np

from hemjax.data.architecture import GraphArchitecture
from hemjax.data.layout import Layout
from hemjax.data.problem import Problem
from hemjax.parts.order.clusters import COLUMNS, ROWS, cluster_labels, expand


def shuffled(problem: Problem, rng: np.random.Generator, *, sides: Sequence[int] = (COLUMNS, ROWS)) -> Layout:
    rows, columns = problem.matrix.shape
    return Layout(
        rng.permutation(columns) if COLUMNS in sides else None, rng.permutation(rows) if ROWS in sides else None
    )


def cluster_order(
    problem: Problem,
    rng: np.random.Generator,
    *,
    architecture: GraphArchitecture,
    orders: Sequence[Sequence[int]] | None = None,
) -> Layout:
    """The clusters in a fixed order for each side, or else in a random one."""
    expanded = []
    for side in (COLUMNS, ROWS):
        labels = cluster_labels(problem, side, architecture)
        order = rng.permutation(architecture.clusters) if orders is None else np.array(orders[side])
        expanded.append(expand(labels, order[order <= labels.max(initial=0)]))
    return Layout(expanded[COLUMNS], expanded[ROWS])


def replay(problem: Problem, rng: np.random.Generator, *, layout: Layout) -> Layout:
    return layout
