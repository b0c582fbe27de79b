"""The part `prediction`: a network guesses a good solution, and the search looks near it."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from pyscipopt import Model

from hemjax.parts.prediction.architecture import PredictionArchitecture
from hemjax.policy.networks import weights_on_host
from hemjax.policy.part import GuidePart, Handle, Part, SolveContext
from hemjax.policy.search.heuristic import Effort, Search
from hemjax.solvers.solver import Backend, solver_of

if TYPE_CHECKING:
    from hemjax.policy.search.guess import View

# Where a user waits for JAX to load, the LP guides the search at first, and to the end if little time is left.
_SECONDS_BEFORE_LOADING, _LEAST_SECONDS_LEFT = 1.0, 6.0


@dataclass(frozen=True, eq=False)
class Prediction(GuidePart):
    """With no weights, the LP alone guides the search."""

    name, turn = "prediction", 27

    params: dict[str, Any] = field(default_factory=dict, repr=False)
    architecture: PredictionArchitecture = field(default_factory=PredictionArchitecture)
    effort: Effort = field(default_factory=Effort)

    @property
    def uses_jax(self) -> bool:
        return bool(self.params)

    def describe(self) -> str:
        return f"a search near {'a predicted solution' if self.params else 'the solution of the LP'}"

    def check_stored(self, backend: Backend) -> None:
        solver_of("scip").check_stored(self.effort.settings)

    def attach(self, model: Model, solve: SolveContext) -> Handle:
        return Search.join(model, solve, partial(self._guess, model, solve) if self.params else None, self.effort)

    def controls(self, training: dict[str, Any]) -> dict[str, Part]:
        return {"LP-guided search": replace(self, params={})} if self.params else {}

    def _guess(self, model: Model, solve: SolveContext, view: View) -> np.ndarray | None:
        seconds, limit = model.getSolvingTime(), model.getParam("limits/time")
        if not (_SECONDS_BEFORE_LOADING <= seconds <= limit - _LEAST_SECONDS_LEFT or solve.may_load_jax(model)):
            return None
        weights = weights_on_host(self, solve.clock)
        with solve.clock.compiling():
            from hemjax.parts.prediction.network import predict

        return predict(self.architecture, weights, view, solve.clock)


PART = Prediction
