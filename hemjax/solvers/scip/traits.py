"""The traits of a model that `hemjax.data.likeness` compares. They come from a sample, so they cost little."""

from collections.abc import Callable

import numpy as np
from pyscipopt import Constraint, Model, Variable

from hemjax.data.likeness import sample_of, traits_of
from hemjax.solvers.files.wrappers import collector_paused

_COEFFICIENTS = 5000


@collector_paused()
def model_traits(model: Model) -> list[float]:
    return _traits(model, model.getVars(), model.getConss(), Variable.getObj)


@collector_paused()
def traits_with_objective_row(model: Model) -> list[float] | None:
    """Pyomo and others state the objective as one variable that a row bounds. These are the traits without the two."""
    variables, constraints = model.getVars(), model.getConss()
    priced = [variable for variable in variables if variable.getObj()]
    if len(priced) != 1 or len(variables) < 2 or priced[0].vtype() != "CONTINUOUS":
        return None
    stand_in = priced[0].ptr()
    for place in (-1, 0)[: len(constraints)]:
        row = constraints[place]
        if row.isLinear() and stand_in in (members := {one.ptr() for one in model.getConsVars(row)}):
            del constraints[place]
            columns = [one for one in variables if one.ptr() != stand_in]
            return _traits(model, columns, constraints, lambda column: column.ptr() in members)
    return None


def _traits(
    model: Model, variables: list[Variable], constraints: list[Constraint], cost_of: Callable[[Variable], float]
) -> list[float]:
    columns, sampled = ([items[index] for index in sample_of(len(items))] for items in (variables, constraints))
    linear = [constraint for constraint in sampled if constraint.isLinearType()]
    lengths = [model.getConsNVars(constraint) for constraint in linear]
    thinning = 1 + sum(lengths) // _COEFFICIENTS
    rows = [np.abs(model.getConsVals(constraint) or [1]) for constraint in linear[::thinning]]
    return traits_of(
        (len(constraints), len(variables)),
        costs=[cost_of(column) for column in columns],
        integer_spans=[one.getUbOriginal() - one.getLbOriginal() for one in columns if one.vtype() != "CONTINUOUS"],
        lengths=lengths,
        are_equations=[row.isLinear() and model.getLhs(row) == model.getRhs(row) for row in linear],
        are_uniform=[row.min() == row.max() for row in rows],
        nonlinear_share=1 - len(linear) / len(sampled) if sampled else 0.0,
    )
