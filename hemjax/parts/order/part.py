"""The part `order`: a network or a hand-written rule that orders a model's columns and rows."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from hemjax.data.architecture import GraphArchitecture
from hemjax.data.errors import require
from hemjax.data.layout import Arranger, shuffled
from hemjax.data.problem import Problem
from hemjax.parts.order.clusters import cluster_order
from hemjax.policy.networks import weights_on_host
from hemjax.policy.part import ArrayPart, Part, Plan, SolveContext


@dataclass(frozen=True, eq=False)
class Order(ArrayPart):
    name, turn = "order", 40

    architecture: GraphArchitecture | None = None
    params: dict[str, Any] = field(default_factory=dict, repr=False)
    rule: Arranger | None = None

    def __post_init__(self) -> None:
        require(
            self.rule or (self.architecture and self.params), "the part order needs a rule, or a network with weights"
        )

    def describe(self) -> str:
        return "a rule for the order" if self.rule else "a learned order"

    def prepare(self, problem: Problem, plan: Plan, solve: SolveContext) -> Plan:
        if self.rule:
            return plan.arranged(
                problem, self.rule(plan.problem, np.random.default_rng(solve.seed)).checked(plan.problem)
            )
        assert self.architecture is not None
        weights = weights_on_host(self, solve.clock)
        with solve.clock.compiling():
            from hemjax.parts.order.inference import greedy_layout

        return plan.arranged(problem, greedy_layout(self.architecture, weights, plan, solve.clock))

    def controls(self, training: dict[str, Any]) -> dict[str, Part]:
        architecture = self.architecture
        rules = {"random order": partial(shuffled, sides=architecture.sides if architecture else (0, 1))}
        if architecture and architecture.order == "clusters":
            rules["random cluster order"] = partial(cluster_order, architecture=architecture)
        if architecture and training.get("fixed_order"):
            rules["best fixed order"] = partial(
                cluster_order, architecture=architecture, orders=training["fixed_order"]
            )
        return {name: Order(rule=rule) for name, rule in rules.items()}


PART = Order
