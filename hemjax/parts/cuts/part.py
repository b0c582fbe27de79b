"""The part `cuts`: a network or a hand-written rule that selects SCIP's cuts."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from pyscipopt import Model

from hemjax.data.architecture import Architecture
from hemjax.data.errors import require
from hemjax.parts.cuts.rounds import Selector
from hemjax.parts.cuts.rules import Rule, best_cuts, no_cuts, random_cuts
from hemjax.parts.cuts.selector import CutSelector
from hemjax.policy.networks import weights_on_host
from hemjax.policy.part import Handle, Part, ScipPart, SolveContext, part_type
from hemjax.policy.policy import Policy

_BASELINE_RATIO = 0.2
_AHEAD_OF_HYBRID = 10_000  # a priority


@dataclass(frozen=True, eq=False)
class Cuts(ScipPart):
    name, turn, replaces = "cuts", 30, "cutselection"

    architecture: Architecture | None = None
    params: dict[str, Any] = field(default_factory=dict, repr=False)
    rule: Rule | None = None

    def __post_init__(self) -> None:
        require(
            self.rule or (self.architecture and self.params), "the part cuts needs a rule, or a network with weights"
        )

    def describe(self) -> str:
        return "a rule for cuts" if self.rule else "a learned cut selector"

    def attach(self, model: Model, solve: SolveContext) -> Handle:
        selector = CutSelector(self.select_function(solve), solve)
        selector.include(model)
        return selector

    def select_function(self, solve: SolveContext) -> Selector:
        if rule := self.rule:
            rng = np.random.default_rng(solve.seed)
            return lambda cuts: rule(cuts, rng)
        assert self.architecture is not None
        weights = weights_on_host(self, solve.clock)
        with solve.clock.compiling():
            from hemjax.parts.cuts.inference import NetworkSelector

        return NetworkSelector(self.architecture, weights, solve)

    def controls(self, training: dict[str, Any]) -> dict[str, Part]:
        return {
            "random cuts": Cuts(rule=partial(random_cuts, ratio=self.architecture.ratio if self.architecture else None))
        }

    @staticmethod
    def baselines(policy: Policy) -> dict[str, Policy]:
        """The paper's rules and SCIP's three selectors, under the policy's other parts."""
        plain = policy.without(Cuts.name) if Cuts.name in policy.parts else policy
        rules: dict[str, Rule] = {
            "NoCuts": no_cuts,
            "Random": partial(random_cuts, ratio=_BASELINE_RATIO),
            "NV": partial(best_cuts, by="normalised_violation", ratio=_BASELINE_RATIO),
            "Eff": partial(best_cuts, by="efficacy", ratio=_BASELINE_RATIO),
        }
        baselines = {name: plain.with_part(Cuts(rule=rule)) for name, rule in rules.items()} | {"Default": plain}
        by_kind: tuple = plain.parts["settings"].by_kind if "settings" in plain.parts else ({},)
        for name in ("ensemble", "dynamic"):
            favoured = tuple({**own, f"cutselection/{name}/priority": _AHEAD_OF_HYBRID} for own in by_kind)
            baselines[f"SCIP {name}"] = plain.with_part(part_type("settings")(favoured))
        return baselines


PART = Cuts
