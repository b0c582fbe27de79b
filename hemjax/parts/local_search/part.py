"""The part `local_search`: good solutions of a binary model, from a jitted search around the LP's solution."""

from dataclasses import dataclass

from pyscipopt import Model

from hemjax.parts.local_search.heuristic import KNOBS, LocalSearchHeuristic
from hemjax.policy.networks import require_unforked
from hemjax.policy.part import GuidePart, Handle, SolveContext
from hemjax.solvers.knobs import Knob


@dataclass(frozen=True, eq=False)
class LocalSearch(GuidePart):
    """It has no weights. The settings search tunes its knobs."""

    name, turn = "local_search", 25
    helps_submips = needs_lp = True

    def describe(self) -> str:
        return "a local search"

    def attach(self, model: Model, solve: SolveContext) -> Handle:
        require_unforked()
        heuristic = LocalSearchHeuristic(solve)
        heuristic.include(model)
        return heuristic

    def overrules(self, parameter: str) -> bool:
        return parameter.startswith("heuristics/")

    def knobs(self) -> dict[str, Knob]:
        return KNOBS


PART = LocalSearch
