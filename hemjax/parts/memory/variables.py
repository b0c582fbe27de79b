"""Finding a model's integer variables by name. The user may delete one between solves, so none is kept for long."""

from collections.abc import Sequence

from pyscipopt import Model, Variable

LEAST_SHARED = 0.9  # of two models' integer variables, by name


def integer_variables(model: Model) -> dict[str, Variable]:
    return {variable.name: variable for variable in model.getVars() if variable.vtype() != "CONTINUOUS"}


def named_variables(model: Model, names: Sequence[str]) -> dict[int, Variable]:
    """Those of the names that the model has, by their position in `names`."""
    variables = integer_variables(model)
    return {index: variables[name] for index, name in enumerate(names) if name in variables}


def after_presolve(model: Model, variables: dict[int, Variable]) -> dict[int, Variable]:
    """The counterparts of those that presolve has left."""
    transformed = {index: model.getTransformedVar(variable) for index, variable in variables.items()}
    return {index: variable for index, variable in transformed.items() if variable.isActive()}
