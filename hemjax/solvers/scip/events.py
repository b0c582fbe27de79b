"""Event handlers that watch a SCIP solve."""

import math
from collections.abc import Callable, Mapping

from pyscipopt import SCIP_EVENTTYPE, SCIP_STAGE, Eventhdlr, Model
from pyscipopt.scip import Event

_NARROWING = 0.97
_TAIL_ROUNDS = 3
_GAP_WEIGHT = 0.1
_ROOT_CUTS = "separating/maxcutsroot"


class Watcher(Eventhdlr):
    events: tuple[int, ...]

    def include(self, model: Model) -> None:
        model.includeEventhdlr(self, f"hemjax{id(self)}", type(self).__name__)

    def eventinit(self) -> None:
        for kind in self.events:
            self.model.catchEvent(kind, self)


class SafetyNet(Watcher):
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


class RootStop(Watcher):
    """Ends the solve when the root's cuts are in, before branching or later heuristics move the bound."""

    events = (SCIP_EVENTTYPE.LPSOLVED,)

    def __init__(self) -> None:
        self.bound: float | None = None

    def eventexec(self, event: Event) -> None:
        if self.bound is None and not self.model.inProbing():
            self.bound = self.model.getDualbound()
            self.model.interruptSolve()


class Expiry(Watcher):
    """Calls `expire` with the names whose seconds have passed.

    The first time, SCIP also restarts, so that presolve and the root's cuts get the effort that they were spared.
    """

    events = SafetyNet.events

    def __init__(self, seconds: Mapping[str, float], expire: Callable[[list[str]], None]) -> None:
        self._seconds, self._expire = dict(seconds), expire
        self._next_look = self._first = min(seconds.values())

    def eventexec(self, event: Event) -> None:
        now = self.model.getSolvingTime()
        if now >= self._next_look and self.model.getStage() == SCIP_STAGE.SOLVING:
            self._expire([name for name, seconds in self._seconds.items() if seconds <= now])
            if self._next_look == self._first and self._restart_pays(now):
                self.model.restartSolve()
            self._seconds = {name: seconds for name, seconds in self._seconds.items() if seconds > now}
            self._next_look = min(self._seconds.values(), default=math.inf)

    def _restart_pays(self, now: float) -> bool:
        """Not once half the tree is done, and not after one long LP, which would be solved again."""
        model = self.model
        return (
            model.getParam("presolving/maxrestarts") != 0
            and now - model.getPresolvingTime() <= 2 * max(self._first, 1)
            and not 0 < model.getTreesizeEstimation() < 2 * model.getNNodes()
        )


class TailingOff(Watcher):
    """Ends the root's separation once the last rounds add under `share` of what its cuts have gained, or have to.

    SCIP goes on while a round moves the bound by 0.01%, which on some models takes most of the solve.
    """

    events = SafetyNet.events

    def __init__(self, share: float) -> None:
        self.share = share
        self._bounds: list[float] = []  # by round
        self._cuts_allowed: int | None = None

    def eventexec(self, event: Event) -> None:
        model = self.model
        if event.getType() == SCIP_EVENTTYPE.NODEFOCUSED:
            if self._cuts_allowed is not None and model.getParam(_ROOT_CUTS) == 0:
                model.setParam(_ROOT_CUTS, self._cuts_allowed)  # for the root after a restart
            self._bounds, self._cuts_allowed = [], None
        elif self._cuts_allowed is None and model.getStage() == SCIP_STAGE.SOLVING and model.getDepth() == 0:
            bound = model.getDualbound()
            if model.getNSepaRounds() > 0:
                self._bounds += (self._bounds[-1:] or [bound]) * (model.getNSepaRounds() + 1 - len(self._bounds))
                self._bounds[-1] = bound
            else:
                self._bounds = [bound]
            if len(self._bounds) > _TAIL_ROUNDS + 1 and self._has_tailed_off():
                self._cuts_allowed = model.getParam(_ROOT_CUTS)
                model.setParam(_ROOT_CUTS, 0)

    def _has_tailed_off(self) -> bool:
        first, earlier, bound = self._bounds[0], self._bounds[-1 - _TAIL_ROUNDS], self._bounds[-1]
        # An early incumbent can be arbitrarily poor, so the gap counts for no more than the bound's own size.
        gap = min(abs(self.model.getPrimalbound() - bound), abs(bound)) if self.model.getNSols() else 0
        return abs(bound - earlier) < self.share * max(abs(bound - first), _GAP_WEIGHT * gap)
