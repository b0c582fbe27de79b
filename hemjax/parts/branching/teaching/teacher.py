"""A part that is used only in training: it labels the nodes of a solve by strong branching."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pyscipopt import Model
from pyscipopt.scip import Variable

from hemjax.parts.branching.graph import NodeGraph
from hemjax.parts.branching.part import Branching
from hemjax.parts.branching.rule import GraphRule
from hemjax.parts.branching.scorer import Scorer
from hemjax.parts.branching.strong import product_score, strong_branch
from hemjax.parts.branching.table import SparseTable, size_of, unpack
from hemjax.policy.part import Handle, ScipPart, SolveContext

# Telling the best few apart is what matters, so LPs go to many nodes, and not to all candidates of a few.
_LEADERS, _OTHERS = 6, 4
_EARLY_NODES = 30  # These are all labelled, and later ones ever more rarely, so that no large tree dominates.


class Label(NamedTuple):
    table: SparseTable
    tried: np.ndarray  # the candidates that strong branching has scored
    gains: np.ndarray  # [tried, 2]

    def arrays(self, sizes: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The padded table, and the gains [size, 2] with NaN for a column that was not tried."""
        table = self.table.padded_to_one_of(sizes)
        gains = np.full((size_of(table), 2), np.nan, np.float32)
        gains[self.tried] = self.gains
        return table, gains


@dataclass(frozen=True, eq=False)
class Teacher(ScipPart):
    """Branches as `student` does, so that its labels are of the nodes that the student meets."""

    name, turn = Branching.name, Branching.turn

    student: Branching | None = None  # Without one, pseudocosts propose and strong branching decides.

    def describe(self) -> str:
        return "strong branching for labels"

    def attach(self, model: Model, solve: SolveContext) -> Handle:
        rule = _TeachingRule(Scorer(self.student, solve) if self.student else None, solve)
        rule.include(model)
        return rule


class _TeachingRule(GraphRule):
    def __init__(self, student: Scorer | None, solve: SolveContext) -> None:
        super().__init__(solve)
        self._student, self._rng = student, np.random.default_rng(solve.seed)
        self._labels: list[Label] = []

    def report(self) -> list[Label]:
        return self._labels

    def choose(self, model: Model) -> Variable:
        graph = self.reader(model).read(model)
        student = self._student if self._student and self._student.is_ready(model) else None
        scores = student.log_gains(graph).sum(1) if student else _pseudocost_scores(graph)
        ranking = np.argsort(-scores, kind="stable")
        best = ranking[0]
        if len(ranking) > 1 and self._rng.random() * self._branchings < _EARLY_NODES:
            tried = np.concatenate([ranking[:_LEADERS], self._rng.permutation(ranking[_LEADERS:])[:_OTHERS]])
            gains = strong_branch(model, [graph.candidates[index] for index in tried])
            if gains is not None:
                self._labels.append(Label(SparseTable.of(graph.table), tried, gains))
                best = best if student else tried[product_score(gains).argmax()]
        return graph.candidates[best]


def _pseudocost_scores(graph: NodeGraph) -> np.ndarray:
    _, field = unpack(graph.table)
    gains = field["down_pseudocost"] * field["fraction"], field["up_pseudocost"] * (1 - field["fraction"])
    return product_score(np.stack(gains, axis=1, dtype=float))[: len(graph.candidates)]
