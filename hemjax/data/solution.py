"""What a solver returns for a problem given as arrays, and the proof that it is right."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hemjax.data.progress import Mark, delayed, merged

if TYPE_CHECKING:
    from hemjax.data.problem import Problem
    from hemjax.data.result import Status

LOWER, BASIC, UPPER, FREE = range(4)
BASIS_STATES = ("lower", "basic", "upper", "free")
VIOLATED = "its solution violates the model"
TOLERANCE = 1e-6  # Relative; SCIP's own feasibility tolerance.


class Basis(NamedTuple):
    """Indices into `BASIS_STATES`. A row's state is that of its activity."""

    columns: np.ndarray  # [columns] int8
    rows: np.ndarray  # [rows] int8


@dataclass(frozen=True)
class Solution:
    status: Status
    seconds: float  # CPU time inside the solver
    iterations: int = 0
    nodes: int = 0
    bound: float | None = None  # of a MILP
    values: np.ndarray | None = None  # [columns]
    duals: np.ndarray | None = None  # [rows] the objective's change per unit of a row's side; of an optimal LP
    basis: Basis | None = None
    integral: float | None = None  # in percent-seconds, from a solver that adds it up itself
    progress: tuple[Mark, ...] | None = None  # of a MILP


def continued(problem: Problem, earlier: Solution, later: Solution) -> Solution:
    """Two turns on one MILP as one solve. If the second has timed out too, the first may have got further."""
    progress = merged([earlier.progress or (), delayed(later.progress, earlier.seconds) or ()], problem.maximize)
    costs = {name: getattr(earlier, name) + getattr(later, name) for name in ("seconds", "iterations", "nodes")}
    whole = replace(later, **costs, progress=progress, integral=None)
    if later.status != "time_limit":
        return whole
    found = [one.values for one in (later, earlier) if one.values is not None]
    bounds = [one.bound for one in (later, earlier) if one.bound is not None]
    values = min(found, key=lambda values: problem.minimised_cost @ values, default=None)
    return replace(whole, values=values, bound=(min if problem.maximize else max)(bounds, default=None))


def find_fault(problem: Problem, solution: Solution) -> str | None:
    """Why the solution is wrong, or None. An LP's duals have to prove that it is optimal."""
    values = solution.values
    if values is None:
        return None
    activities, weights = problem.matrix @ values, abs(problem.matrix)
    if not is_feasible(problem, values, activities, weights @ np.abs(values)):
        return VIOLATED
    if solution.duals is None:
        return None
    cost, (reduced_costs, duals) = problem.cost, np.split(problem.node_prices(solution.duals), [len(values)])
    sizes = np.abs(cost) + np.abs(duals) @ weights
    gap = _slack_value(reduced_costs, values, problem.lower, problem.upper, sizes)
    gap += _slack_value(duals, activities, problem.row_lower, problem.row_upper, np.zeros(1))
    return None if gap <= TOLERANCE * max(1, np.abs(cost) @ np.abs(values)) else "its duals do not prove it optimal"


def is_feasible(
    limits: Any, values: np.ndarray, activities: np.ndarray, sizes: np.ndarray, tolerance: float = TOLERANCE
) -> bool:
    """`limits` has a `Problem`'s bounds, sides and `is_integer`. `sizes` sums the absolute terms of each row."""

    def within(at: np.ndarray, lower: np.ndarray, upper: np.ndarray, scale: np.ndarray) -> bool:
        return bool(np.all(np.maximum(lower - at, at - upper) <= tolerance * np.maximum(scale, 1)))

    whole = values[limits.is_integer]
    return (
        within(values, limits.lower, limits.upper, np.abs(values))
        and within(activities, limits.row_lower, limits.row_upper, sizes)
        and bool(np.all(np.abs(whole - whole.round()) <= tolerance))
    )


def _slack_value(prices: np.ndarray, at: np.ndarray, lower: np.ndarray, upper: np.ndarray, sizes: np.ndarray) -> float:
    """What moving each priced quantity to its better bound would save: these terms add up to the duality gap."""
    priced = np.abs(prices) > TOLERANCE * np.maximum(sizes, 1)
    return float(prices[priced] @ (at - np.where(prices > 0, lower, upper))[priced])
