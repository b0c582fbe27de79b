"""The part `memory`: what earlier solves found out about a model whose variables stay while its data changes."""

from dataclasses import dataclass

import numpy as np
from pyscipopt import Model

from hemjax.data.errors import require
from hemjax.parts.memory.pseudocosts import PseudocostSeeder
from hemjax.parts.memory.recall import Recall
from hemjax.parts.memory.variables import LEAST_SHARED, named_variables
from hemjax.policy.part import GuidePart, Handle, SolveContext
from hemjax.policy.search.heuristic import Effort, Search


@dataclass(frozen=True)
class MemoryUse:
    starts: bool = False  # search near the solutions at the root
    share: float = 0.0  # of the time, for more such searches in the tree
    pseudocosts: bool = False


@dataclass(frozen=True, eq=False)
class Memory(GuidePart):
    """Hints for the integer variables of these names. SCIP checks what comes of them, so no answer changes."""

    name, turn = "memory", 10

    names: tuple[str, ...]
    solutions: np.ndarray  # [solutions, variables]; NaN is unknown
    pseudocosts: np.ndarray  # [2, variables]: the bound's gain per unit of branching down, and up; NaN is unknown
    use: MemoryUse

    def __post_init__(self) -> None:
        fits = self.solutions.shape[1:] == (len(self.names),) and self.pseudocosts.shape == (2, len(self.names))
        sane = not (np.isinf(self.pseudocosts).any() or (self.pseudocosts < 0).any())
        require(fits and sane and 0 <= self.use.share <= 1, "the policy's memory is damaged")

    @property
    def uses_jax(self) -> bool:
        return False

    def describe(self) -> str:
        return "a memory of earlier solves"

    def attach(self, model: Model, solve: SolveContext) -> Handle | None:
        shared = len(named_variables(model, self.names)) / max(
            len(self.names), model.getNVars() - model.getNContVars(), 1
        )
        if shared < LEAST_SHARED:
            solve.note(f"the part memory stands down: only {shared:.0%} of the integer variables' names match")
            return None
        handles: list[Handle] = []
        if self.use.pseudocosts:
            handles.append(seeder := PseudocostSeeder(self.names, self.pseudocosts))
            seeder.include(model)
        if self.use.starts:  # With no solution yet, the LP guides the search to the first ones.
            recall = Recall(self.names, self.solutions) if len(self.solutions) else None
            handles.append(Search.join(model, solve, recall, Effort(self.use.share)))
        return _Handles(handles)


@dataclass
class _Handles(Handle):
    handles: list[Handle]

    def stand_down(self) -> None:
        for handle in self.handles:
            handle.stand_down()


PART = Memory
