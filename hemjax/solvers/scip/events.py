"""Event handlers that watch a SCIP solve."""

from collections.abc import Callable

from pyscipopt import SCIP_EVENTTYPE, Eventhdlr, Model
from pyscipopt.scip import Event

from hemjax.data.progress import Mark, add_mark

PROGRESS_EVENTS = (SCIP_EVENTTYPE.NODEFOCUSED, SCIP_EVENTTYPE.DUALBOUNDIMPROVED)  # The second fires in a long root.
PLUGIN_PREFIX = "hemjax"  # of every plug-in's name, which tells ours from the user's


def plugin_name(plugin: object) -> str:
    return f"{PLUGIN_PREFIX}{id(plugin)}"


class Watcher(Eventhdlr):
    events: tuple[int, ...] = ()

    def include(self, model: Model) -> None:
        model.includeEventhdlr(self, plugin_name(self), type(self).__name__)

    def eventinit(self) -> None:
        for kind in self.events:
            self.model.catchEvent(kind, self)
        self.start()

    def start(self) -> None:
        """A solve is about to begin: the first, or another after `freeTransform`."""


class AtStart(Watcher):
    def __init__(self, function: Callable[[], None]) -> None:
        self._function = function

    def start(self) -> None:
        self._function()


class OnSolution(Watcher):
    events = (SCIP_EVENTTYPE.BESTSOLFOUND,)

    def __init__(self, function: Callable[[], object]) -> None:
        self._function = function

    def eventexec(self, event: Event) -> None:
        self._function()


class ProgressLog(Watcher):
    """`seconds` tells the time."""

    events = (SCIP_EVENTTYPE.BESTSOLFOUND, SCIP_EVENTTYPE.DUALBOUNDIMPROVED)

    def __init__(self, seconds: Callable[[], float]) -> None:
        self.marks: list[Mark] = []
        self._seconds = seconds

    def start(self) -> None:
        self._log(is_solution=True)  # No event tells of the user's own start.

    def eventexec(self, event: Event) -> None:
        self._log(event.getType() == SCIP_EVENTTYPE.BESTSOLFOUND or not self.marks)

    def _log(self, is_solution: bool) -> None:
        if (model := self.model).getNSols():
            objective = model.getSolObjVal(model.getBestSol()) if is_solution else self.marks[-1].objective
            bound = model.getDualbound()
            add_mark(self.marks, Mark(self._seconds(), objective, bound if abs(bound) < model.infinity() else None))


class RootStop(Watcher):
    """Ends the solve when the root's cuts are in, before branching or later heuristics move the bound."""

    events = (SCIP_EVENTTYPE.DUALBOUNDIMPROVED, SCIP_EVENTTYPE.LPSOLVED)

    def __init__(self) -> None:
        self._before: float | None = None  # the bound ahead of the first cut
        self._after: float | None = None

    def eventexec(self, event: Event) -> None:
        if self._after is not None or self.model.inProbing():
            return
        if event.getType() == SCIP_EVENTTYPE.LPSOLVED:
            self._after = self.model.getDualbound()
            self.model.interruptSolve()
        elif self.model.getNLPs() and not self.model.getNCutsApplied():
            self._before = self.model.getDualbound()

    def gain(self, final_bound: float | None) -> float:
        """What the cuts added to the bound, relative to its size. Cuts that close the root end the solve themselves."""
        before, after = self._before, final_bound if self._after is None else self._after
        return 0.0 if before is None or after is None else abs(after - before) / max(abs(before), abs(after), 1e-9)
