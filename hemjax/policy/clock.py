"""What a policy costs in one solve, with one-off import and compilation set apart."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from pyscipopt import SCIP_STAGE, Model


class Clock:
    """All in CPU seconds. `model` is the SCIP model that is being solved, if there is one.

    `extends_limit` gives the solve back the time that compiling took. A user's own limit is never changed.
    """

    def __init__(self, model: Model | None = None, *, extends_limit: bool = False) -> None:
        self.policy_seconds = 0.0
        self.setup_seconds = 0.0
        self.setup_integral = 0.0  # what the primal-dual integral grew by while compiling
        self._model, self._extends_limit = model, extends_limit
        self._paused = 0.0

    def now(self) -> float:
        """The process's time, which stands still while compiling."""
        return time.process_time() - self.setup_seconds

    def solving_seconds(self) -> float:
        """SCIP's own clock, less the time spent compiling."""
        return self._model.getSolvingTime() - self._paused if self._model is not None else 0.0

    @contextmanager
    def deciding(self) -> Iterator[None]:
        """Around features and decisions."""
        started, before = self.now(), self.policy_seconds
        try:
            yield
        finally:
            self.policy_seconds = before + self.now() - started

    @contextmanager
    def compiling(self) -> Iterator[None]:
        """Around one-off work, which stays out of the time, the integral and the safety net's patience."""
        model, started = self._model, time.process_time()
        before = self.setup_seconds, self.setup_integral, self._paused  # An inner call must not count twice.
        if model is not None and model.getStage() not in (SCIP_STAGE.PRESOLVING, SCIP_STAGE.SOLVING):
            model = None
        seconds, integral = (0, 0) if model is None else (model.getSolvingTime(), model.getPrimalDualIntegral())
        yield
        self.setup_seconds = before[0] + time.process_time() - started
        if model is not None:
            self.setup_integral = before[1] + model.getPrimalDualIntegral() - integral
            uncounted = before[2] + model.getSolvingTime() - seconds - self._paused
            self._paused += uncounted
            if self._extends_limit:
                model.setParam("limits/time", min(model.getParam("limits/time") + uncounted, model.infinity()))
