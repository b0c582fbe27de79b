"""What a user has chosen in their own SCIP model, which a policy has to leave alone."""

import re
from dataclasses import dataclass
from functools import cache

from pyscipopt import Model

from hemjax.solvers.knobs import Parameters
from hemjax.solvers.scip.events import PLUGIN_PREFIX

# SCIP asks one plug-in of each of these areas: the one with the highest priority.
EXCLUSIVE_AREAS = ("branching", "nodeselection", "cutselection")
_PRIORITY = re.compile(rf"({'|'.join(EXCLUSIVE_AREAS)})/[^/]+/(?:std)?priority")
# The switches that `setSeparating(OFF)`, `setHeuristics(OFF)` and `setPresolve(OFF)` turn off.
_SWITCHES = {
    "separating": re.compile(r"separating/[^/]+/freq|constraints/[^/]+/sepafreq"),
    "heuristics": re.compile(r"heuristics/[^/]+/freq"),
    "presolving": re.compile(r"presolving/([^/]+/)?max(rounds|restarts)|.*/maxprerounds"),
}
# Under these, a plug-in meets nodes without an LP, or LP solutions that violate the model's own rows.
_SURPRISING = ("lp/solvefreq", "reading/dynamicrows", "reading/initialconss")


@dataclass(frozen=True)
class UserChoices:
    """With no arguments, those of a model that hemjax has read itself."""

    changed: frozenset[str] = frozenset()  # parameters
    areas: frozenset[str] = frozenset()  # where the user has a plug-in, has named a favourite, or has turned all off
    has_plugins: bool = False
    counts_solutions: bool = False
    allows_restart: bool = True

    @property
    def is_delicate(self) -> bool:
        """Whether the answer itself may hang on some of SCIP's features being off."""
        return self.has_plugins or self.counts_solutions

    def forbids(self, name: str) -> bool:
        if name in self.changed or (name in _SURPRISING and (self.is_delicate or "separating" in self.areas)):
            return True
        return any(_area(name) == area for area in self.areas)

    def has_switched_off(self, name: str) -> bool:
        return _area(name) in self.areas.intersection(_SWITCHES)


def read_choices(model: Model, ours: Parameters) -> UserChoices:
    """All that differs from stock SCIP, and from the values that a policy has set."""
    stock, current = _stock_parameters(), model.getParams()
    expected = {**stock, **ours}
    changed = {name for name, one in current.items() if one != expected.get(name) and f"/{PLUGIN_PREFIX}" not in name}
    areas = {match[1] for match in map(_PRIORITY.fullmatch, changed) if match}
    for area in ("separating", "heuristics"):
        frequencies = [name for name in stock if name.startswith(area) and name.endswith("/freq")]
        if changed.intersection(frequencies) and all(current.get(name, -1) == -1 for name in frequencies):
            areas.add(area)
    if current["presolving/maxrounds"] == 0 and "presolving/maxrounds" in changed:
        areas.add("presolving")
    plugins = {name.partition("/")[0] for name in changed - stock.keys()}
    counts = bool(current["constraints/countsols/active"])
    no_restart = counts or current["reoptimization/enable"] or plugins & {"pricers", "benders"}
    limits = [name for name in ("presolving/maxrestarts", "limits/restarts") if name in changed or plugins]
    declined = "presolving" in areas or any(current[name] == 0 for name in limits)
    return UserChoices(frozenset(changed), frozenset(areas), bool(plugins), counts, not (no_restart or declined))


def _area(name: str) -> str | None:
    if match := _PRIORITY.fullmatch(name):
        return match[1]
    return next((area for area, switches in _SWITCHES.items() if switches.fullmatch(name)), None)


@cache
def _stock_parameters() -> Parameters:
    return Model().getParams()
