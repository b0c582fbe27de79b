"""A MILP's first solution: from the user's start, or from the search that a policy's parts guide."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from pyscipopt import SCIP_HEURTIMING, SCIP_PARAMSETTING, SCIP_RESULT, Heur

from hemjax.data.errors import require
from hemjax.policy.attachment import Attachment
from hemjax.policy.part import GuidePart, SolveContext
from hemjax.policy.policy import Policy
from hemjax.solvers.files.model_file import ModelSource
from hemjax.solvers.knobs import OWN_PREFIX
from hemjax.solvers.scip.events import plugin_name
from hemjax.solvers.scip.request import apply_request
from hemjax.solvers.solver import Request

if TYPE_CHECKING:
    from hemjax.data.problem import Problem

_LAST = -(10**8)  # as a heuristic's priority


def first_solution(source: ModelSource, start: Mapping[str, float], note: Callable[[str], None]) -> np.ndarray | None:
    """[columns]. Solution files leave out zeros. If the start is infeasible with those, its integer values are kept."""
    if source.is_lp:
        note("the start is not used, as the model has no integer variables")
        return None
    model = source.linear_part
    unknown = start.keys() - set(model.column_names)
    require(len(unknown) < len(start) or not start, "the start names none of the model's variables")
    if unknown:
        note(f"the start has {len(unknown)} variable(s) that the model lacks, such as {min(unknown)}")
    values = np.array([start.get(name, np.nan) for name in model.column_names], float)
    if model.admits(filled := np.nan_to_num(values)):
        return filled
    is_usable = model.is_integer & (model.lower <= values.round()) & (values.round() <= model.upper)
    return np.where(is_usable, values.round(), np.nan) if is_usable.any() else None


def search_ahead(
    problem: Problem, guides: tuple[GuidePart, ...], request: Request, solve: SolveContext
) -> np.ndarray | None:
    """For another solver than SCIP. SCIP hosts the search, and stops ahead of its presolve or after its first LP."""
    from hemjax.solvers.scip.arrays import open_problem
    from hemjax.solvers.scip.bulk import Columns

    with solve.clock.deciding(), open_problem(problem) as model:
        model.setHeuristics(SCIP_PARAMSETTING.OFF)
        model.setParam("misc/catchctrlc", False)
        context = {"note": solve.note, "seed": solve.seed, "one_off": solve.one_off, "is_first": solve.is_first}
        knobs = {name: value for name, value in request.parameters.items() if name.startswith(OWN_PREFIX)}
        attached = Attachment(model, Policy.of(knobs, *guides), safety_net=False, is_guest=False, **context)  # type: ignore[arg-type]
        stop, timing = _Stop(), SCIP_HEURTIMING.BEFOREPRESOL
        if any(guide.needs_lp for guide in guides):
            model.setPresolve(SCIP_PARAMSETTING.OFF)
            model.setParam("misc/usesymmetry", 0)
            timing = SCIP_HEURTIMING.DURINGLPLOOP | SCIP_HEURTIMING.AFTERLPNODE | SCIP_HEURTIMING.AFTERPSEUDONODE
        model.includeHeur(stop, plugin_name(stop), "stops", "x", priority=_LAST, timingmask=timing)
        limits = {"time_limit": request.time_limit, "gap": request.gap}
        apply_request(model, Request(seed=request.seed, first_solution=request.first_solution, **limits))  # type: ignore[arg-type]
        model.optimizeNogil()
        solve.clock.setup_seconds += attached.setup_seconds
        if attached.error is not None:
            raise attached.error
        return next(iter(Columns.of(model).solutions(1)), request.first_solution)


class _Stop(Heur):
    def heurexec(self, heurtiming: int, nodeinfeasible: bool) -> dict[str, Any]:
        self.model.interruptSolve()
        return {"result": SCIP_RESULT.DIDNOTRUN}
