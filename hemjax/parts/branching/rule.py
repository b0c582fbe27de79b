"""The plug-in that branches where the network points. It only ever picks among SCIP's own candidates."""

import math
from typing import Any

import numpy as np
from pyscipopt import SCIP_LPSOLSTAT, SCIP_RESULT, Branchrule, Model
from pyscipopt.scip import Variable

from hemjax.parts.branching.graph import GraphReader, NodeGraph
from hemjax.parts.branching.scorer import Scorer
from hemjax.parts.branching.strong import product_score, strong_branch
from hemjax.policy.part import Handle, SolveContext
from hemjax.solvers.knobs import MEDIUM, MINOR, knob
from hemjax.solvers.scip.events import plugin_name

MAX_DEPTH = "hemjax/branching/maxdepth"  # Below this depth SCIP's own rule branches.
MIN_GAP = "hemjax/branching/mingap"  # So it does at nodes that have less than this share of the root's gap left.
UP_WEIGHT = "hemjax/branching/upweight"  # of the up child's gain in a candidate's score; the down child has the rest
PROBES = "hemjax/branching/probes"  # Near the root, strong branching decides among this many of the best candidates.
KNOBS = (
    knob(MAX_DEPTH, MINOR, 12)
    | knob(MIN_GAP, MEDIUM, 0.0, 0.2, 0.3)
    | knob(UP_WEIGHT, MINOR, 0.42, 0.58)
    | knob(PROBES, MINOR, 2, 5)
)

_DEFAULT_MIN_GAP = 0.1
_PROBED_DEPTH = 3
_PRIORITY = 10_000_000  # ahead of any rule that the settings favour, which takes the nodes that this one leaves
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
        if not self._is_on:
            return _LEAVE_TO_SCIP
        with self._solve.callback():
            model = self.model
            if _has_optimal_basis(model) and (variable := self.choose(model)) is not None:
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
        self._root_bound = math.inf  # the lowest bound seen in this run

    def choose(self, model: Model) -> Variable | None:
        knobs: dict[str, Any] = self._solve.overrides.values
        if model.getDepth() > knobs.get(MAX_DEPTH, math.inf) or not self._scorer.is_ready(model):
            return None
        if self._gap_share(model) < knobs.get(MIN_GAP, _DEFAULT_MIN_GAP):
            return None
        graph = self.reader(model).read(model, self._scorer.padded_size)
        scores = self.scores(graph)
        if math.isnan(scores.max()):  # Single precision can overflow.
            return None
        return graph.candidates[self.pick(model, graph, scores)]

    def scores(self, graph: NodeGraph) -> np.ndarray:
        up_weight: Any = self._solve.overrides.values.get(UP_WEIGHT, 0.5)
        return self._scorer.log_gains(graph) @ (1 - up_weight, up_weight)

    def pick(self, model: Model, graph: NodeGraph, scores: np.ndarray) -> int:
        probes: Any = self._solve.overrides.values.get(PROBES)
        if probes and model.getDepth() <= _PROBED_DEPTH:
            best = np.argsort(-scores)[:probes]
            if (gains := strong_branch(model, [graph.candidates[index] for index in best])) is not None:
                return int(best[product_score(gains).argmax()])
        return int(scores.argmax())

    def _gap_share(self, model: Model) -> float:
        bound, cutoff = model.getLPObjVal(), model.getCutoffbound()
        self._root_bound = min(self._root_bound, bound)
        return (cutoff - bound) / (cutoff - self._root_bound) if cutoff > self._root_bound else 1.0

    def branchinitsol(self) -> None:
        self._root_bound = math.inf


def _has_optimal_basis(model: Model) -> bool:
    """Not so with a pricer, after the barrier method without crossover, or for an unbounded LP."""
    return model.getLPSolstat() == SCIP_LPSOLSTAT.OPTIMAL and model.isLPSolBasic() and model.allColsInLP()
