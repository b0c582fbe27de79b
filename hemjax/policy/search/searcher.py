"""The steps of the search in one solve: dives, and sub-MIPs around the incumbent."""

import logging
from collections import deque
from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
from pyscipopt import SCIP_EVENTTYPE, Heur
from pyscipopt.scip import Event

from hemjax.policy.part import SolveContext
from hemjax.policy.search.dive import Diver
from hemjax.policy.search.guess import ROUGH_STEPS, Source, View, lp_guess
from hemjax.policy.search.neighbourhoods import Neighbourhoods, Outcome
from hemjax.policy.search.submip import SubMip, reduced, trust_region, whole_copy
from hemjax.solvers.first_order import FirstOrderLp
from hemjax.solvers.knobs import Parameters
from hemjax.solvers.scip.bulk import Columns, read_linear_rows
from hemjax.solvers.scip.events import Watcher

_EARLY_STEPS = (16, 48)  # of the rough LP. A dive follows each, for a solution long before there is a guess.
_KEPT_FIXINGS = 4
_QUICK_SHARE = 0.3  # of a sub-MIP's limit
_LIMIT_OVER_BUILDING = 8  # A large sub-MIP needs at least this many times as long as it took to build.
_INHERITED = ("numerics/", "limits/memory", "limits/gap", "limits/absgap", "constraints/SOS1/")  # from the user's model
_QUIET = {
    "display/verblevel": 0,  # A whole copy shares the model's output, so hiding it would silence the user's log too.
    "misc/catchctrlc": False,
}
log = logging.getLogger(__name__)


class Searcher:
    """`finder` gets the credit for solutions. Its model must not change while this lasts."""

    def __init__(self, finder: Heur, sources: list[Source], solve: SolveContext) -> None:
        self._finder, self._sources, self._solve = finder, sources, solve
        self._columns = Columns.of(finder.model)
        self._problem, self._is_linear = read_linear_rows(self._columns)
        self._view = View(self._problem, FirstOrderLp(self._problem), cache(self._columns.names))
        self._diver = Diver(self._problem)
        self._neighbourhoods: Neighbourhoods | None = None
        self._rng = np.random.default_rng(solve.seed)
        self.hard_fixings: deque[np.ndarray] = deque(maxlen=_KEPT_FIXINGS)
        self._dived: np.ndarray | None = None
        self._expected: np.ndarray | None = None  # the guess for the view as it is

    def dive_at_once(self) -> None:
        for steps in _EARLY_STEPS if self._problem.is_integer.all() else ():
            self._view.rough.advance(steps)
            self._dive(lp_guess(self._view))

    def look(self, lp_is_solved: bool) -> None:
        """Take in the solve's incumbent and LP solution. With no solution, or at the first look, dive again."""
        view, is_first = self._view, self._view.rough.steps < ROUGH_STEPS
        view.rough.advance(ROUGH_STEPS)
        if lp_is_solved and view.lp_solution is None and not self._finder.model.getNSols():
            self._neighbourhoods = None  # Their sizes came from failing with a worse guess.
        view.lp_solution = self._columns.lp_solution() if lp_is_solved else view.lp_solution
        view.incumbent, self._expected = None if is_first else self._incumbent(), None
        if view.incumbent is None:
            self._dive(self._guess())

    def search(self, settings: Parameters, seconds: float, most_seconds: float) -> bool:
        """Solve one sub-MIP, and say whether it improved on the incumbent. Solutions go to the main solve at once."""
        model, view, now = self._finder.model, self._view, self._solve.clock.solving_seconds
        neighbourhoods = self._neighbourhoods = self._neighbourhoods or Neighbourhoods(self._problem, self._rng)
        incumbent, known = self._incumbent(), model.getNBestSolsFound()
        if view.incumbent is not None and (incumbent != view.incumbent).any():
            view.incumbent, self._expected = incumbent, None
        centre = self._dived if incumbent is None else incumbent
        fixings = neighbourhoods.fixings(self._guess(), centre, incumbent is not None)  # type: ignore[arg-type]
        view.incumbent, started = incumbent, now()
        submip = self._copy(fixings, neighbourhoods.radius if incumbent is None else 0)
        limit = min(max(seconds, _LIMIT_OVER_BUILDING * (now() - started)), most_seconds)
        is_exhausted = self._solve_copy(submip, settings, limit)
        spent, has_improved = now() - started, model.getNBestSolsFound() > known
        outcome: Outcome = "improved" if has_improved else "fruitless"
        if is_exhausted:
            outcome = "quick" if spent < _QUICK_SHARE * limit else "exhausted"
        if outcome == "exhausted":
            self.hard_fixings.append(fixings)
        neighbourhoods.learn(outcome, spent, has_improved=has_improved, has_solution=model.getNSols() > 0)
        return has_improved

    @cached_property
    def _inherited(self) -> Parameters:
        return {name: one for name, one in self._finder.model.getParams().items() if name.startswith(_INHERITED)}

    def _incumbent(self) -> np.ndarray | None:
        return next(iter(self._columns.solutions(1)), None)

    def _guess(self) -> np.ndarray:
        """The mean of the sources' guesses, so that they make each other doubt. With none, the LP's."""
        if self._expected is None:
            guesses = [guess for source in self._sources if (guess := source(self._view)) is not None]
            mean = np.mean(guesses or [lp_guess(self._view)], axis=0)
            self._expected = np.nan_to_num(mean).clip(self._problem.lower, self._problem.upper)
        return self._expected

    def _dive(self, expected: np.ndarray) -> None:
        self._dived = self._diver.dive(expected)
        if not np.isnan(self._dived).any():
            self._columns.offer(self._dived, self._finder)

    def _copy(self, fixings: np.ndarray, radius: int) -> SubMip:
        if not self._is_linear:
            return whole_copy(self._columns, fixings)
        return trust_region(self._problem, fixings, radius) if radius else reduced(self._problem, fixings)

    def _solve_copy(self, submip: SubMip, settings: Parameters, seconds: float) -> bool:
        """Whether it was searched to its end."""
        model, copy = self._finder.model, submip.columns.model
        try:
            seed = {"randomization/randomseedshift": self._solve.seed, "limits/time": seconds}
            self._solve.equip(copy, settings)
            copy.setParams(_QUIET | self._inherited | seed)
            if model.getNSols():
                copy.setObjlimit(model.getPrimalbound())
            _OnSolution(
                lambda: self._columns.offer(submip.whole(submip.columns.solutions(1)[0]), self._finder)
            ).include(copy)
            copy.optimizeNogil()
            return copy.getStatus() in ("optimal", "infeasible")
        except Exception:  # PySCIPOpt raises a bare Exception when the LP solver gives up. The main solve goes on.
            log.debug("A sub-MIP failed", exc_info=True)
            return False
        finally:
            copy.free()


class _OnSolution(Watcher):
    events = (SCIP_EVENTTYPE.BESTSOLFOUND,)

    def __init__(self, function: Callable[[], object]) -> None:
        self._function = function

    def eventexec(self, event: Event) -> None:
        self._function()
