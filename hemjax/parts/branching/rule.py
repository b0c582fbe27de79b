"""The plug-in that branches where the network points. It only ever picks among SCIP's own candidates."""

import math
from typing import Any

import numpy as np
from pyscipopt import SCIP_LPSOLSTAT, SCIP_RESULT, Branchrule, Model
from pyscipopt.scip import Variable

from hemjax.parts.branching.graph import GraphReader
from hemjax.parts.branching.scorer import Scorer
from hemjax.policy.part import Handle, SolveContext
from hemjax.solvers.knobs import MEDIUM, MINOR, knob
from hemjax.solvers.scip.events import plugin_name

MAX_DEPTH = "hemjax/branching/maxdepth"  # Below this depth SCIP's own rule branches.
UP_WEIGHT = "hemjax/branching/upweight"  # of the up child's gain in a candidate's score; the down child has the rest
PROBED = "hemjax/branching/probed"  # Strong branching decides among this many of the best, near the root.
KNOBS = knob(MAX_DEPTH, MEDIUM, 6, 12) | knob(UP_WEIGHT, MEDIUM, 0.35, 0.43, 0.57, 0.65) | knob(PROBED, MINOR, 3)

_PROBING_DEPTH = 4
_PRIORITY = 10_000_000  # ahead of any rule that the settings favour, which takes the nodes that this one leaves
_MOST_ITERATIONS = 500  # of one LP in strong branching
_SMALLEST_GAIN = 1e-6
_LEAVE_TO_SCIP, _BRANCHED = {"result": SCIP_RESULT.DIDNOTRUN}, {"result": SCIP_RESULT.BRANCHED}


class GraphRule(Branchrule, Handle):
    """Branches on what `choose` returns, at the nodes whose graph can be read."""

    def __init__(self, solve: SolveContext) -> None:
        self._solve, self._is_on = solve, True
        self._reader: GraphReader | None = None
        self._branchings = 0

    def include(self, model: Model) -> None:
        model.includeBranchrule(self, plugin_name(self), "a learned branching rule", _PRIORITY, -1, 1.0)

    def choose(self, model: Model) -> Variable | None:
        raise NotImplementedError

    def reader(self, model: Model) -> GraphReader:
        if self._reader is None or not self._reader.fits(model):
            self._reader = GraphReader(model)
        return self._reader

    def stand_down(self) -> None:
        self._is_on = False

    def report(self) -> Any:
        """How many nodes this rule has branched at."""
        return self._branchings

    def branchexeclp(self, allowaddcons: bool) -> dict[str, Any]:
        with self._solve.callback():
            model = self.model
            if self._is_on and _has_optimal_basis(model) and (variable := self.choose(model)) is not None:
                model.branchVar(variable)
                self._branchings += 1
                return _BRANCHED
        return _LEAVE_TO_SCIP

    def branchexecps(self, allowaddcons: bool) -> dict[str, Any]:
        return _LEAVE_TO_SCIP

    def branchexecext(self, allowaddcons: bool) -> dict[str, Any]:
        return _LEAVE_TO_SCIP

    def branchexitsol(self) -> None:
        self._reader = None  # SCIP is about to free the columns, at a restart as at the end.


class NetworkRule(GraphRule):
    def __init__(self, scorer: Scorer, solve: SolveContext) -> None:
        super().__init__(solve)
        self._scorer = scorer

    def choose(self, model: Model) -> Variable | None:
        knobs: dict[str, Any] = self._solve.overrides.values
        depth = model.getDepth()
        if depth > knobs.get(MAX_DEPTH, math.inf) or not self._scorer.is_ready(model):
            return None
        graph = self.reader(model).read(model, self._scorer.padded_size)
        up_weight = knobs.get(UP_WEIGHT, 0.5)
        scores = self._scorer.log_gains(graph) @ (1 - up_weight, up_weight)
        best = scores.argmax()
        if math.isnan(scores[best]):  # The LP's numbers are beyond single precision.
            return None
        if depth <= _PROBING_DEPTH and PROBED in knobs:
            leaders = np.argsort(-scores)[: max(int(knobs[PROBED]), 1)]
            gains = strong_branch(model, [graph.candidates[index] for index in leaders])
            best = best if gains is None else leaders[product_score(gains).argmax()]
        return graph.candidates[best]


def strong_branch(model: Model, variables: list[Variable]) -> np.ndarray | None:
    """[variables, 2]: what each child's LP adds to the bound, up to the cutoff. None if an LP fails.

    The solve learns nothing from these LPs: no bound, pseudocost or conflict.
    """
    bound = model.getLPObjVal()
    model.startStrongbranch()
    try:
        outcomes = np.array([model.getVarStrongbranch(one, _MOST_ITERATIONS, idempotent=True) for one in variables])
    finally:
        model.endStrongbranch()
    child_bounds, failures = outcomes[:, :2], outcomes[:, -1]
    return None if failures.any() else np.maximum(np.minimum(child_bounds, model.getCutoffbound()) - bound, 0)


def product_score(gains: np.ndarray) -> np.ndarray:
    """SCIP's own way to rank candidates by their gains [candidates, 2]."""
    return np.maximum(gains, _SMALLEST_GAIN).prod(1)


def _has_optimal_basis(model: Model) -> bool:
    """Not so with a pricer, after the barrier method without crossover, or for an unbounded LP."""
    return model.getLPSolstat() == SCIP_LPSOLSTAT.OPTIMAL and model.isLPSolBasic() and model.allColsInLP()
