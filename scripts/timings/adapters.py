"""Each adapter beside its library's own interface to HiGHS, on a MILP that HiGHS solves at once."""

import time
from collections.abc import Callable
from typing import Any

import cvxpy
import numpy as np
import pulp
import pyomo.environ as pyo
import tyro

import hemjax
from hemjax.data.generators import setcover
from hemjax.interface.sheets import Sheet
from hemjax.interface.tables import show

Solves = tuple[Callable[[], Any], Callable[[], Any]]  # by the library's own interface, and by hemjax


def in_pulp(costs: list[float], rows: list[list[int]]) -> Solves:
    model = pulp.LpProblem()
    take = [model.add_variable(f"take_{column}", cat="Binary") for column in range(len(costs))]
    model += pulp.lpDot(costs, take)
    for row in rows:
        model += pulp.lpSum(take[column] for column in row) >= 1
    return lambda: model.solve(pulp.HiGHS(msg=False)), lambda: model.solve(hemjax.pulp(solver="highs"))


def in_pyomo(costs: list[float], rows: list[list[int]]) -> Solves:
    model = pyo.ConcreteModel()
    model.take = take = pyo.Var(range(len(costs)), domain=pyo.Binary)
    model.cost = pyo.Objective(expr=sum(cost * take[column] for column, cost in enumerate(costs)))
    model.cover = pyo.Constraint(range(len(rows)), rule=lambda _, row: sum(take[one] for one in rows[row]) >= 1)
    return lambda: pyo.SolverFactory("highs").solve(model), lambda: hemjax.pyomo(solver="highs").solve(model)


def in_cvxpy(problem: hemjax.Problem) -> Solves:
    def solve(solver: Any) -> float:  # A new model each time, as CVXPY would reuse its compilation.
        take = cvxpy.Variable(len(problem.cost), boolean=True)
        return cvxpy.Problem(cvxpy.Minimize(-problem.cost @ take), [problem.matrix @ take >= 1]).solve(solver=solver)

    return lambda: solve(cvxpy.HIGHS), lambda: solve(hemjax.cvxpy(solver="highs"))


def milliseconds(solve: Callable[[], Any]) -> float:
    started = time.process_time()
    solve()
    return 1000 * (time.process_time() - started)


def main(rows: int = 1000, columns: int = 2000, repeats: int = 9) -> None:
    """The matrix is that of a set cover, at a density of 5%. Every column pays, so presolve takes them all."""
    problem = setcover(np.random.default_rng(0), rows=rows, columns=columns)
    lists = (
        (-problem.cost).tolist(),
        [row.tolist() for row in np.split(problem.matrix.indices, problem.matrix.indptr[1:-1])],
    )
    lines: list[list[Any]] = []
    for name, solves in {"PuLP": in_pulp(*lists), "Pyomo": in_pyomo(*lists), "CVXPY": in_cvxpy(problem)}.items():
        times = [[milliseconds(solve) for solve in solves] for _ in range(repeats)]
        lines.append([name, *np.median(times, axis=0).tolist()])
    show(f"Median ms for {problem.matrix.nnz:,} non-zeros", Sheet(["", "Its own interface", "hemjax"], lines))


if __name__ == "__main__":
    tyro.cli(main)
