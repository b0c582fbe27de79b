"""Splitting an LP's columns, or its rows, into clusters that move as one."""

import csv
import re
from collections.abc import Sequence
from fnmatch import translate
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from hemjax.data.architecture import GraphArchitecture
from hemjax.data.errors import InputError, require
from hemjax.data.extras import import_extra
from hemjax.data.layout import Layout
from hemjax.data.problem import Problem

COLUMNS, ROWS = 0, 1
_NO_DIGITS = str.maketrans("", "", "0123456789")
_IMBALANCE = 0.1


def cluster_labels(problem: Problem, side: int, architecture: GraphArchitecture) -> np.ndarray:
    """Each column's or row's cluster, from 0 up with no gap. A side that is not reordered is one cluster."""
    size, count = problem.matrix.shape[1 - side], architecture.clusters
    if side not in architecture.sides or size <= 1:
        return np.zeros(size, np.int32)
    match architecture.split:
        case "names":
            stems = "\n".join(problem.names()[side]).translate(_NO_DIGITS).split("\n")
            labels = _refine(_numbered(stems), np.arange(size), count)
        case "file":
            labels = _expert_labels(problem.names()[side], architecture.groups)
        case "structure":
            labels = _refine(*_structure(problem, side), count)
        case "hypergraph" if size > count:
            labels = _partition(problem, side, count)
        case _:
            labels = np.arange(size) * count // size
    return (np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - 1)[labels]


def expand(labels: np.ndarray, order: np.ndarray) -> np.ndarray | None:
    """The members of the clusters in `order`. Inside a cluster the original order stays."""
    if len(order) <= 1:
        return None
    return np.argsort(np.argsort(order).astype(np.int16)[labels], kind="stable")  # a radix sort, at 16 bits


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


def read_groups(path: Path) -> tuple[tuple[str, str], ...]:
    """An expert's file: on each line a name or a pattern with *, then a comma and the name of its cluster."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: cannot read the clusters: {error}") from None
    groups, delimiter = (
        [],
        next((mark for mark in "\t;" if any(mark in line for line in lines if line[:1] != "#")), ","),
    )
    for number, row in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1):
        cells = [" ".join(cell.split()) for cell in row if cell.strip()]
        if cells and not cells[0].startswith("#"):
            require(len(cells) == 2, f"{path}: line {number} must hold a name or pattern, a comma, and a cluster")
            groups.append((cells[0], cells[1]))
    require(groups, f"{path}: the file names no cluster")
    return tuple(groups)


def matches_any(problem: Problem, groups: tuple[tuple[str, str], ...]) -> bool:
    rest = len({cluster for _, cluster in groups})
    return any(np.any(_expert_labels(names, groups) < rest) for names in problem.names())


def _expert_labels(names: Sequence[str], groups: tuple[tuple[str, str], ...]) -> np.ndarray:
    """An exact name goes before the patterns, of which the first wins. What nothing matches forms a last cluster."""
    clusters = _numbered([cluster for _, cluster in groups]).tolist()
    exact = {pattern: cluster for (pattern, _), cluster in zip(groups, clusters, strict=True)}
    # Brackets are common in names, so they stand for themselves.
    wild = [
        (re.compile(translate(text.replace("[", "[[]"))).match, label) for text, label in exact.items() if "*" in text
    ]
    rest = max(clusters) + 1
    return np.array(
        [exact[name] if name in exact else next((label for fits, label in wild if fits(name)), rest) for name in names]
    )


def _numbered(keys: Sequence[str]) -> np.ndarray:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _structure(problem: Problem, side: int) -> tuple[np.ndarray, np.ndarray]:
    """A type from bounds, cost and length, and the size of the entries, by which a type is divided further."""
    matrix = problem.matrix
    if side == COLUMNS:
        lower, upper, costly = problem.lower, problem.upper, problem.cost != 0
        lengths, weights = (np.bincount(matrix.indices, w, len(lower)) for w in (None, np.abs(matrix.data)))
    else:
        lower, upper, costly = problem.row_lower, problem.row_upper, np.False_
        lengths, weights = np.diff(matrix.indptr), abs(matrix) @ np.ones(matrix.shape[1])
    kinds = np.isfinite(lower) + 2 * np.isfinite(upper) + 4 * (lower == upper) + 8 * costly
    return kinds + 16 * (np.log2(1 + lengths) // 2).astype(int), weights


def _refine(groups: np.ndarray, keys: np.ndarray, count: int) -> np.ndarray:
    """At most `count` clusters: the smallest groups merge, and large ones are cut into stretches of rising key."""
    sizes = np.bincount(groups)
    if np.count_nonzero(sizes) > count:
        smallest = np.argsort(-sizes, kind="stable")[count - 1 :]
        groups = np.where(np.isin(groups, smallest), smallest[0], groups)
        sizes = np.bincount(groups)
    shares = np.minimum(sizes, 1)
    for _ in range(count - shares.sum()):
        shares[np.argmax(sizes / (shares + 1))] += 1
    ranks = np.empty(len(groups), int)
    ranks[np.lexsort((keys, groups))] = np.arange(len(groups))
    inside = ranks - (np.cumsum(sizes) - sizes)[groups]
    return (np.cumsum(shares) - shares)[groups] + inside * shares[groups] // sizes[groups]


def _partition(problem: Problem, side: int, count: int) -> np.ndarray:
    """Columns are joined by the rows that they share, and rows by the columns."""
    kahypar = import_extra("mtkahypar", "partition")
    nets = problem.matrix if side == COLUMNS else problem.matrix.tocsc()
    pins, size = nets.indices.tolist(), problem.matrix.shape[1 - side]
    edges = [pins[start:end] for start, end in pairwise(nets.indptr.tolist()) if end - start > 1]
    if count < 2 or not edges:
        return np.arange(size) * count // size
    partitioner = _partitioner(kahypar)
    context = partitioner.context_from_preset(kahypar.PresetType.DETERMINISTIC)
    context.set_partitioning_parameters(count, _IMBALANCE, kahypar.Objective.KM1)
    context.logging = False
    return np.array(partitioner.create_hypergraph(context, size, len(edges), edges).partition(context).get_partition())


@cache
def _partitioner(kahypar: Any) -> Any:
    return kahypar.initialize(1, False)
