"""The part `schedule`: SCIP has a short turn, and if that does not solve the model, the policy's solver takes over."""

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from pyscipopt import SCIP_EVENTTYPE
from pyscipopt.scip import Event

from hemjax.data.errors import require
from hemjax.data.likeness import SLACK, Traits, problem_traits
from hemjax.data.progress import proven_gap
from hemjax.policy.part import ArrayPart, Plan, SolveContext
from hemjax.solvers.knobs import Parameters
from hemjax.solvers.scip.events import Watcher
from hemjax.solvers.solver import Backend, NoVerdict, solver_of

if TYPE_CHECKING:
    from hemjax.data.problem import Problem

_MOST_SHARE = 0.5  # of a time limit


@dataclass(frozen=True)
class Turn:
    """SCIP gets `seconds`. If its gap is down to `gap` by then, it may go on until `longer_seconds`."""

    seconds: float
    gap: float = 0.0
    longer_seconds: float = 0.0

    def __str__(self) -> str:
        more = f", or {self.longer_seconds:g} s at a gap of {self.gap:.0%}" * (self.longer_seconds > self.seconds)
        return f"{self.seconds:g} s{more}"


@dataclass(frozen=True, eq=False)
class Schedule(ArrayPart):
    """With two turns, the first is for models whose `trait` is at most `threshold`."""

    name, turn, needs_integers = "schedule", 45, True

    turns: tuple[Turn, ...]
    settings: Parameters = field(default_factory=dict)  # SCIP's
    trait: str = "log_columns"
    threshold: float = 0.0

    def __post_init__(self) -> None:
        fits = all(0 <= min(vars(turn).values()) <= max(vars(turn).values()) < math.inf for turn in self.turns)
        require(fits and len(self.turns) in (1, 2) and self.trait in SLACK, "the policy's schedule is damaged")

    @property
    def uses_jax(self) -> bool:
        return False

    def describe(self) -> str:
        split = f" where {self.trait} is at most {self.threshold:.3g}, and else "
        return f"a first turn for SCIP of {split.join(map(str, self.turns))}"

    def check_stored(self, backend: Backend) -> None:
        solver_of("scip").check_stored(self.settings)

    def turn_for(self, traits: Traits) -> Turn:
        return self.turns[-1 if traits[list(SLACK).index(self.trait)] > self.threshold else 0]

    def prepare(self, problem: Problem, plan: Plan, solve: SolveContext) -> Plan:
        from hemjax.solvers.scip.solver import solve as solve_in_scip

        request, turn = solve.request, self.turn_for(problem_traits(problem))
        if problem.is_lp or not turn.seconds or request.exchange is not None:  # In a race, SCIP has a thread.
            return plan
        most = math.inf if request.time_limit is None else _MOST_SHARE * request.time_limit
        own = replace(request, parameters=self.settings, time_limit=min(turn.seconds, most), threads=1)
        extension = _Extension(turn.gap, min(max(turn.longer_seconds, turn.seconds), most))
        try:
            return replace(plan, attempt=solve_in_scip(problem, own, extension))
        except NoVerdict:
            return plan


class _Extension(Watcher):
    events = (SCIP_EVENTTYPE.BESTSOLFOUND, SCIP_EVENTTYPE.DUALBOUNDIMPROVED)

    def __init__(self, gap: float, seconds: float) -> None:
        self._gap, self._seconds = gap, seconds

    def eventexec(self, event: Event) -> None:
        model = self.model
        if model.getNSols() and proven_gap(model.getSolObjVal(model.getBestSol()), model.getDualbound()) <= self._gap:
            model.setParam("limits/time", self._seconds)


PART = Schedule
