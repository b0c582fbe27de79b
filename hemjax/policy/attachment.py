"""Putting a policy to work inside a PySCIPOpt model."""

import atexit
import ctypes
import logging
import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from pyscipopt import SCIP_STAGE, Model

from hemjax.data.errors import require
from hemjax.policy.clock import Clock
from hemjax.policy.file import PolicySource, load
from hemjax.policy.networks import ForkedError
from hemjax.policy.part import Handle, ScipPart, SolveContext
from hemjax.policy.policy import Policy
from hemjax.policy.safety_net import TREE_GROWTH, SolveGuard, admit
from hemjax.solvers.scip.events import AtStart
from hemjax.solvers.scip.overrides import Overrides
from hemjax.solvers.scip.traits import model_traits, traits_with_objective_row
from hemjax.solvers.solver import NAMES

_USERS_MODELS: WeakValueDictionary[int, Model] = WeakValueDictionary()

log = logging.getLogger(__name__)


def attach(model: Model, policy: PolicySource, *, safety_net: bool = True) -> Attachment:
    """Put the policy to work in a built model. Your own parameters and plug-ins always win."""
    require(isinstance(model, Model), f"attach takes a pyscipopt.Model, not a {type(model).__name__}")
    ready = model.getStage() == SCIP_STAGE.PROBLEM and model.getNVars() > 0
    require(ready, "attach a policy after building or reading the model, and before solving it")
    policy = (given := load(policy)).on_scip()
    if policy.is_stock and given.for_scip is not None:
        _warn(f"the policy is for {NAMES[given.backend or 'scip']}, and has found nothing that beats stock SCIP")
    fits = policy.backend in (None, "scip") and not policy.needs_arrays
    require(fits, "this policy reformulates a model or is for an LP solver; use hemjax.solve or hemjax.reorder")
    _USERS_MODELS[id(model)] = model
    return Attachment(model, policy, safety_net=safety_net, is_guest=True, note=_warn, one_off=True)


class Attachment:
    """A policy at work. After the solve it tells what the policy cost, and whether stock SCIP took over.

    A guest is in a user's model. `probes` only watch, and `context` holds further fields of `SolveContext`.
    """

    def __init__(
        self,
        model: Model,
        policy: Policy,
        *,
        safety_net: bool,
        is_guest: bool,
        note: Callable[[str], None],
        probes: Iterable[ScipPart] = (),
        **context: Any,
    ) -> None:
        self.fallback: str | None = None
        self.error: Exception | None = None  # that a part raised, which interrupted the solve
        self.handles: dict[str, Handle] = {}
        self.clock = Clock(model, extends_limit=not is_guest)
        self._model, self._is_guest, self._active = model, is_guest, dict(policy.parts)
        overrides = Overrides(model, note)
        self._solve = solve = SolveContext(self.clock, note, overrides=overrides, fail=self._fail, **context)
        with self.clock.deciding():
            if not policy.is_stock:
                self._attach_policy(policy, safety_net)
            self.handles |= {probe.name: probe.attach(model, solve) or Handle() for probe in probes}

    @property
    def policy_seconds(self) -> float:
        """CPU time spent on features and decisions, without one-off import and compilation."""
        return self.clock.policy_seconds

    @property
    def setup_seconds(self) -> float:
        return self.clock.setup_seconds

    @property
    def selector(self) -> Any:
        """The cut selector, if there is one."""
        return self.handles.get("cuts")

    def reports(self) -> dict[str, Any]:
        return {name: handle.report() for name, handle in self.handles.items()} | self._solve.samples

    def _attach_policy(self, policy: Policy, safety_net: bool) -> None:
        model, solve = self._model, self._solve
        admission = admit(policy.kinds, lambda: model_traits(model), TREE_GROWTH, safety_net=safety_net)
        if admission.unlike and (traits := traits_with_objective_row(model)):
            admission = admit(policy.kinds, lambda: traits, TREE_GROWTH, safety_net=safety_net)
        solve.kind, self._active = admission.kind, policy.parts_for(admission.kind)
        solve.deadline = admission.deadline
        solve.helpers = tuple(part for part in self._active.values() if part.helps_submips)
        if admission.unlike:
            return self._hand_over(admission.unlike)
        if self._is_guest:
            solve.overrides.yield_to_user()
            # They may go on choosing until the solve starts.
            AtStart(partial(self._yield_to_user, policy)).include(model)
        for name, part in self._active.items():
            try:
                self.handles[name] = part.attach(model, solve) or Handle()
                solve.replaced.add(part.replaces)
            except ForkedError as error:
                solve.note(f"the part {name} stands down: {error}")
        if admission.patience < math.inf:
            SolveGuard(admission, solve, self._hand_over).include(model)

    def _yield_to_user(self, policy: Policy) -> None:
        if warning := policy.warning_at(self._model.getParam("limits/gap")):
            self._solve.note(warning)
        self._solve.overrides.yield_to_user()
        user = self._solve.overrides.user
        if user.counts_solutions:
            return self._hand_over("the solve counts solutions")
        for name in [name for name, part in self._active.items() if part.replaces in user.areas]:
            self._solve.note(f"the part {name} stands down for your own choice of {self._active[name].replaces}")
            self._stand_down(name)

    def _hand_over(self, cause: str) -> None:
        if self._is_guest and self.fallback is None:
            self._solve.note(f"stock SCIP takes over, as {cause}")
        self.fallback = self.fallback or cause
        for name in list(self._active):
            self._stand_down(name)
        self._solve.overrides.close()

    def _stand_down(self, name: str) -> None:
        self._solve.replaced.discard(self._active.pop(name).replaces)
        self.handles.get(name, Handle()).stand_down()

    def _fail(self, error: Exception) -> None:
        for name in list(self._active):
            self._stand_down(name)
        if isinstance(error, ForkedError):
            return self._hand_over(str(error))
        if self._is_guest:  # Elsewhere it is raised once SCIP has returned.
            log.error("A part of the policy failed, so the solve is interrupted", exc_info=error)
        self.error = self.error or error
        self._model.interruptSolve()


def _warn(note: str) -> None:
    log.warning("hemjax: %s.", note)


@atexit.register
def _leave_models_to_the_system() -> None:
    """With JAX loaded, Python frees a model only after its plug-ins are gone, and SCIP then crashes calling them."""
    for model in _USERS_MODELS.values():
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(model))
