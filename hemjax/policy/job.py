"""What a worker is asked, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from hemjax.data.errors import require
from hemjax.data.result import Result
from hemjax.parts.cuts.rounds import CutRound
from hemjax.parts.memory.part import Lesson
from hemjax.policy.policy import STOCK, Policy
from hemjax.solvers.scip.profile import Profile
from hemjax.solvers.solver import NAMES, Backend

if TYPE_CHECKING:
    from hemjax.parts.cuts.inference import Decision

Solver = Literal["scip", "highs", "clp", "gurobi"]


@dataclass(frozen=True)
class Job:
    path: Path
    policy: Policy = STOCK
    seed: int = 0  # the solver's
    time_limit: float | None = None
    solver: Solver | None = None
    relax: bool = False
    safety_net: bool = True
    noise: tuple[int, int] | None = None  # seeds for sampling the network's two levels; None is greedy
    replay: "Decision | None" = None  # drawn by the learner, for the first round if its candidates are the same
    root_only: bool = False
    node_limit: int = -1
    observe: Callable[[CutRound], Any] | None = None  # keep what this makes of each round, and leave the choice to SCIP
    profile: bool = False
    lesson: bool = False
    interactive: bool = False  # keep the whole solution, and let Ctrl-C end the solve

    def left_to_stock(self, spent: Result) -> "Job":
        left = None if self.time_limit is None else max(self.time_limit - spent.seconds, 0)
        return replace(self, policy=Policy(solver=self.policy.backend), time_limit=left)


@dataclass(frozen=True)
class Rollout:
    result: Result
    decisions: "list[Decision]" = field(default_factory=list)  # a uniform sample, if there were many
    rounds: int = 0  # how many there were
    observed: list[Any] = field(default_factory=list)
    profile: Profile | None = None
    scip_seconds: float = 0.0  # CPU time inside the solver, SCIP's reading included
    lesson: Lesson | None = None


def choose_backend(solver: Solver | None, policy: Policy, is_lp: bool) -> Backend:
    """The solver named, else the policy's, else SCIP or for an LP HiGHS. For an LP, `scip` means its SoPlex."""
    own = policy.backend
    if solver is not None and own is not None:
        fits = solver == own or (solver, own) == ("scip", "soplex")
        require(fits, f"the policy is for {NAMES[own]}, not for {NAMES[solver]}")
    chosen = own or solver or ("highs" if is_lp else "scip")
    if own != "scip" and chosen in ("scip", "soplex"):
        return "soplex" if is_lp else "scip"
    return chosen
