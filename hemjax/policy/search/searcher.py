"""The steps of the search in one solve: dives, and sub-MIPs around the incumbent."""

import logging
from collections import deque
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
from pyscipopt import Heur

from hemjax.policy.part import SolveContext
from hemjax.policy.search.dive import Diver
from hemjax.policy.search.guess import ROUGH_STEPS, Source, View, lp_guess
from hemjax.policy.search.neighbourhoods import Neighbourhoods, Outcome
from hemjax.policy.search.submip import SubMip, reduced, trust_region, whole_copy
from hemjax.solvers.first_order import FirstOrderLp
from hemjax.solvers.knobs import Parameters
from hemjax.solvers.scip.bulk import Columns, read_linear_rows
from hemjax.solvers.scip.events import OnSolution

_EARLY_STEPS = (10, 48)  # of the rough LP. A dive follows each, so that a first solution does not wait for the rest.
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
        self._opening: np.ndarray | None = None  # the guess without an incumbent
        self._latest: tuple[np.ndarray, np.ndarray] | None = None  # an incumbent, and the guess around it

    def dive_at_once(self) -> None:
        """A network makes a good guess from an LP that is still far too rough to round."""
        for steps in _EARLY_STEPS if self._problem.is_integer.all() else ():
            self._view.rough.advance(steps)
            self._dive(lp_guess(self._view))
            if self._sources and steps == _EARLY_STEPS[0]:
                self._dive(self._guess(None))

    def look(self, lp_is_solved: bool) -> None:
        """Take in the solve's LP solution. Dive at the first look, at the first LP, and until there is a solution."""
        view, has_solution = self._view, self._finder.model.getNSols() > 0
        is_first, is_first_lp = self._opening is None, lp_is_solved and view.lp_solution is None
        view.rough.advance(ROUGH_STEPS)
        view.lp_solution, self._latest = self._columns.lp_solution() if lp_is_solved else view.lp_solution, None
        if is_first_lp and not has_solution:
            self._neighbourhoods = None  # Their sizes came from failing with a worse guess.
        if is_first or is_first_lp or not has_solution:
            self._opening = self._guess(None)
            self._dive(self._opening)

    def search(self, settings: Parameters, seconds: float, most_seconds: float) -> bool:
        """Solve one sub-MIP, and say whether it improved on the incumbent. Solutions go to the main solve at once."""
        model, now = self._finder.model, self._solve.clock.solving_seconds
        neighbourhoods = self._neighbourhoods = self._neighbourhoods or Neighbourhoods(self._problem, self._rng)
        incumbent, known = next(iter(self._columns.solutions(1)), None), model.getNBestSolsFound()
        centre = self._dived if incumbent is None else incumbent
        fixings = neighbourhoods.fixings(self._expected(incumbent), centre, incumbent is not None)  # type: ignore[arg-type]
        started = now()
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

    def _expected(self, incumbent: np.ndarray | None) -> np.ndarray:
        """A guess around the incumbent clings to it, so the opening guess keeps half of the say."""
        assert self._opening is not None
        if incumbent is None:
            return self._opening
        if self._latest is None or (self._latest[0] != incumbent).any():
            self._latest = incumbent, self._guess(incumbent)
        return (self._opening + self._latest[1]) / 2

    def _guess(self, incumbent: np.ndarray | None) -> np.ndarray:
        """The mean of the sources' guesses, so that they make each other doubt. With none, the LP's."""
        view = replace(self._view, incumbent=incumbent)
        guesses = [guess for source in self._sources if (guess := source(view)) is not None]
        return np.nan_to_num(np.mean(guesses or [lp_guess(view)], axis=0)).clip(view.problem.lower, view.problem.upper)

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
            copy.setParams({**_QUIET, **self._inherited, **seed})
            if model.getNSols():
                copy.setObjlimit(model.getPrimalbound())
            OnSolution(lambda: self._columns.offer(submip.whole(submip.columns.solutions(1)[0]), self._finder)).include(
                copy
            )
            copy.optimizeNogil()
            return copy.getStatus() in ("optimal", "gaplimit", "infeasible")
        except Exception:  # PySCIPOpt raises a bare Exception when the LP solver gives up. The main solve goes on.
            log.debug("A sub-MIP failed", exc_info=True)
            return False
        finally:
            copy.free()
