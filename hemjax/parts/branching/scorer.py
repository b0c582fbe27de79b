"""Running the network inside a solve, and deciding when loading it pays. Importing this loads no JAX."""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from pyscipopt import Model

from hemjax.parts.branching.graph import NodeGraph, empty_table, size_of, smallest_size
from hemjax.policy.networks import weights_on_host
from hemjax.policy.part import SolveContext

if TYPE_CHECKING:
    from hemjax.parts.branching.part import Branching, BranchingArchitecture

# Importing JAX and compiling take one or two seconds, which should be at most a tenth of the time spent solving.
WORTHWHILE_SECONDS = 15.0
_FORECAST_SECONDS = 3.0  # Before this, SCIP's estimate of the tree's size is too wild to go by.
_NODES_PER_COMPILATION = 2000  # Compiling for a size takes about as long as padding this many graphs further.

# These outlive a solve, so that a program that solves many quick models gets the network too.
_compiled: dict["BranchingArchitecture", dict[int, Callable[..., Any]]] = {}
_nodes_by_size: Counter[int] = Counter()
_seconds_without = 0.0


class Scorer:
    def __init__(self, part: "Branching", solve: SolveContext) -> None:
        self._part, self._solve = part, solve
        self._functions = _compiled.setdefault(part.architecture, {})
        self._weights: Any = None
        self._seconds = 0.0

    def pays(self, model: Model) -> bool:
        """Whether the network is loaded, or nobody waits for it, or the solving is long enough to make up for it."""
        global _seconds_without
        if self._functions or not self._solve.one_off:
            return True
        seconds = self._solve.clock.solving_seconds()
        _seconds_without += max(seconds - self._seconds, 0)
        self._seconds = seconds
        if _seconds_without >= WORTHWHILE_SECONDS:
            return True
        if seconds < _FORECAST_SECONDS:
            return False
        forecast = seconds * model.getTreesizeEstimation() / model.getNNodes()
        return min(forecast, model.getParam("limits/time")) >= WORTHWHILE_SECONDS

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
        if self._weights is None:
            self._weights = weights_on_host(self._part, self._solve.clock)
        size = size_of(graph.table)
        if size not in self._functions:
            with self._solve.clock.compiling():
                from hemjax.parts.branching.network import compiled_log_gains

                self._functions[size] = compiled_log_gains(self._part.architecture, self._weights, empty_table(size))
        return np.asarray(self._functions[size](self._weights, graph.table))[: len(graph.candidates)]
