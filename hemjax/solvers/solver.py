"""One solve of a problem given as arrays. Each back end is a module with a function `solve(problem, request)`."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TYPE_CHECKING, Literal

from hemjax.data.solution import Basis, Solution
from hemjax.solvers.scip.parameters import Settings
from hemjax.solvers.scip.solve import scip_version

if TYPE_CHECKING:
    from hemjax.data.problem import Problem

Backend = Literal["scip", "soplex", "highs", "clp", "gurobi"]
NAMES: dict[Backend, str] = {"scip": "SCIP", "soplex": "SoPlex", "highs": "HiGHS", "clp": "CLP", "gurobi": "Gurobi"}


class NoVerdict(Exception):
    """The solver gave up."""


class InfeasibleOrUnbounded(NoVerdict):
    """The solver did not say which."""


@dataclass(frozen=True)
class Request:
    settings: Settings = field(default_factory=dict)
    seed: int = 0
    time_limit: float | None = None
    start: Basis | None = None
    basis: bool = False  # return the optimal basis, which takes a while to copy out


def solve_problem(backend: Backend, problem: "Problem", request: Request) -> Solution:
    solve = import_module("hemjax.solvers." + backend + ".solver" * (backend == "scip")).solve
    try:
        return solve(problem, request)
    except InfeasibleOrUnbounded as undecided:  # With no objective, a model cannot be unbounded.
        found = solve(replace(problem, cost=0 * problem.cost), replace(request, start=None))
        seconds = found.seconds + undecided.args[0]
        return Solution("unbounded" if found.status == "optimal" else found.status, seconds, found.iterations)


def solver_version(backend: Backend) -> str:
    """SoPlex goes by its SCIP's version, and the others by their Python package's."""
    if backend in ("scip", "soplex"):
        return scip_version()
    from importlib import metadata

    with suppress(metadata.PackageNotFoundError):
        return metadata.version({"highs": "highspy", "clp": "cylp", "gurobi": "gurobipy"}[backend])
    return "unknown"
