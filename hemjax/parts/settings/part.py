"""The part `settings`: values for the solver's parameters."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from pyscipopt import Model

from hemjax.data.errors import require
from hemjax.parts.settings.watchers import Expiry, TailingOff
from hemjax.policy.part import ArrayPart, Plan, ScipPart, SolveContext
from hemjax.solvers.knobs import Parameters
from hemjax.solvers.scip.parameters import TAILING_OFF
from hemjax.solvers.solver import Backend, solver_of

if TYPE_CHECKING:
    from hemjax.data.problem import Problem

# Limits, gaps and tolerances: SCIP's by their area, and the other solvers' by their words. HiGHS's pool of cuts
# has limits too, which are harmless.
_CHANGES_ANSWERS = re.compile(
    r"(limits|numerics)/.*|(?!mip_pool_|mip_lp_age_)[^/]*(gap|tol|limit|cutoff|stop|objective_|mip_max_)[^/]*", re.I
)


@dataclass(frozen=True, eq=False)
class Settings(ScipPart, ArrayPart):
    name, turn = "settings", 0

    by_kind: tuple[Parameters, ...]  # for each of the policy's kinds of instance, or one for all
    expiry: Mapping[str, float] = field(default_factory=dict)  # seconds after which a parameter returns to its default

    @property
    def uses_jax(self) -> bool:
        return False

    def for_kind(self, kind: int) -> Parameters:
        return self.by_kind[min(kind, len(self.by_kind) - 1)]

    def describe(self) -> str:
        return " and ".join(str(len(parameters)) for parameters in self.by_kind) + " parameter(s) changed"

    def __str__(self) -> str:
        kinds = (", ".join(f"{name}={value}" for name, value in parameters.items()) for parameters in self.by_kind)
        return f"the settings {' or '.join(kinds)}"

    def check_stored(self, backend: Backend) -> None:
        require(self.by_kind, "the policy is damaged: it has settings for no kind of instance")
        for parameters in self.by_kind:
            solver_of(backend).check_stored(parameters)

    def attach(self, model: Model, solve: SolveContext) -> None:
        parameters = self._checked(solve.kind)
        expiring = {
            name: value for name, value in parameters.items() if name in self.expiry and not name.startswith("reading/")
        }
        solve.overrides.apply({name: value for name, value in parameters.items() if name not in expiring})
        if self.expiry:
            Expiry(expiring, self.expiry, solve.overrides).include(model)
        if TAILING_OFF in parameters:
            TailingOff(solve.overrides).include(model)

    def prepare(self, problem: Problem, plan: Plan, solve: SolveContext) -> Plan:
        return replace(plan, parameters=self._checked(solve.kind))

    def _checked(self, kind: int) -> Parameters:
        names = ", ".join(filter(_CHANGES_ANSWERS.fullmatch, self.for_kind(kind)))
        require(not names, f"a policy may not set {names}: a limit, a gap or a tolerance would change the answer")
        return self.for_kind(kind)


PART = Settings
