"""The plug-in that decides when to search. It starts ahead of presolve, so a first solution waits for no LP.

The search goes on for as long as it keeps finding solutions. After that it gets a share of the main solve's time.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pyscipopt import SCIP_HEURTIMING, SCIP_LPSOLSTAT, SCIP_RESULT, SCIP_STAGE, Heur, Model

from hemjax.data.errors import require
from hemjax.policy.part import Handle, SolveContext
from hemjax.solvers.files.library import address_of, function
from hemjax.solvers.knobs import Parameters
from hemjax.solvers.scip.events import plugin_name
from hemjax.solvers.solver import solver_of

if TYPE_CHECKING:
    import numpy as np

    from hemjax.policy.search.guess import Source
    from hemjax.policy.search.searcher import Searcher

_PRIORITY = -1_050_000  # after the roundings and dives, whose solutions cost less
_TIMING = SCIP_HEURTIMING.BEFOREPRESOL | SCIP_HEURTIMING.DURINGLPLOOP | SCIP_HEURTIMING.AFTERLPNODE
_MOST_SHARE, _SHARE_BEFORE_LP = 0.7, 0.25  # of the time limit, so that the bound moves too
_FIRST_TRIES, _FIRST_SECONDS = 3, 1.0  # Each of the first looks at the solve gets so many sub-MIPs, if they are quick.
_STALL_SHARE = 0.2  # A sub-MIP may take this share of the search's time since its last success.
_HALVING_FAILURES = 16  # So many in a row halve the search's share.


def _light_settings() -> Parameters:
    space = solver_of("scip").milp_space
    return space.parameters(space.starts["no cuts"])


@dataclass(frozen=True)
class Effort:
    share: float = 0.25  # of the solve's time, once the search has stopped finding solutions
    persistence: float = 2.0  # It has stopped when this many times the time of its last success has passed.
    seconds: float = 0.1  # the shortest limit of a sub-MIP
    head_start: float = 0.4  # seconds for which improving a solution may delay the first LP. At 0 it waits for that.
    settings: Parameters = field(default_factory=_light_settings)  # of the sub-MIPs

    def __post_init__(self) -> None:
        fits = 0 <= self.share <= 1 and 0 <= self.persistence <= 100 and 0 < self.seconds < 1e6 and self.head_start >= 0
        require(fits, "the policy is damaged: its search has an impossible effort")


class Search(Heur, Handle):
    def __init__(self, solve: SolveContext) -> None:
        self._solve, self._is_on = solve, True
        self._sources: list[Source] = []
        self._effort = Effort()
        self._searcher: Searcher | None = None

    @classmethod
    def join(cls, model: Model, solve: SolveContext, source: Source | None, effort: Effort) -> Search:
        """All the parts in a solve share one search, with the effort of the last to join."""
        if (search := solve.search) is None:
            solve.search = search = cls(solve)
            options = {"priority": _PRIORITY, "timingmask": _TIMING, "usessubscip": True}
            model.includeHeur(search, plugin_name(search), "near a guess", "m", **options)
        search._sources += [source] if source else []
        search._effort = effort
        return search

    def stand_down(self) -> None:
        self._is_on = False

    @property
    def hard_fixings(self) -> list[np.ndarray]:
        """Those of the latest sub-MIPs that took much of their time to be searched to the end."""
        return list(self._searcher.hard_fixings) if self._searcher else []

    def heurinit(self) -> None:
        self._searcher = None  # The user may have changed the model since the last solve.
        self._timings: set[int] = set()
        self._spent, self._succeeded_at, self._failures = 0.0, 0.0, 0

    def heurexec(self, heurtiming: int, nodeinfeasible: bool) -> dict[str, Any]:
        model, has_lp = self.model, heurtiming != SCIP_HEURTIMING.BEFOREPRESOL
        if not (has_lp or self._effort.head_start):
            return {"result": SCIP_RESULT.DIDNOTRUN}
        is_news = heurtiming not in self._timings
        if nodeinfeasible or not (is_news or self._is_due()) or not self._seconds_left():
            return {"result": SCIP_RESULT.DIDNOTRUN}
        if model.getNContVars() == model.getNVars() or (has_lp and model.getLPSolstat() != SCIP_LPSOLSTAT.OPTIMAL):
            return {"result": SCIP_RESULT.DIDNOTRUN}
        self._timings.add(heurtiming)
        known = model.getNBestSolsFound()
        with self._solve.callback():
            self._take_turn(has_lp, _FIRST_TRIES if is_news else 1)
        return {"result": SCIP_RESULT.FOUNDSOL if model.getNBestSolsFound() > known else SCIP_RESULT.DIDNOTFIND}

    def _take_turn(self, has_lp: bool, tries: int) -> None:
        now, effort, before = self._solve.clock.solving_seconds, self._effort, self._spent
        started = now()
        searcher = self._searcher = self._searcher or self._start()
        searcher.look(has_lp)
        while self._seconds_left() and ((tries > 0 and self._spent < before + _FIRST_SECONDS) or self._is_succeeding()):
            if not has_lp and self.model.getNSols() and now() > started + effort.head_start:
                break
            seconds = max(effort.seconds, _STALL_SHARE * (self._spent - self._succeeded_at))
            has_improved = searcher.search(effort.settings, seconds, self._seconds_left())
            tries, self._spent, self._failures = tries - 1, before + now() - started, self._failures + 1
            if has_improved:
                self._succeeded_at, self._failures = self._spent, 0

    def _start(self) -> Searcher:
        with self._solve.clock.compiling():
            from hemjax.policy.search.searcher import Searcher  # It loads SciPy.

        searcher = Searcher(self, self._sources, self._solve)
        searcher.dive_at_once()
        return searcher

    def _is_succeeding(self) -> bool:
        return self._spent < self._effort.persistence * self._succeeded_at

    def _is_due(self) -> bool:
        share = self._effort.share / (1 + self._failures / _HALVING_FAILURES)
        return self._spent < share * self._solve.clock.solving_seconds()

    def _seconds_left(self) -> float:
        if not self._is_on or function("SCIPisStopped", "p", "i")(address_of(self.model)):
            return 0.0
        limit = self.model.getParam("limits/time")
        share = _MOST_SHARE if self.model.getStage() == SCIP_STAGE.SOLVING else _SHARE_BEFORE_LP
        to_deadline = self._solve.deadline - self._solve.clock.solving_seconds()
        return max(min(limit - self.model.getSolvingTime(), share * limit - self._spent, to_deadline, 1e9), 0)
