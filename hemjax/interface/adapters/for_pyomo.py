"""Pyomo, through its compiler to matrices. `solve` and its results are those of Pyomo's classic solvers."""

from typing import Any, NamedTuple

import numpy as np
from pyomo.common.errors import InfeasibleConstraintException, InvalidConstraintError, InvalidExpressionError
from pyomo.core import Objective, Suffix, maximize
from pyomo.core.base.label import TextLabeler
from pyomo.core.expr.symbol_map import SymbolMap
from pyomo.core.staleflag import StaleFlagManager
from pyomo.opt import Solution, SolutionStatus, SolverResults, SolverStatus, TerminationCondition
from pyomo.repn.plugins.standard_form import BoundType, LinearStandardFormCompiler, StandardFormFormat
from scipy import sparse

from hemjax.data.errors import InputError, require
from hemjax.data.problem import Problem
from hemjax.data.result import Result
from hemjax.interface.adapters.terms import Answer, Terms

_ALIASES = {"timelimit": "time_limit", "tee": "log", "logfile": "log", "mipgap": "gap", "mip_rel_gap": "gap"}
_ENDINGS = {
    "optimal": (TerminationCondition.optimal, SolverStatus.ok),
    "infeasible": (TerminationCondition.infeasible, SolverStatus.warning),
    "unbounded": (TerminationCondition.unbounded, SolverStatus.warning),
    "time_limit": (TerminationCondition.maxTimeLimit, SolverStatus.aborted),
}


class Compiled(NamedTuple):
    problem: Problem
    variables: list[Any]  # by column
    constraints: list[Any]  # by row


def problem_of(model: Any) -> Problem:
    return compiled(model, with_names=True).problem


def compiled(model: Any, with_names: bool) -> Compiled:
    """The names are those in a file that Pyomo writes with `symbolic_solver_labels`."""
    try:
        form = LinearStandardFormCompiler().write(
            model, format=StandardFormFormat.EXTENDED_MIXED_STANDARD_FORM, set_sense=None
        )
    except (InvalidConstraintError, InvalidExpressionError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"the model is not linear; write it to a file, for SCIP. Pyomo says: {cause}") from None
    variables, objectives = form.columns, form.objectives
    require(len(objectives) <= 1, f"the model has {len(objectives)} active objectives")
    bounds = np.array([variable.bounds for variable in variables], float).reshape(-1, 2)
    is_integer = np.array([not variable.is_continuous() for variable in variables], bool)
    for column in np.flatnonzero(is_integer):
        require(variables[column].is_integer(), "a variable's domain is neither an interval nor a range of integers")
    sides, is_lower = (
        np.array(form.rhs, float),
        np.array([row.bound_type == BoundType.LOWER for row in form.rows], bool),
    )
    names = list(map(TextLabeler(), variables)) if with_names else []
    problem = Problem(
        cost=form.c.toarray().sum(axis=0),
        matrix=sparse.csr_array(form.A),
        row_lower=np.where(is_lower, sides, sides - form.rhs_range),
        row_upper=np.where(is_lower, np.inf, sides),
        lower=np.where(np.isnan(bounds[:, 0]), -np.inf, bounds[:, 0]),
        upper=np.where(np.isnan(bounds[:, 1]), np.inf, bounds[:, 1]),
        is_integer=is_integer,
        maximize=any(objective.sense == maximize for objective in objectives),
        offset=float(np.sum(form.c_offset)),
        column_names=names if len(set(names)) == len(variables) else None,
    )
    return Compiled(problem, variables, [row.constraint for row in form.rows])


class PyomoSolver:
    """`options` may be changed between solves. `result` is hemjax's own record of the last one."""

    name = "hemjax"

    def __init__(self, terms: Terms, **options: Any) -> None:
        self._terms, self.options = terms.with_options(options, _ALIASES), dict[str, Any]()
        self.result: Result | None = None

    def available(self, exception_flag: bool = True) -> bool:
        return True

    def warm_start_capable(self) -> bool:
        return True

    def solve(
        self,
        model: Any,
        *,
        warmstart: bool = False,
        load_solutions: bool = True,
        options: dict[str, Any] | None = None,
        symbolic_solver_labels: bool = False,
        **more: Any,
    ) -> SolverResults:
        by_priority = dict(sorted(more.items(), key=lambda option: option[0] == "logfile"))
        terms = self._terms.with_options(self.options | (options or {}) | by_priority, _ALIASES)
        try:
            form = compiled(model, terms.needs_names or symbolic_solver_labels)
        except InfeasibleConstraintException:  # A constraint with no free variable is violated.
            self.result = Result("problem", "infeasible")
            return _results(self.result)
        values = [variable.value for variable in form.variables] if warmstart else []
        answer = terms.solve(form.problem, {column: value for column, value in enumerate(values) if value is not None})
        self.result, results = answer.result, _results(answer.result)
        results.problem.number_of_constraints, results.problem.number_of_variables = form.problem.matrix.shape
        if answer.values is not None:
            (_load if load_solutions else _enclose)(model, form, answer, results)
        return results


def _results(result: Result) -> SolverResults:
    results, sign = SolverResults(), -1 if result.maximize else 1
    results.solver.name, results.solver.wallclock_time = f"hemjax with {result.solver}", result.wall_seconds
    results.solver.termination_condition, results.solver.status = _ENDINGS[result.status]
    bound = -sign * np.inf if result.bound is None else result.bound
    objective = sign * np.inf if result.objective is None else result.objective
    results.problem.lower_bound, results.problem.upper_bound = (bound, objective)[::sign]
    results.problem.sense = sign
    return results


def _load(model: Any, form: Compiled, answer: Answer, results: SolverResults) -> None:
    StaleFlagManager.mark_all_as_stale()
    for variable, value in zip(form.variables, np.asarray(answer.values).tolist(), strict=True):
        variable.set_value(value, skip_validation=True)
    StaleFlagManager.mark_all_as_stale(delayed=True)
    known = {"dual": (form.constraints, answer.result.duals), "rc": (form.variables, answer.reduced_costs)}
    for suffix in model.component_objects(Suffix, active=True):
        if suffix.import_enabled() and suffix.local_name in known:
            suffix.clear()
            components, numbers = known[suffix.local_name]
            suffix.update([] if numbers is None else zip(components, numbers.tolist(), strict=True))


def _enclose(model: Any, form: Compiled, answer: Answer, results: SolverResults) -> None:
    """For `model.solutions.load_from(results)`."""
    solution, symbols = Solution(), SymbolMap()
    solution.status = SolutionStatus.optimal if answer.result.solved else SolutionStatus.stoppedByLimit
    sections: tuple[tuple[Any, str, list[Any], dict[str, Any]], ...] = (
        (solution.variable, "x", form.variables, {"Value": answer.values, "Rc": answer.reduced_costs}),
        (solution.constraint, "c", form.constraints, {"Dual": answer.result.duals}),
        (
            solution.objective,
            "o",
            list(model.component_data_objects(Objective, active=True)),
            {"Value": [answer.result.objective]},
        ),
    )
    for section, letter, components, fields in sections:
        for place, component in enumerate(components):
            symbols.addSymbol(component, symbol := f"{letter}{place}")
            section[symbol] = {name: float(numbers[place]) for name, numbers in fields.items() if numbers is not None}
    results.solution.insert(solution)
    results._smap, results._smap_id = symbols, None
