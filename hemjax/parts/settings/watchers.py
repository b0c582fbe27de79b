"""The two kinds of setting that SCIP has no parameter for."""

import math
from collections.abc import Mapping

from pyscipopt import SCIP_EVENTTYPE, SCIP_STAGE
from pyscipopt.scip import Event

from hemjax.solvers.knobs import Parameters
from hemjax.solvers.scip.events import PROGRESS_EVENTS, Watcher
from hemjax.solvers.scip.overrides import Overrides
from hemjax.solvers.scip.parameters import TAILING_OFF

_TAIL_ROUNDS = 3
_GAP_WEIGHT = 0.1
_ROOT_CUTS = "separating/maxcutsroot"


class Expiry(Watcher):
    """Sets parameters as the solve starts, and puts each back after its seconds.

    Setting them that late leaves no doubt which values are the user's. At the first expiry SCIP also restarts, so that
    presolve and the root's cuts get the effort that they were spared.
    """

    events = PROGRESS_EVENTS

    def __init__(self, parameters: Parameters, seconds: Mapping[str, float], overrides: Overrides) -> None:
        self._parameters, self._seconds, self._overrides = parameters, seconds, overrides

    def start(self) -> None:
        self._overrides.apply(self._parameters)
        self._next_look = self._first = min(self._seconds.values())

    def eventexec(self, event: Event) -> None:
        now = self.model.getSolvingTime()
        if now >= self._next_look and self.model.getStage() == SCIP_STAGE.SOLVING:
            expired = [name for name in self._overrides.values if self._seconds.get(name, math.inf) <= now]
            self._overrides.undo(expired)
            if expired and self._next_look == self._first and self._restart_pays(now):
                self._overrides.restart()
            self._next_look = min((seconds for seconds in self._seconds.values() if seconds > now), default=math.inf)

    def _restart_pays(self, now: float) -> bool:
        """Not once half the tree is done, and not after one long LP, which would be solved again."""
        model = self.model
        return (
            model.getParam("presolving/maxrestarts") != 0
            and now - model.getPresolvingTime() <= 2 * max(self._first, 1)
            and not 0 < model.getTreesizeEstimation() < 2 * model.getNNodes()
        )


class TailingOff(Watcher):
    """Ends the root's rounds of cuts once the last three have hardly moved the bound.

    "Hardly" is the share `TAILING_OFF` of what all rounds have gained or, if that is more, of a tenth of the open gap.
    SCIP itself goes on while a round moves the bound by 0.01%, which on some models takes most of the solve.
    """

    events = PROGRESS_EVENTS

    def __init__(self, overrides: Overrides) -> None:
        self._overrides = overrides
        self._bounds: list[float] = []  # by round
        self._cuts_allowed: int | None = None

    def eventexec(self, event: Event) -> None:
        model = self.model
        if event.getType() == SCIP_EVENTTYPE.NODEFOCUSED:
            self.eventexitsol()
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

    def eventexitsol(self) -> None:
        """Allow cuts again, for the root after a restart or in the next solve."""
        if self._cuts_allowed is not None and self.model.getParam(_ROOT_CUTS) == 0:
            self.model.setParam(_ROOT_CUTS, self._cuts_allowed)
        self._bounds, self._cuts_allowed = [], None

    def _has_tailed_off(self) -> bool:
        first, earlier, bound = self._bounds[0], self._bounds[-1 - _TAIL_ROUNDS], self._bounds[-1]
        share = 0.0 if self._overrides.user.forbids(_ROOT_CUTS) else float(self._overrides.values.get(TAILING_OFF, 0))
        # An early incumbent can be arbitrarily poor, so the gap counts for no more than the bound's own size.
        gap = min(abs(self.model.getPrimalbound() - bound), abs(bound)) if self.model.getNSols() else 0
        return abs(bound - earlier) < share * max(abs(bound - first), _GAP_WEIGHT * gap)
