"""The plug-in that runs the search at the root, and ever more rarely in the tree. SCIP checks what it finds."""

from typing import TYPE_CHECKING, Any

import numpy as np
from pyscipopt import SCIP_HEURTIMING, SCIP_LPSOLSTAT, SCIP_RESULT, Heur, Model

from hemjax.parts.local_search.root import RootLp, is_binary
from hemjax.policy.networks import call_on_host, on_host
from hemjax.policy.part import Handle, SolveContext
from hemjax.solvers.knobs import MEDIUM, knob
from hemjax.solvers.scip.events import plugin_name
from hemjax.solvers.scip.knobs import DIVING, NEIGHBOURHOOD, OPENING

if TYPE_CHECKING:
    from hemjax.parts.local_search.core import BinaryLp, Core, Embedding

EFFORT = "hemjax/local_search/effort"  # A search ends after this many fruitless steps for each LP iteration before it.
SOLO = "hemjax/local_search/solo"  # Once it finds a solution at the root, SCIP's costly heuristics are turned off.
KNOBS = knob(EFFORT, MEDIUM, 0.6, 4.0, 15.0) | knob(SOLO, MEDIUM, False)

_DEFAULT_EFFORT = 1.5
_TREE_SHARE, _SPACING = 0.12, 4  # of the effort, in the tree; the growth in LP iterations from one search to the next
_FEWEST_STEPS, _SLICE = 200, 1000  # Between slices of steps, solutions go to SCIP and the clock is read.
_PRIORITY, _DEPTH_STEP = 1_000_000, 8  # In the tree, SCIP calls at every eighth depth.
_COSTLY = (*NEIGHBOURHOOD, *OPENING, "feaspump")
_IDLE = {"result": SCIP_RESULT.DIDNOTRUN}


class LocalSearchHeuristic(Heur, Handle):
    def __init__(self, solve: SolveContext) -> None:
        self._solve, self._is_on = solve, True
        self._root: RootLp | None = None
        self._lp: BinaryLp | None = None  # made from the root's, at the first search
        self._searched_at = 0  # the LP iterations before the last search
        self._solutions = 0

    def include(self, model: Model) -> None:
        timing = SCIP_HEURTIMING.DURINGLPLOOP | SCIP_HEURTIMING.AFTERLPLOOP
        model.includeHeur(self, plugin_name(self), "a local search", "w", _PRIORITY, _DEPTH_STEP, timingmask=timing)

    def stand_down(self) -> None:
        self._is_on = False

    def report(self) -> int:
        """How many solutions SCIP has taken."""
        return self._solutions

    def heurinit(self) -> None:
        self._searched_at = 0

    def heurexitsol(self) -> None:
        self._root = self._lp = None  # SCIP is about to free the columns, at a restart as at the end.

    def heurexec(self, heurtiming: int, nodeinfeasible: bool) -> dict[str, Any]:
        model = self.model
        is_due = model.getNLPIterations() > _SPACING * self._searched_at
        if not self._is_on or (not is_due and self._root is not None):
            return _IDLE
        if nodeinfeasible or model.getLPSolstat() != SCIP_LPSOLSTAT.OPTIMAL or not is_binary(model):
            return _IDLE
        known = self._solutions
        with self._solve.callback():
            if self._root is None and model.getDepth() == 0:
                self._root = RootLp(model)
            if is_due and self._root is not None and self._solve.may_load_jax(model):
                with self._solve.clock.compiling():
                    from hemjax.parts.local_search.core import BinaryLp
                self._lp = self._lp or BinaryLp(self._root)
                self._search(model, self._lp)
        return {"result": SCIP_RESULT.FOUNDSOL if self._solutions > known else SCIP_RESULT.DIDNOTFIND}

    def _search(self, model: Model, lp: BinaryLp) -> None:
        knobs: dict[str, Any] = self._solve.overrides.values
        iterations = model.getNLPIterations()
        effort = knobs.get(EFFORT, _DEFAULT_EFFORT) * (_TREE_SHARE if self._searched_at else 1)
        patience, self._searched_at = max(int(effort * (iterations - self._searched_at)), _FEWEST_STEPS), iterations
        is_first_at_root = not self._solutions and model.getDepth() == 0
        if model.getNLPBranchCands() and (found := lp.core(model)):
            self._walk(model, lp, *found, patience)
        if self._solutions and is_first_at_root and knobs.get(SOLO, True):
            # Dives also give SCIP's branching rules their first pseudocosts, which a learned rule can do without.
            idle = _COSTLY + (DIVING if "branching" in self._solve.replaced else ())
            self._solve.overrides.apply({f"heuristics/{name}/freq": -1 for name in idle})

    def _walk(self, model: Model, lp: BinaryLp, core: Core, embedding: Embedding, patience: int) -> None:
        clock = self._solve.clock
        core = on_host(core, clock)
        with clock.compiling():
            from hemjax.parts.local_search.walk import advance, begin

        target = np.float32(min(model.getCutoffbound() - embedding.offset, 1e30))
        seed = np.random.default_rng([self._solve.seed, self._searched_at]).integers(2**32, dtype=np.uint32)
        walk = call_on_host(begin, None, (core, target, seed), clock)
        step, best_at = 0, -1
        while step < best_at + patience and model.getSolvingTime() < model.getParam("limits/time"):
            step = min(step + _SLICE, best_at + patience)
            walk = call_on_host(advance, None, (core, walk, np.int32(step)), clock)
            if (found_at := int(walk.best_at)) > best_at:
                best_at = found_at
                if not self._offer(model, lp, embedding.point(np.asarray(walk.best))):
                    return  # The model has constraints that the LP lacks.

    def _offer(self, model: Model, lp: BinaryLp, values: np.ndarray) -> bool:
        solution = model.createSol(self)
        for position in np.flatnonzero(values).tolist():
            model.setSolVal(solution, lp.variables[position], 1.0)
        is_taken = model.trySol(solution, printreason=False)
        self._solutions += is_taken
        return is_taken
