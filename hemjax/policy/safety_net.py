"""The safety net, which hands a solve to the stock solver when the policy is out of its depth."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pyscipopt import SCIP_STAGE
from pyscipopt.scip import Event

from hemjax.data.likeness import Envelope, Traits
from hemjax.policy.part import SolveContext
from hemjax.solvers.scip.events import PROGRESS_EVENTS, Watcher

UNLIKE = "the instance is unlike the training set"
OVERDUE = "the solve ran far past what training saw"
NO_SOLUTION = "half of the time limit passed without a solution"
# The power of an instance's excess size with which its time is expected to grow.
TREE_GROWTH, SIMPLEX_GROWTH = 4, 3
_NARROWING = 0.97  # The gap has to shrink to this share each time that the solve's time doubles.
_HEURISTICS_RETURN, _STOCK_RETURNS = 0.25, 0.5  # shares of the user's time limit
_CHEAP_HEURISTICS = "clique locks vbounds shiftandpropagate simplerounding rounding shifting zirounding oneopt"


@dataclass(frozen=True)
class Kind:
    """One kind of instance that a policy is for."""

    envelope: Envelope | None = None  # None means every instance
    patience: float | None = None  # seconds after which a solve inside SCIP must keep closing the gap
    deadline: float | None = None  # seconds after which stock takes over regardless
    tuned_on_time_outs: bool = False  # Its heuristics were chosen for the solution at the limit, not for the proof.
    idle: tuple[str, ...] = ()  # the parts that are for other kinds only

    def expecting(self, seconds: Sequence[float] | np.ndarray) -> Kind:
        """With the patience and the deadline for solves inside SCIP that took these times in training."""
        patience = max(1.0, 3 * float(np.quantile(seconds, 0.9)))
        return replace(self, patience=patience, deadline=8 * patience)


@dataclass(frozen=True)
class Admission:
    """The net's terms for one instance."""

    kind: int = 0
    unlike: str | None = None  # why the policy should not act at all
    patience: float = math.inf
    deadline: float = math.inf
    tuned_on_time_outs: bool = False


def admit(
    kinds: Sequence[Kind], find_traits: Callable[[], Traits], growth: int, *, safety_net: bool, reach: float = 1
) -> Admission:
    """Find the nearest kind. Its times grow with the power `growth` of the instance's excess size.

    An instance may be `reach` times larger than would otherwise count as alike.
    """
    index, scale = 0, 1.0
    if kinds[1:] or (safety_net and kinds[0].envelope):
        traits = find_traits()
        index = min(range(len(kinds)), key=lambda own: _unlikeness(kinds[own], traits))
        if safety_net and (envelope := kinds[index].envelope):
            if envelope.stretched(reach).distance(traits) > 1:
                return Admission(index, f"{UNLIKE}: {envelope.furthest(traits)}")
            scale = envelope.growth(traits) ** growth
    if not safety_net:
        return Admission(index)
    kind = kinds[index]
    patience, deadline = (scale * (seconds or math.inf) for seconds in (kind.patience, kind.deadline))
    return Admission(index, None, patience, deadline, kind.tuned_on_time_outs)


def _unlikeness(kind: Kind, traits: Traits) -> tuple[bool, float, float]:
    """Among the kinds that an instance is like, all traits count. So one between two sizes goes to the nearer."""
    if kind.envelope is None:
        return False, 0, 0
    distance = kind.envelope.distance(traits)
    return distance > 1, kind.envelope.total_distance(traits), distance


class SolveGuard(Watcher):
    """Holds a SCIP solve to its admission, and sees to it that a solve which may time out has a good solution.

    A policy for quick proofs turns heuristics off. If the time limit is tight for the instance's size, the cheap ones
    stay on from the start. At a quarter of the limit all come back, and at half of it a solve with no solution is
    handed over.
    """

    events = PROGRESS_EVENTS

    def __init__(self, admission: Admission, solve: SolveContext, hand_over: Callable[[str], None]) -> None:
        self._admission, self._solve, self._hand_over = admission, solve, hand_over
        self._handed_over = False

    def start(self) -> None:
        admission = self._admission
        self._last_gap: float | None = None
        self._next_look = min(admission.patience / 2, admission.deadline)
        self._insured = admission.tuned_on_time_outs
        if not self._insured and admission.patience > _HEURISTICS_RETURN * self.model.getParam("limits/time"):
            self._restore_heuristics([f"heuristics/{name}/freq" for name in _CHEAP_HEURISTICS.split()])

    def eventexec(self, event: Event) -> None:
        model = self.model
        if self._handed_over or model.getStage() != SCIP_STAGE.SOLVING:
            return
        seconds, used = (
            self._solve.clock.solving_seconds(),
            model.getSolvingTime() / (model.getParam("limits/time") or 1),
        )
        if not self._insured and used >= _HEURISTICS_RETURN:
            self._insured = True
            self._restore_heuristics(list(self._solve.overrides.values))
        if used >= _STOCK_RETURNS and not model.getNSols() and not self._admission.tuned_on_time_outs:
            self._give_up(NO_SOLUTION)
        elif seconds >= self._next_look:
            gap, deadline = abs(model.getPrimalbound() - model.getDualbound()), self._admission.deadline
            if seconds >= deadline or (self._last_gap is not None and gap >= _NARROWING * self._last_gap):
                self._give_up(OVERDUE)
            self._last_gap, self._next_look = gap, min(2 * seconds, deadline)

    def _restore_heuristics(self, names: list[str]) -> None:
        overrides = self._solve.overrides
        overrides.undo([name for name in names if name.startswith("heuristics/") and overrides.values.get(name) == -1])

    def _give_up(self, cause: str) -> None:
        self._handed_over = True
        self._hand_over(cause)
        self._solve.overrides.restart()
