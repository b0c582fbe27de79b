"""A probe that tells how much of a solve is spent below the root, which is all that branching can save."""

from dataclasses import dataclass

from pyscipopt import SCIP_EVENTTYPE, Model
from pyscipopt.scip import Event

from hemjax.policy.part import Handle, ScipPart, SolveContext
from hemjax.solvers.scip.events import Watcher


@dataclass(frozen=True)
class TreeProbe(ScipPart):
    name = "tree share"

    def attach(self, model: Model, solve: SolveContext) -> Handle:
        watcher = _RootTimer()
        watcher.include(model)
        return watcher


class _RootTimer(Watcher, Handle):
    events = (SCIP_EVENTTYPE.NODEFOCUSED,)

    def __init__(self) -> None:
        self._root_seconds: float | None = None  # A restart begins the tree again, so the last root counts.

    def eventexec(self, event: Event) -> None:
        if self.model.getNNodes() <= 1:
            self._root_seconds = None
        elif self._root_seconds is None:
            self._root_seconds = self.model.getSolvingTime()

    def report(self) -> float:
        return 1 - self._root_seconds / self.model.getSolvingTime() if self._root_seconds else 0.0
