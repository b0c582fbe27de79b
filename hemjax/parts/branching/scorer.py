"""Running the network inside a solve, and deciding when loading it pays. Importing this loads no JAX."""

import sys
from collections import Counter
from collections.abc import Callable
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np
from pyscipopt import Model

from hemjax.parts.branching.graph import NodeGraph, empty_table, size_of, smallest_size
from hemjax.policy.networks import weights_on_host
from hemjax.policy.part import SolveContext

if TYPE_CHECKING:
    from hemjax.parts.branching.architecture import BranchingArchitecture
    from hemjax.parts.branching.part import Branching

_WORTHWHILE_SECONDS = 20.0  # Importing JAX and compiling take about a tenth of this.
_FORECAST_SECONDS = 3.0  # Before this, SCIP's estimate of the tree's size is too wild to go by.
_NODES_PER_COMPILATION = 2000  # Compiling for a size takes about as long as padding this many graphs further.

# These last as long as the process.
_compiled: dict["BranchingArchitecture", dict[int, Callable[..., Any]]] = {}
_nodes_by_size: Counter[int] = Counter()
_solves = count()


class Scorer:
    def __init__(self, part: "Branching", solve: SolveContext) -> None:
        self._part, self._solve = part, solve
        self._functions = _compiled.setdefault(part.architecture, {})
        self._weights: Any = None
        is_repeated = next(_solves) > 0
        if is_repeated or not solve.one_off or "jax" in sys.modules:
            self._weights = weights_on_host(part, solve.clock)

    def is_ready(self, model: Model) -> bool:
        """A process's first solve, which a user waits for, loads the network only once it proves to be a long one."""
        if self._weights is None and _is_long(model, self._solve.clock.solving_seconds()):
            self._weights = weights_on_host(self._part, self._solve.clock)
        return self._weights is not None

    def padded_size(self, needed: int) -> int:
        """While a user waits, a larger size that is already compiled serves until this one has become common."""
        size = smallest_size(needed)
        if size in self._functions or not self._solve.one_off:
            return size
        _nodes_by_size[size] += 1
        larger = [other for other in self._functions if other > size]
        return min(larger) if larger and _nodes_by_size[size] < _NODES_PER_COMPILATION else size

    def log_gains(self, graph: NodeGraph) -> np.ndarray:
        """[candidates, 2]: the logarithms of the predicted gains down and up, in a unit of the node's own."""
        size = size_of(graph.table)
        if size not in self._functions:
            with self._solve.clock.compiling():
                from hemjax.parts.branching.network import compiled_log_gains

                self._functions[size] = compiled_log_gains(self._part.architecture, self._weights, empty_table(size))
        return self._functions[size](self._weights, graph.table)[: len(graph.candidates)]


def _is_long(model: Model, seconds: float) -> bool:
    growth = model.getTreesizeEstimation() / model.getNNodes() if seconds >= _FORECAST_SECONDS else 1
    return min(seconds * max(growth, 1), model.getParam("limits/time") - _FORECAST_SECONDS) >= _WORTHWHILE_SECONDS
