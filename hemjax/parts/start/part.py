"""The part `start`: a GCNN's guess at an LP's optimal basis, from which the simplex method starts."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hemjax.data.architecture import GraphArchitecture
from hemjax.data.graph import graph_of
from hemjax.data.layout import Layout, live_part
from hemjax.data.problem import Problem
from hemjax.parts.start.basis import likely_basis
from hemjax.policy.networks import call_on_host, weights_on_host
from hemjax.policy.part import ArrayPart, Plan, SolveContext


@dataclass(frozen=True, eq=False)
class Start(ArrayPart):
    name, turn = "start", 20

    architecture: GraphArchitecture
    params: dict[str, Any] = field(repr=False)

    def describe(self) -> str:
        return "a predicted start"

    def prepare(self, problem: Problem, plan: Plan, solve: SolveContext) -> Plan:
        weights = weights_on_host(self, solve.clock)
        with solve.clock.compiling():
            from hemjax.models import pad_graphs
            from hemjax.parts.start.network import state_logits
        # A solver that is given a basis skips its presolve, so what cannot matter is left out here.
        plan = plan.arranged(problem, live_part(plan.problem))
        graph = graph_of(plan.problem, edges=self.architecture.layers > 0)
        padded = call_on_host(state_logits, self.architecture, (weights, pad_graphs([graph])), solve.clock)
        logits = np.asarray(padded)[: len(graph.nodes)]
        started = plan.arranged(problem, Layout(start=likely_basis(plan.problem, logits)))
        return replace(started, graph=graph, state_logits=logits)


PART = Start
