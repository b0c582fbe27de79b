"""One SCIP solve."""

import time
from collections.abc import Callable
from dataclasses import replace

from pyscipopt import SCIP_STAGE, Model

from hemjax.data.result import Result, Status
from hemjax.solvers.files.linear_part import columns_of
from hemjax.solvers.scip.events import ProgressLog
from hemjax.solvers.scip.request import apply_request
from hemjax.solvers.solver import Request

_STATUSES: dict[str, Status] = {
    "optimal": "optimal",
    "gaplimit": "optimal",
    "infeasible": "infeasible",
    "unbounded": "unbounded",
    "timelimit": "time_limit",
    "totalnodelimit": "stopped",
    "userinterrupt": "stopped",
}


def solve_scip(
    model: Model, file: str, request: Request, *, keep_values: bool = False, clock: Callable[[], float] | None = None
) -> Result:
    """The caller sets the request's parameters, and checks the solution. `clock` times the progress in SCIP's place."""
    (log := ProgressLog(clock or model.getSolvingTime)).include(model)
    started = time.process_time()
    apply_request(model, request)
    try:
        (model.solveConcurrent if request.threads > 1 else model.optimizeNogil)()
    except Exception as error:  # PySCIPOpt raises a bare Exception when, say, the LP solver gives up.
        return Result(file, "lost", seconds=time.process_time() - started, fault=f"the solver failed: {error}")
    maximize = model.getObjectiveSense() == "maximize"
    if model.getStatus() == "inforunbd":
        status = _infeasible_or_unbounded(model)
        seconds = time.process_time() - started
        return Result(file, status, seconds=seconds, maximize=maximize, integral=100 * seconds, progress=())
    seconds = time.process_time() - started

    status = _STATUSES[model.getStatus()]
    has_bound = status not in ("infeasible", "unbounded") and abs(model.getDualbound()) < model.infinity()
    bound = model.getDualbound() if has_bound else None
    root_bound = model.getDualboundRoot() if has_bound and model.getNTotalNodes() > 1 else bound
    result = Result(
        file,
        status,
        seconds=seconds,
        nodes=model.getNTotalNodes(),
        iterations=model.getNLPIterations() if model.getStage() >= SCIP_STAGE.PRESOLVING else 0,
        bound=bound,
        root_bound=root_bound if root_bound is None or abs(root_bound) < model.infinity() else bound,
        maximize=maximize,
        integral=model.getPrimalDualIntegral(),
        progress=tuple(log.marks),
    )
    if status == "unbounded" or not model.getNSols():
        return result
    best = model.getBestSol()
    return replace(
        result,
        objective=model.getSolObjVal(best),
        values={column.name: best[column] for column in columns_of(model)} if keep_values else None,
    )


def _infeasible_or_unbounded(model: Model) -> Status:
    """Presolve can prove that it is one of the two. With no objective, a model cannot be unbounded."""
    model.setParam("limits/time", max(model.getParam("limits/time") - model.getSolvingTime(), 0))
    model.freeTransform()
    model.setObjective(0.0)
    model.optimizeNogil()
    status = _STATUSES[model.getStatus()]
    return "unbounded" if status == "optimal" else status
