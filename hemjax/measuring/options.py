"""The options of the jobs that run many solves. The command line and the Python functions both take these."""

import math
from dataclasses import dataclass
from pathlib import Path

from hemjax.data.errors import require, require_choices
from hemjax.policy.job import require_gap_and_threads
from hemjax.solvers.solver import SolverOption

MAX_WORKERS = 1024
DEFAULT_TIME_LIMIT = 60.0  # outside training


@dataclass(frozen=True, kw_only=True)
class CommonOptions:
    time_limit: float | None = None
    """Seconds per solve. Default: a thirtieth of the run in training; 60, or training's if longer, in evaluation."""
    solver: SolverOption | None = None
    """Default: the policy's, else SCIP for MILPs and HiGHS for LPs. For MILPs, auto takes the better of the two."""
    gap: float | None = None
    """Stop a MILP once the bound is within this share of the objective. Default: 0, or in evaluation the policy's."""
    relax: bool = False
    """Drop integrality."""
    workers: int | None = None
    """Solver processes. Default: the cores available, or the cluster's threads."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then run the solves."""

    def __post_init__(self) -> None:
        require_choices(self)
        require_positive(self, "time_limit")
        require_gap_and_threads(self.gap, getattr(self, "threads", 1))
        require(self.workers is None or 1 <= self.workers <= MAX_WORKERS, f"workers must be from 1 to {MAX_WORKERS}")


@dataclass(frozen=True, kw_only=True)
class CodeOption:
    code: tuple[Path, ...] = ()
    """Python files of your own, which are run. Options and policies may then name what they define."""


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(CodeOption, CommonOptions):
    seeds: int = 1
    """Solver seeds per instance."""
    threads: int = 1
    """Cores for each solve, which is then measured in wall time."""
    rivals: tuple[SolverOption, ...] | None = None
    """Stock solvers to run beside the policy's own. Default: SCIP and HiGHS."""
    safety_net: bool = True
    """Let a solve go back to stock behaviour."""
    controls: bool = True
    """Also run stock with another seed, the policy without each part, and random choices in its place."""
    baselines: bool = False
    """Also run the cut-selection paper's baselines, under the policy's settings."""
    measures: tuple[str, ...] = ()
    """Also report the mean of these: nodes, iterations, root_bound, bound, objective, gap, or your own function."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "seeds")


@dataclass(frozen=True, kw_only=True)
class VariabilityOptions(CommonOptions):
    draws: int = 10
    """Solves of each kind."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(2 <= self.draws <= 10_000, "draws must be from 2 to 10,000")


def require_positive(options: object, *names: str) -> None:
    for name in names:
        value = getattr(options, name)
        require(value is None or 0 < value < math.inf, f"{name} must be above 0, not {value}")
