"""What a request asks of a SCIP model besides parameters: limits, a first solution, a log, and its part in a race."""

import math
from typing import Any

import numpy as np
from pyscipopt import SCIP_EVENTTYPE, SCIP_HEURTIMING, SCIP_RESULT, Heur, Model
from pyscipopt.scip import Event

from hemjax.solvers.files.linear_part import columns_of
from hemjax.solvers.scip.events import OnSolution, Watcher, plugin_name
from hemjax.solvers.solver import Exchange, Request

_OFTEN = SCIP_HEURTIMING.BEFOREPRESOL | SCIP_HEURTIMING.BEFORENODE | SCIP_HEURTIMING.DURINGLPLOOP
_FIRST = 10**7  # as a heuristic's priority


def apply_request(model: Model, request: Request) -> None:
    model.setParam("randomization/randomseedshift", request.seed)
    if request.time_limit is not None:
        model.setParam("limits/time", min(request.time_limit, model.infinity()))
    if request.gap:
        model.setParam("limits/gap", request.gap)
        _GapLimit(request.gap).include(model)
    if request.threads > 1:
        model.setParams({"parallel/maxnthreads": request.threads, "parallel/mode": 0})
    if request.log is True:
        model.hideOutput(False)
    elif request.log:
        model.setLogfile(str(request.log))
    if request.first_solution is not None:
        _add_solution(model, request.first_solution)
    if request.exchange is not None:
        _Trader(request.exchange).join(model)


def _add_solution(model: Model, values: np.ndarray) -> None:
    is_partial = np.isnan(values).any()
    solution = model.createPartialSol() if is_partial else model.createSol()
    for column, value in zip(columns_of(model), values.tolist(), strict=False):  # SCIP may have added slack columns.
        if not math.isnan(value):
            model.setSolVal(solution, column, value)
    model.addSol(solution)
    if is_partial:
        model.setParams({"heuristics/completesol/freq": 0, "heuristics/completesol/maxunknownrate": 1.0})


class _GapLimit(Watcher):
    """SCIP divides by the smaller of the objective and the bound. Where that is the bound, its limit is widened."""

    events = (SCIP_EVENTTYPE.BESTSOLFOUND,)

    def __init__(self, gap: float) -> None:
        self._gap = gap

    def start(self) -> None:
        if self.model.getNSols():
            self.eventexec(None)

    def eventexec(self, event: Event | None) -> None:
        model, gap = self.model, self._gap
        bound_is_smaller = (model.getSolObjVal(model.getBestSol()) > 0) == (model.getObjectiveSense() == "minimize")
        model.setParam("limits/gap", gap / (1 - gap) if bound_is_smaller else gap)


class _Trader(Heur):
    """Publishes this solve's solutions, offers it the others', and ends it when another has won."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange

    def join(self, model: Model) -> None:
        from hemjax.solvers.scip.bulk import Columns  # It loads SciPy.

        self._columns = Columns.of(model)
        model.includeHeur(self, plugin_name(self), "from other solves", "x", priority=_FIRST, timingmask=_OFTEN)
        OnSolution(lambda: self._exchange.publish(self._columns.solutions(1)[0])).include(model)

    def heurexec(self, heurtiming: int, nodeinfeasible: bool) -> dict[str, Any]:
        known = self.model.getNBestSolsFound()
        if self._exchange.is_over:
            self.model.interruptSolve()
        elif (values := self._exchange.fetch()) is not None:
            self._columns.offer(values, self)
        return {"result": SCIP_RESULT.FOUNDSOL if self.model.getNBestSolsFound() > known else SCIP_RESULT.DIDNOTRUN}
