"""What every solver offers. Each is a module with a `SOLVER`, which is imported when it is first needed."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

import numpy as np

from hemjax.data.errors import require
from hemjax.data.solution import Basis, Solution
from hemjax.solvers.knobs import OWN_PREFIX, Parameters, Space, Value, without_own

if TYPE_CHECKING:
    from hemjax.data.problem import Problem

Backend = Literal["scip", "soplex", "highs", "clp", "gurobi"]
SolverOption = Literal["scip", "highs", "clp", "gurobi"]
"""What a user may ask for. For an LP, `scip` means its SoPlex."""
Measure = Literal["time", "integral", "iterations", "primal_integral", "time_to_gap"]
"""`integral` is the primal-dual one."""
MEASURE_NAMES: dict[Measure, str] = {
    "time": "time",
    "integral": "primal-dual integral",
    "iterations": "iterations",
    "primal_integral": "primal integral",
    "time_to_gap": "time to a 1% gap",
}
NAMES: dict[Backend, str] = {"scip": "SCIP", "soplex": "SoPlex", "highs": "HiGHS", "clp": "CLP", "gurobi": "Gurobi"}
FREE_SOLVERS: tuple[SolverOption, ...] = ("scip", "highs")  # They come with hemjax, and take MILPs.
Log = bool | Path
"""Whether the solver's log goes to standard output, or the file that it goes to."""


class NoVerdict(Exception):
    """The solver gave up."""


class InfeasibleOrUnbounded(NoVerdict):
    """The solver did not say which."""


class Exchange(Protocol):
    """A MILP solve's link to the others that race it on the same model. Solutions are [columns]."""

    @property
    def is_over(self) -> bool:
        """Whether another has won."""

    def publish(self, values: np.ndarray) -> None: ...

    def fetch(self) -> np.ndarray | None:
        """A solution that is better than any which this solve has published or fetched."""


@dataclass(frozen=True)
class Request:
    parameters: Parameters = field(default_factory=dict)
    seed: int = 0
    time_limit: float | None = None
    start: Basis | None = None
    basis: bool = False  # return the optimal basis, which takes a while to copy out
    gap: float = 0.0  # as `proven_gap` defines it
    first_solution: np.ndarray | None = None  # [columns] of a MILP, with NaN where the solver is to fill in
    log: Log = False
    threads: int = 1  # for the solver's own parallel mode
    exchange: Exchange | None = None


@dataclass(frozen=True)
class Solver:
    run: Callable[[Problem, Request], Solution]
    package: str  # the Python package that it comes in
    lp_space: Space
    careful: Parameters  # slow and safe, for a second try where the stock solver's answer fails its check
    warm: Parameters = field(default_factory=dict)  # for a few iterations from a given basis
    impatient: Parameters = field(default_factory=dict)  # to give up at once on an LP that has no optimum
    milp_space: Space = field(default_factory=Space)
    is_allowed: Callable[[str], bool] = lambda name: False  # in a policy file, besides the options of its knobs

    def solve(self, problem: Problem, request: Request) -> Solution:
        request = replace(request, parameters=without_own(request.parameters))
        try:
            return self.run(problem, request)
        except InfeasibleOrUnbounded as undecided:  # With no objective, a model cannot be unbounded.
            found = self.run(replace(problem, cost=0 * problem.cost), replace(request, start=None, exchange=None))
            seconds = found.seconds + undecided.args[0]
            return Solution("unbounded" if found.status == "optimal" else found.status, seconds, found.iterations)

    def may_store(self, name: str, value: Value) -> bool:
        """Whether a policy file may set this: effort and strategy, never a tolerance, a limit or a file's name."""
        if name.startswith(OWN_PREFIX) or self.is_allowed(name):
            return True
        return any(space.has(name, value) for space in (self.lp_space, self.milp_space))

    def is_for_lps(self, parameters: Parameters) -> bool:
        """Whether some are options for LPs alone."""
        return any(self.lp_space.has(*one) and not self.milp_space.has(*one) for one in parameters.items())

    def check_stored(self, parameters: Parameters) -> None:
        for name, value in parameters.items():
            require(self.may_store(name, value), f"a policy may not set {name} to {value}")

    def version(self) -> str:
        from importlib import metadata

        with suppress(metadata.PackageNotFoundError):
            return f"{self.package} {metadata.version(self.package)}"
        return "unknown"


def solver_of(backend: Backend) -> Solver:
    return import_module(f"hemjax.solvers.{'scip.solver' if backend == 'scip' else backend}").SOLVER
