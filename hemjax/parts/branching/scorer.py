"""Running the network inside a solve, and deciding when loading it pays. Importing this loads no JAX."""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from pyscipopt import Model

from hemjax.parts.branching.graph import NodeGraph
from hemjax.parts.branching.table import empty_table, size_of, smallest_size
from hemjax.policy.networks import on_host, require_unforked
from hemjax.policy.part import SolveContext

if TYPE_CHECKING:
    from hemjax.parts.branching.architecture import BranchingArchitecture
    from hemjax.parts.branching.part import Branching

_NODES_PER_COMPILATION = 2000  # Compiling for a size takes about as long as padding this many graphs further.

# These last as long as the process.
_compiled: dict[BranchingArchitecture, dict[int, Callable[..., Any]]] = {}
_nodes_by_size: Counter[int] = Counter()


class Scorer:
    def __init__(self, part: Branching, solve: SolveContext) -> None:
        self._part, self._solve = part, solve
        self._functions = _compiled.setdefault(part.architecture, {})
        self._weights: Any = None
        require_unforked()

    def is_ready(self, model: Model) -> bool:
        if self._weights is None and self._solve.may_load_jax(model):
            self._weights = on_host(self._part.flat_params, self._solve.clock)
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

                part, table = self._part, empty_table(size)
                self._functions[size] = compiled_log_gains(part.architecture, part.unflattened, self._weights, table)
        return self._functions[size](self._weights, graph.table)[: len(graph.candidates)]
