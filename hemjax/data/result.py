"""The outcome of one solve."""

import math
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Literal

from hemjax.data.progress import Mark, delayed, proven_gap

if TYPE_CHECKING:
    import numpy as np

    from hemjax.data.solution import Basis

Status = Literal["optimal", "infeasible", "unbounded", "time_limit", "stopped", "lost"]
"""Only training and evaluation see the last two: a run ended early on purpose, and one that crashed or hung."""
_COSTS = ("seconds", "policy_seconds", "setup_seconds", "wall_seconds", "nodes", "iterations")


@dataclass(frozen=True)
class Result:
    file: str
    status: Status
    objective: float | None = None  # of the best solution, in the file's sense
    seconds: float = 0.0  # CPU time with the policy's, or wall time on several threads; no reading or `setup_seconds`
    policy_seconds: float = 0.0  # the part of `seconds` spent on features and decisions
    nodes: int = 0
    iterations: int = 0
    bound: float | None = None  # proven, in the file's sense
    maximize: bool = False
    integral: float | None = None  # primal-dual integral in percent-seconds, where the solver reports it
    root_bound: float | None = None  # the bound at the end of the root node, where the solver reports it
    bound_gain: float = 0.0  # what the root's cuts added to the bound, where a run stops there
    setup_seconds: float = 0.0  # one-off import and compilation
    fallback: str | None = None  # why the safety net handed the solve to the stock solver
    fault: str | None = None  # why the answer cannot be trusted
    solver: str | None = None  # that gave the answer
    wall_seconds: float = 0.0  # from reading the model to the checked answer
    progress: tuple[Mark, ...] | None = field(default=None, repr=False)  # of a MILP, where the solver reports it
    values: dict[str, float] | None = field(default=None, repr=False)  # the solution, by variable name
    duals: np.ndarray | None = field(default=None, repr=False)  # [rows] of an LP, in the file's order
    basis: Basis | None = field(default=None, repr=False)  # of an LP, in the file's order

    @property
    def solved(self) -> bool:
        return self.status in ("optimal", "infeasible", "unbounded")

    @property
    def gap(self) -> float:
        """From 0 to 1, as `--gap` means it. It is 1 without a solution or a bound."""
        return 0.0 if self.solved and self.bound is None else proven_gap(self.objective, self.bound)

    def minimised(self, value: float) -> float:
        """A value in the file's sense as if minimising, or the other way round."""
        return -value if self.maximize else value

    def after(self, spent: Result, cause: str) -> Result:
        """The stock solver's result, charged for the attempt that it took over from."""
        costs = {name: getattr(self, name) + getattr(spent, name) for name in _COSTS}
        integral = None if self.integral is None else self.integral + (spent.integral or 0)
        return replace(self, **costs, integral=integral, progress=delayed(self.progress, spent.seconds), fallback=cause)

    @classmethod
    def from_json(cls, record: dict[str, Any], **more: Any) -> Result:
        return cls(**{name: value for name, value in record.items() if name != "gap"}, **more)

    def as_json(self) -> dict[str, Any]:
        """JSON has no infinity, so a number that is not finite becomes null."""
        shown = {item.name: getattr(self, item.name) for item in fields(self) if item.repr} | {"gap": self.gap}
        return {name: None if isinstance(one, float) and not math.isfinite(one) else one for name, one in shown.items()}
