"""A part that is used only in training: it samples the network's choices, and times the subtree below each."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pyscipopt import SCIP_EVENTTYPE, Model
from pyscipopt.scip import Event, Node

from hemjax.parts.branching.graph import NodeGraph
from hemjax.parts.branching.part import Branching
from hemjax.parts.branching.rule import NetworkRule
from hemjax.parts.branching.scorer import Scorer
from hemjax.parts.branching.table import SparseTable
from hemjax.policy.clock import Clock
from hemjax.policy.part import Handle, ScipPart, SolveContext
from hemjax.solvers.scip.events import Watcher

SHARPNESS = 8.0
"""A candidate is drawn in proportion to the geometric mean of its two predicted gains, to this power."""
_MOST_CHOICES = 200  # from one solve, so that no large tree dominates

NodeKey = tuple[int, int]  # SCIP numbers the nodes afresh after a restart, so the run's number goes first.


class Choice(NamedTuple):
    table: SparseTable
    chosen: int  # among the candidates
    gap: float  # from the node's bound to the best solution that the solve found in the end
    seconds: float  # spent on the nodes below


@dataclass(frozen=True, eq=False)
class Explorer(ScipPart):
    name, turn = Branching.name, Branching.turn

    student: Branching

    def describe(self) -> str:
        return "sampled branching"

    def attach(self, model: Model, solve: SolveContext) -> Handle:
        timer = _SubtreeTimer(solve.clock)
        rule = _SamplingRule(Scorer(self.student, solve), solve, timer)
        timer.include(model)
        rule.include(model)
        return rule


class _SubtreeTimer(Watcher):
    events = (SCIP_EVENTTYPE.NODEFOCUSED,)

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._visits: list[tuple[NodeKey, NodeKey | None, float]] = []  # each node, its parent, and when it began

    def key(self, node: Node) -> NodeKey:
        return self.model.getNRuns(), node.getNumber()

    def eventexec(self, event: Event) -> None:
        node = event.getNode()
        parent = node.getParent()
        self._visits.append((self.key(node), parent and self.key(parent), self._clock.solving_seconds()))

    def seconds_below(self) -> dict[NodeKey | None, float]:
        below: dict[NodeKey | None, float] = defaultdict(float)
        ended = self._clock.solving_seconds()
        for node, parent, began in reversed(self._visits):  # Children come after their parents.
            below[parent] += below[node] + ended - began
            ended = began
        return below


class _SamplingRule(NetworkRule):
    def __init__(self, scorer: Scorer, solve: SolveContext, timer: _SubtreeTimer) -> None:
        super().__init__(scorer, solve)
        self._timer, self._rng = timer, np.random.default_rng(solve.noise)
        self._drawn: dict[NodeKey, tuple[SparseTable, int, float]] = {}

    def scores(self, graph: NodeGraph) -> np.ndarray:
        return SHARPNESS * self._scorer.log_gains(graph).mean(1)

    def pick(self, model: Model, graph: NodeGraph, scores: np.ndarray) -> int:
        chosen = int(np.argmax(scores + self._rng.gumbel(size=len(scores))))
        self._drawn[self._timer.key(model.getCurrentNode())] = SparseTable.of(graph.table), chosen, model.getLPObjVal()
        return chosen

    def report(self) -> list[Choice]:
        """None from a solve that was cut short, as its subtrees are unfinished, and none from before a restart."""
        model, below = self.model, self._timer.seconds_below()
        if model.getStatus() != "optimal":
            return []
        best = model.getSolObjVal(model.getBestSol(), original=False)
        choices = [
            Choice(table, chosen, best - bound, below[node])
            for node, (table, chosen, bound) in self._drawn.items()
            if node[0] == model.getNRuns() and bound < best and below[node] > 0
        ]
        return choices[:: math.ceil(len(choices) / _MOST_CHOICES) or 1]
