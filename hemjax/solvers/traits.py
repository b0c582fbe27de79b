"""The traits of a model that `hemjax.data.likeness` compares. They come from a sample, so they cost little."""

import math

import numpy as np
from pyscipopt import Model

from hemjax.data.likeness import SLACK

_SAMPLE = 200
_COEFFICIENTS = 5000


def model_traits(model: Model) -> list[float]:
    variables, constraints = model.getVars(), model.getConss()
    sampled = _sample(constraints)
    linear = [constraint for constraint in sampled if constraint.isLinearType()]
    lengths = [model.getConsNVars(constraint) for constraint in linear]
    thinning = 1 + sum(lengths) // _COEFFICIENTS
    rows = [np.abs(model.getConsVals(constraint) or [1]) for constraint in linear[::thinning]]
    columns = _sample(variables)
    # A file's binaries may be declared as integers between 0 and 1.
    ranges = [column.getUbOriginal() - column.getLbOriginal() for column in columns if column.vtype() != "CONTINUOUS"]
    traits = {
        "log_columns": math.log(len(variables)),
        "log_rows": math.log(1 + len(constraints)),
        "log_rows_per_column": math.log((1 + len(constraints)) / len(variables)),
        "log_row_length": math.log(1 + _mean(lengths)),
        "binary_share": sum(span <= 1 for span in ranges) / len(columns),
        "integer_share": sum(span > 1 for span in ranges) / len(columns),
        "objective_density": _mean([column.getObj() != 0 for column in columns]),
        "equality_share": _mean([row.isLinear() and model.getLhs(row) == model.getRhs(row) for row in linear]),
        "unit_coefficient_share": _mean([row.min() == row.max() for row in rows]),
        "nonlinear_share": _mean([not constraint.isLinearType() for constraint in sampled]),
    }
    return [traits[name] for name in SLACK]


def _sample(items: list) -> list:
    """Golden-ratio steps spread over the list without falling in step with a model's repeating blocks."""
    if len(items) <= _SAMPLE:
        return items
    return [items[int(step * 0.6180339887 % 1 * len(items))] for step in range(_SAMPLE)]


def _mean(values: list) -> float:
    return float(sum(values) / max(len(values), 1))
