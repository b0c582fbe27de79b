"""A heuristic that searches between the LP's solution and the solutions of earlier instances.

An earlier solution is seldom feasible as it is. So the variables on which it agrees with the LP are fixed, and a short
solve of a copy settles the rest. SCIP's own completion of partial solutions cannot do this: it fixes all that it is
given, and in SCIP 10.0 its soft form, `objweight`, overwrites the objective of the main problem.
"""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from pyscipopt import SCIP_HEURTIMING, SCIP_LPSOLSTAT, SCIP_PARAMSETTING, SCIP_RESULT, Heur, Model, Variable

from hemjax.parts.memory.variables import named_variables
from hemjax.policy.part import SolveContext
from hemjax.solvers.scip.events import plugin_name

_ROOT_COUNTS = (2, 8, 32)  # of solutions that have to agree, so the neighbourhoods grow
_PRIORITY = -1_050_000  # after the roundings and dives, whose solutions cost less
_MOST_LEVEL = 9
_FREED_PER_LEVEL = 0.1
_LEAST_FIXED = 0.4
_INTEGRAL = 1e-6
_INHERITED = ("numerics/", "limits/memory", "limits/gap", "limits/absgap", "constraints/SOS1/")  # from the user's model
_COPY_SETTINGS = {
    "limits/stallnodes": 300,
    "limits/totalnodes": 1000,
    "display/verblevel": 0,  # A copy shares the model's output, so hiding it would silence the user's log too.
    "misc/catchctrlc": False,
    "misc/usesymmetry": 0,
    "branching/inference/priority": 10**6,
    "timing/statistictiming": False,
    **{f"heuristics/{name}/freq": -1 for name in ("alns", "crossover", "gins", "lpface", "rens", "rins")},
}
log = logging.getLogger(__name__)


def agreement(point: np.ndarray, solutions: np.ndarray) -> np.ndarray:
    """Where a relaxation's solution [variables] is integral, and all of `solutions` have that value too."""
    return (np.abs(point - point.round()) < _INTEGRAL) & (solutions == point.round()).all(axis=0)


def nearest(point: np.ndarray, solutions: np.ndarray, count: int) -> np.ndarray:
    return solutions[np.argsort(np.nansum(np.abs(solutions - point), axis=1))[:count]]


class MemoryHeuristic(Heur):
    """`share` is the part of the solve's time that searches in the tree may take."""

    def __init__(self, names: Sequence[str], solutions: np.ndarray, share: float, solve: SolveContext) -> None:
        self.is_on, self._names, self._all_solutions, self._share, self._solve = True, names, solutions, share, solve

    def heurinit(self) -> None:
        known = named_variables(self.model, self._names)
        self._variables, self._solutions = list(known.values()), self._all_solutions[:, list(known)]
        self._inherited = {name: one for name, one in self.model.getParams().items() if name.startswith(_INHERITED)}
        self._rng = np.random.default_rng(self._solve.seed)
        self._root_timings: set[int] = set()
        self._level, self._failures, self._spent = 2, 0, 0.0

    def include(self, model: Model) -> None:
        timing = SCIP_HEURTIMING.DURINGLPLOOP | SCIP_HEURTIMING.AFTERLPNODE
        model.includeHeur(
            self, plugin_name(self), "near earlier solutions", "m", _PRIORITY, timingmask=timing, usessubscip=True
        )

    def heurexec(self, heurtiming: int, nodeinfeasible: bool) -> dict[str, Any]:
        model, started = self.model, self.model.getSolvingTime()
        at_root = model.getDepth() == 0 and heurtiming not in self._root_timings
        due = model.getDepth() > 0 and self._spent * (1 + self._failures / 8) < self._share * started
        wanted = self.is_on and self._variables and (at_root or due)
        if nodeinfeasible or not wanted or model.getLPSolstat() != SCIP_LPSOLSTAT.OPTIMAL:
            return {"result": SCIP_RESULT.DIDNOTRUN}
        found, point = model.getNBestSolsFound(), self._values(None)
        with self._solve.callback():
            if at_root:
                self._root_timings.add(heurtiming)
                self._climb(point)
            else:
                self._wander(point)
        improved = model.getNBestSolsFound() > found
        self._failures = 0 if improved else self._failures + 1
        self._spent += model.getSolvingTime() - started
        return {"result": SCIP_RESULT.FOUNDSOL if improved else SCIP_RESULT.DIDNOTFIND}

    def _climb(self, point: np.ndarray) -> None:
        """Widen the neighbourhood for as long as the last one was searched to its end."""
        for count in sorted({min(count, len(self._solutions)) for count in _ROOT_COUNTS}):
            if not self._search(point, agreement(point, nearest(point, self._solutions, count))):
                return

    def _wander(self, point: np.ndarray) -> None:
        """A random choice of solutions and the incumbent. Where they are too few, random variables are freed too."""
        chosen = self._rng.permutation(self._solutions)[: 2**self._level // 2]
        if self.model.getNSols():
            chosen = np.vstack([chosen, self._values(self.model.getBestSol()).round()])
        freed = _FREED_PER_LEVEL * (self._level - 1 - np.log2(max(len(self._solutions), 1)))
        exhausted = self._search(point, agreement(point, chosen) & (self._rng.random(len(point)) >= freed))
        self._level = int(np.clip(self._level + (1 if exhausted else -1), 0, _MOST_LEVEL))

    def _values(self, solution: Any) -> np.ndarray:
        return np.array([self.model.getSolVal(solution, variable) for variable in self._variables])

    def _search(self, point: np.ndarray, fixed: np.ndarray) -> bool:
        """Whether the neighbourhood was searched to its end."""
        model, elapsed = self.model, self.model.getSolvingTime()
        seconds = min(model.getParam("limits/time") - elapsed, max(1.0, elapsed))
        if fixed.mean() < _LEAST_FIXED or seconds <= 0:
            return False
        copy = Model(sourceModel=model, origcopy=True, enablepricing=False)
        try:
            copy.resetParams()
            copy.setSeparating(SCIP_PARAMSETTING.OFF)
            copy.setPresolve(SCIP_PARAMSETTING.FAST)
            copy.setParams(_COPY_SETTINGS | self._inherited | {"limits/time": seconds})
            twins = {variable.name: variable for variable in copy.getVars()}
            for index in np.flatnonzero(fixed).tolist():
                copy.fixVar(twins[self._variables[index].name], round(point[index]))
            if model.getNSols():
                copy.setObjlimit(model.getPrimalbound())
            copy.optimizeNogil()
            if copy.getNSols():
                self._offer(copy, twins)
            return copy.getStatus() in ("optimal", "infeasible")
        except Exception:  # PySCIPOpt raises a bare Exception when the LP solver gives up. The main solve goes on.
            log.debug("A search near earlier solutions failed", exc_info=True)
            return False
        finally:
            copy.free()

    def _offer(self, copy: Model, twins: dict[str, Variable]) -> None:
        """SCIP checks the solution against the whole model, with any constraints that the copy lacks."""
        best, solution = copy.getBestSol(), self.model.createOrigSol(self)
        for variable in self.model.getVars():
            self.model.setSolVal(solution, variable, best[twins[variable.name]])
        self.model.trySol(solution, printreason=False)
