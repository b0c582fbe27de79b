"""Event handlers that watch a SCIP solve."""

import math
from collections.abc import Callable

from pyscipopt import SCIP_EVENTTYPE, SCIP_STAGE, Eventhdlr, Model
from pyscipopt.scip import Event

_NARROWING = 0.97


class _Watcher(Eventhdlr):
    events: tuple[int, ...]

    def include(self, model: Model) -> None:
        model.includeEventhdlr(self, f"hemjax{id(self)}", type(self).__name__)

    def eventinit(self) -> None:
        for kind in self.events:
            self.model.catchEvent(kind, self)


class SafetyNet(_Watcher):
    """Calls `fall_back` and restarts the solve, which keeps its incumbent, once it has run too long.

    From `patience` seconds on, each doubling of the time has to narrow the gap. At `deadline` nothing excuses it.
    """

    events = (SCIP_EVENTTYPE.NODEFOCUSED, SCIP_EVENTTYPE.DUALBOUNDIMPROVED)  # The second fires inside a long root.

    def __init__(self, patience: float, deadline: float, fall_back: Callable[[], None]) -> None:
        self.paused = 0.0  # seconds on SCIP's clock that do not count
        self._deadline = deadline
        self._fall_back = fall_back
        self._next_look = min(patience / 2, deadline)
        self._last_gap: float | None = None

    def eventexec(self, event: Event) -> None:
        model = self.model
        seconds = model.getSolvingTime() - self.paused
        if seconds < self._next_look or model.getStage() != SCIP_STAGE.SOLVING:
            return
        gap = abs(model.getPrimalbound() - model.getDualbound())
        if seconds < self._deadline and (self._last_gap is None or gap < _NARROWING * self._last_gap):
            self._last_gap, self._next_look = gap, min(2 * seconds, self._deadline)
            return
        self._next_look = math.inf
        self._fall_back()
        model.restartSolve()


class RootStop(_Watcher):
    """Ends the solve when the root's cuts are in, before branching or later heuristics move the bound."""

    events = (SCIP_EVENTTYPE.LPSOLVED,)

    def __init__(self) -> None:
        self.bound: float | None = None

    def eventexec(self, event: Event) -> None:
        if self.bound is None and not self.model.inProbing():
            self.bound = self.model.getDualbound()
            self.model.interruptSolve()
