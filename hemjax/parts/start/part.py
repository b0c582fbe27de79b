"""The part `start`: a GCNN's guess at an LP's optimal basis, which leads to the basis that the solver starts from."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hemjax.data.architecture import GraphArchitecture
from hemjax.data.errors import require
from hemjax.data.graph import NODE_FEATURES, Graph
from hemjax.data.layout import Layout, live_part
from hemjax.data.problem import Problem
from hemjax.parts.start.basis import likely_basis
from hemjax.parts.start.observation import observe, rough_log_chances
from hemjax.parts.start.working_set import INSIDE, WorkingSet, find_basis, method_of
from hemjax.policy.networks import call_on_host, weights_on_host
from hemjax.policy.part import ArrayPart, Part, Plan, SolveContext

MOST_STEPS = 1000
_REACH = 4
# Seconds of deadline. In a solve that is expected to be shorter, the network cannot win back loading JAX.
_WORTH_LOADING, _WORTH_LOADING_OVER_RULE = 3.0, 15.0


@dataclass(frozen=True)
class RuleTerms:
    """Those that suit the rule on the rough solution best, when it takes the network's place."""

    steps: int
    working_set: WorkingSet | None
    beats_stock: bool


@dataclass(frozen=True, eq=False)
class Start(ArrayPart):
    name, turn = "start", 20

    architecture: GraphArchitecture
    params: dict[str, Any] = field(repr=False)  # With none, a rule takes the network's place.
    steps: int = 0  # of the first-order method, whose results are features
    working_set: WorkingSet | None = None  # With none, the guess itself is made a basis.
    rule: RuleTerms | None = None

    def __post_init__(self) -> None:
        counts = [self.steps, *([self.rule.steps] if self.rule else [])]
        require(all(0 <= one <= MOST_STEPS for one in counts), f"a start may take 0 to {MOST_STEPS} first-order steps")
        require(self.params or self.steps, "the part start needs a network with weights, or first-order steps")

    @property
    def uses_jax(self) -> bool:
        return bool(self.params)

    @property
    def reach(self) -> float:
        """A node's features do not grow with the LP, and a working set's mistakes are mended."""
        return _REACH if self.working_set else 1

    @property
    def does_the_solving(self) -> bool:
        return self.working_set is not None

    def overrules(self, parameter: str) -> bool:
        return self.does_the_solving

    def describe(self) -> str:
        what = "working set" if self.working_set else "start"
        return f"a predicted {what}" if self.params else f"a {what} from a rough solution"

    def prepare(self, problem: Problem, plan: Plan, solve: SolveContext) -> Plan:
        if self.params and solve.waits_for_jax:
            if self.rule and self.rule.beats_stock and solve.deadline < _WORTH_LOADING_OVER_RULE:
                return self.without_network().prepare(problem, plan, solve)
            if solve.deadline < _WORTH_LOADING:  # The settings may suit only a solve that has a start.
                return replace(plan, parameters={}, is_stocks=True)
        began = solve.clock.now()
        # A solver that is given a basis skips its presolve, so what cannot matter is left out here.
        plan = plan.arranged(problem, live_part(plan.problem))
        if not problem.is_lp:
            return plan
        graph = observe(plan.problem, self.steps, edges=bool(self.params and self.architecture.layers))
        log_chances = self._predict(graph, solve) if self.params else rough_log_chances(graph)
        if self.working_set is None:
            started = plan.arranged(problem, Layout(start=likely_basis(plan.problem, log_chances)))
            plain = graph._replace(nodes=graph.nodes[:, : len(NODE_FEATURES)])
            return replace(started, graph=plain, state_logits=log_chances[:, :INSIDE])
        spent, limit = solve.clock.now() - began, solve.request.time_limit
        seconds = (math.inf if limit is None else limit) - spent, self.working_set.patience * solve.deadline - spent
        basis, iterations, is_optimal = find_basis(plan.problem, log_chances, self.working_set, solve.seed, *seconds)
        # The policy's settings go, as under some the solver would ignore the basis.
        parameters = method_of(solve.backend, "primal") if basis and not is_optimal else {}
        plan = replace(plan, parameters=parameters, iterations=plan.iterations + iterations, is_stocks=basis is None)
        return plan.arranged(problem, Layout(start=basis))

    def controls(self, training: dict[str, Any]) -> dict[str, Part]:
        return {"the start with no network": self.without_network()} if self.params and self.steps else {}

    def without_network(self) -> Start:
        terms = self.rule or self
        return Start(self.architecture, {}, terms.steps, terms.working_set)

    def _predict(self, graph: Graph, solve: SolveContext) -> np.ndarray:
        weights = weights_on_host(self, solve.clock)
        with solve.clock.compiling():
            from hemjax.models import pad_graphs
            from hemjax.parts.start.network import log_chances

        padded = call_on_host(log_chances, self.architecture, (weights, pad_graphs([graph])), solve.clock)
        return np.asarray(padded)[: len(graph.nodes)]


PART = Start
