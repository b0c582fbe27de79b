"""One solve as it is asked for, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hemjax.data.errors import require
from hemjax.data.result import Result
from hemjax.policy.part import ScipPart
from hemjax.policy.policy import STOCK, Policy
from hemjax.solvers.knobs import Profile
from hemjax.solvers.solver import NAMES, Backend, Exchange, Log, Request, SolverOption

if TYPE_CHECKING:
    from hemjax.data.problem import Problem

MAX_THREADS = 64


@dataclass(frozen=True)
class Job:
    path: Path
    policy: Policy = STOCK
    seed: int = 0  # the solver's
    time_limit: float | None = None
    solver: SolverOption | None = None
    relax: bool = False
    safety_net: bool = True
    noise: tuple[int, int] | None = None  # seeds for sampling the parts' choices; None is greedy
    siblings: tuple[tuple[int, int], ...] = ()  # the noises of several such solves, which share their root
    probes: tuple[ScipPart, ...] = ()  # parts that only watch the solve, and report on it
    root_only: bool = False  # stop once the root's cuts are in
    node_limit: int = -1
    profile: bool = False
    careful: bool = False  # under the solver's slow and safe parameters
    interactive: bool = False  # keep the whole solution, and let Ctrl-C end the solve
    problem: Problem | None = None  # in place of the file, whose `path` then only names it
    gap: float = 0.0
    start: Mapping[str, float] | None = None  # the user's first solution, by name
    first_solution: np.ndarray | None = None  # [columns] what has been made of that, as in a `Request`
    log: Log = False
    threads: int = 1
    own_threads: bool = False  # They go to the solver's own parallel mode, and not to a portfolio.
    exchange: Exchange | None = None  # for a member of a portfolio

    def request(self) -> Request:
        """Without what the policy decides."""
        shared = ("seed", "time_limit", "gap", "first_solution", "log", "threads", "exchange")
        return Request(**{name: getattr(self, name) for name in shared})

    def left_to_stock(self, spent: Result) -> Job:
        left = None if self.time_limit is None else max(self.time_limit - spent.seconds, 0)
        return replace(self, policy=Policy(solver=self.policy.backend), time_limit=left)


@dataclass(frozen=True)
class Rollout:
    result: Result
    reports: dict[str, Any] = field(default_factory=dict)  # by part, what its handle reported
    notes: list[str] = field(default_factory=list)  # for the user
    profile: Profile | None = None
    solver_seconds: float = 0.0  # CPU time inside the solver, its reading included
    siblings: list[Rollout] = field(default_factory=list)  # of a job that has them


def require_gap_and_threads(gap: float | None, threads: int) -> None:
    require(gap is None or 0 <= gap < 1, f"gap must be at least 0 and below 1, such as 0.01 for 1%, not {gap}")
    require(threads in range(1, MAX_THREADS + 1), f"threads must be from 1 to {MAX_THREADS}, not {threads}")


def choose_backend(solver: SolverOption | None, policy: Policy, is_lp: bool) -> Backend:
    """The solver named, else the policy's, else SCIP or for an LP HiGHS. For an LP, `scip` means its SoPlex."""
    own = policy.backend
    if solver is not None and own is not None:
        fits = solver == own or (solver, own) == ("scip", "soplex")
        require(fits, f"the policy is for {NAMES[own]}, not for {NAMES[solver]}")
    chosen = own or solver or ("highs" if is_lp else "scip")
    if own != "scip" and chosen in ("scip", "soplex"):
        return "soplex" if is_lp else "scip"
    return chosen
