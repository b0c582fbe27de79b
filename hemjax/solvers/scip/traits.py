"""The traits of a model that `hemjax.data.likeness` compares. They come from a sample, so they cost little."""

import numpy as np
from pyscipopt import Model

from hemjax.data.likeness import sample_of, traits_of
from hemjax.solvers.files.wrappers import collector_paused

_COEFFICIENTS = 5000


@collector_paused()
def model_traits(model: Model) -> list[float]:
    variables, constraints = model.getVars(), model.getConss()
    columns, sampled = ([items[index] for index in sample_of(len(items))] for items in (variables, constraints))
    linear = [constraint for constraint in sampled if constraint.isLinearType()]
    lengths = [model.getConsNVars(constraint) for constraint in linear]
    thinning = 1 + sum(lengths) // _COEFFICIENTS
    rows = [np.abs(model.getConsVals(constraint) or [1]) for constraint in linear[::thinning]]
    return traits_of(
        (len(constraints), len(variables)),
        costs=[column.getObj() for column in columns],
        integer_spans=[one.getUbOriginal() - one.getLbOriginal() for one in columns if one.vtype() != "CONTINUOUS"],
        lengths=lengths,
        are_equations=[row.isLinear() and model.getLhs(row) == model.getRhs(row) for row in linear],
        are_uniform=[row.min() == row.max() for row in rows],
        nonlinear_share=1 - len(linear) / len(sampled) if sampled else 0.0,
    )
