"""How a solver tells the settings search what there is to choose. No knob changes what "optimal" means."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

Value = bool | int | float | str
Parameters = Mapping[str, Value]
"""Values by the solver's own names."""
Candidate = Mapping[str, str]
"""An option for each knob that is not at `DEFAULT`."""

DEFAULT, OFF = "default", "off"
OWN_PREFIX = "hemjax/"  # A parameter of this name is read by a part, and never reaches the solver.
# How much a knob typically moves log time, which is how eagerly the search tries it.
MAJOR, MEDIUM, MINOR = 0.2, 0.1, 0.04


def without_own(parameters: Parameters) -> Parameters:
    return {name: value for name, value in parameters.items() if not name.startswith(OWN_PREFIX)}


@dataclass(frozen=True)
class Knob:
    options: Mapping[str, Parameters]  # besides `DEFAULT`
    weight: float
    applies: Callable[[Candidate], bool] = lambda candidate: True


@dataclass(frozen=True)
class Profile:
    """Where one solve spent its time."""

    seconds: dict[str, float]  # by plug-in, such as "heuristics/rens", by area, such as "heuristics", and the "total"
    earned: dict[str, int]  # by plug-in: improving solutions, cuts applied, or reductions


@dataclass(frozen=True)
class Diagnosis:
    """What the profiles say about the knobs that switch a plug-in off."""

    shares: dict[str, float] = field(default_factory=dict)  # each plug-in's time when on, over the whole solve's
    earning: list[str] = field(default_factory=list)  # those that found a best solution, a cut or a reduction
    inert: list[str] = field(default_factory=list)  # those that cost nothing and did nothing
    areas: dict[str, float] = field(default_factory=dict)  # each area's share of the solve's time


@dataclass(frozen=True)
class Space:
    """The knobs, and the candidates from which a search may start. Stock is always one of those."""

    knobs: Mapping[str, Knob] = field(default_factory=dict)
    starts: Mapping[str, Candidate] = field(default_factory=dict)
    surveys: Callable[[Candidate], dict[str, Candidate]] = lambda candidate: {}  # its variants that are worth a profile
    diagnose: Callable[[dict[str, list[Profile]]], Diagnosis] = lambda profiles: Diagnosis()
    fixed: Parameters = field(default_factory=dict)  # in every candidate

    def has(self, name: str, value: Value) -> bool:
        return any((name, value) in option.items() for knob in self.knobs.values() for option in knob.options.values())

    def tidy(self, candidate: Candidate) -> dict[str, str]:
        """Without the knobs that are at their default, or that the other knobs leave with no effect."""
        changed = {name: option for name, option in candidate.items() if option != DEFAULT and name in self.knobs}
        return {name: changed[name] for name in sorted(changed) if self.knobs[name].applies(changed)}

    def parameters(self, candidate: Candidate) -> dict[str, Value]:
        chosen = [self.knobs[name].options[option] for name, option in self.tidy(candidate).items()]
        return {name: value for parameters in (self.fixed, *chosen) for name, value in parameters.items()}


def knob(name: str, weight: float, *values: Value, when: Callable[[Candidate], bool] = Knob.applies) -> dict[str, Knob]:
    """A knob that sets the one parameter of the same name."""
    return {name: Knob({str(value): {name: value} for value in values}, weight, when)}
