"""Event handlers that watch a SCIP solve."""

from collections.abc import Callable

from pyscipopt import SCIP_EVENTTYPE, SCIP_STAGE, Eventhdlr, Model
from pyscipopt.scip import Event


class _Watcher(Eventhdlr):
    events: tuple[int, ...]

    def include(self, model: Model) -> None:
        model.includeEventhdlr(self, f"hemjax{id(self)}", type(self).__name__)

    def eventinit(self) -> None:
        for kind in self.events:
            self.model.catchEvent(kind, self)


class SafetyNet(_Watcher):
    """Once the solve has run `patience` seconds, calls `fall_back` and restarts. A restart keeps the incumbent."""

    events = (SCIP_EVENTTYPE.NODEFOCUSED, SCIP_EVENTTYPE.DUALBOUNDIMPROVED)  # The second fires inside a long root.

    def __init__(self, patience: Callable[[], float], fall_back: Callable[[], None]) -> None:
        self._patience = patience
        self._fall_back = fall_back
        self._armed = True

    def eventexec(self, event: Event) -> None:
        model = self.model
        if self._armed and model.getSolvingTime() > self._patience() and model.getStage() == SCIP_STAGE.SOLVING:
            self._armed = False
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
