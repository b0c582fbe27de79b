"""PuLP. Its public objects wrap each non-zero in turn, so rows are read from the Rust model under them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pulp
from pulp import _rustcore as core
from pulp.apis.core import clocks
from scipy import sparse

from hemjax.data.errors import require
from hemjax.data.problem import Problem
from hemjax.interface.adapters.terms import Answer, Terms

_ALIASES = {"gapRel": "gap", "timeLimit": "time_limit", "msg": "log", "logPath": "log"}
_STATUSES = {"optimal": "Optimal", "infeasible": "Infeasible", "unbounded": "Unbounded", "time_limit": "TimeLimit"}


def problem_of(model: pulp.LpProblem) -> Problem:
    """Each variable's column is its id."""
    require(not model.has_sos(), "the model has SOS constraints; write it to a file, for SCIP")
    columns, rows = model._model.list_variables(), model._model.list_constraints()
    entries = [row.items() for row in rows]
    flat = [entry for own in entries for entry in own]
    compressed = [size for _, size in flat], [column.id() for column, _ in flat], np.cumsum([0, *map(len, entries)])
    sides, senses = np.array([row.rhs for row in rows], float), [row.sense for row in rows]
    objective = model._model.get_objective()
    return Problem(
        cost=np.array(model._model.objective_coefficients(list(range(len(columns))))),
        matrix=sparse.csr_array(compressed, (len(rows), len(columns)), float),
        row_lower=np.where([sense == core.Sense.LessEqual for sense in senses], -np.inf, sides),
        row_upper=np.where([sense == core.Sense.GreaterEqual for sense in senses], np.inf, sides),
        lower=np.array([column.lb for column in columns]),
        upper=np.array([column.ub for column in columns]),
        is_integer=np.array([column.category != core.Category.Continuous for column in columns]),
        maximize=model.sense == pulp.LpMaximize,
        offset=0.0 if objective is None else objective.constant,
        column_names=[column.name for column in columns],
    )


class PulpSolver(pulp.LpSolver):
    """`result` is hemjax's own record of the last solve."""

    name = "hemjax"

    def __init__(self, terms: Terms, mip: bool = True, warmStart: bool = False, **options: Any) -> None:
        by_priority = dict(sorted(options.items(), key=lambda option: option[0] == "logPath"))
        self._terms, self._is_warm, self.result = terms.with_options(by_priority, _ALIASES), warmStart, None
        own = self._terms.options
        super().__init__(mip=mip, msg=own.get("log") is True, timeLimit=own.get("time_limit"))

    def available(self) -> bool:
        return True

    def actualSolve(self, lp: pulp.LpProblem, **options: Any) -> Any:
        started, problem = clocks(), problem_of(lp)
        values = [column.value for column in lp._model.list_variables()] if self._is_warm else []
        terms = self._terms.with_options({"time_limit": self.timeLimit, **options}, _ALIASES)
        if len(set(problem.names()[0])) < len(problem.cost):
            problem = replace(problem, column_names=None)
        start = {column: value for column, value in enumerate(values) if value is not None}
        answer = terms.solve(problem if self.mip else problem.relaxed(), start)
        self.result = result = answer.result  # type: ignore[assignment]
        _assign(lp._model, problem, answer)
        status = pulp.LpSolveStatus[_STATUSES[result.status]]
        return self.buildStats(lp, status, answer.values is not None, start=started, best_bound=result.bound)


def _assign(model: Any, problem: Problem, answer: Answer) -> None:
    if answer.values is None:
        for column in model.list_variables():  # An earlier solution must not pass for this one.
            column.set_value(None)
        return
    sides = np.where(np.isfinite(problem.row_upper), problem.row_upper, problem.row_lower)
    assignments = {
        model.set_variable_values: answer.values,
        model.set_constraint_slacks: sides - problem.matrix @ answer.values,
        model.set_constraint_pis: answer.result.duals,
        model.set_variable_djs: answer.reduced_costs,
    }
    for assign, numbers in assignments.items():
        if numbers is not None:
            assign(list(enumerate(numbers.tolist())))
