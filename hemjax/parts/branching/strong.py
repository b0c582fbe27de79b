"""Strong branching: solving both children's LPs to see what branching on a variable would gain."""

import numpy as np
from pyscipopt import Model
from pyscipopt.scip import Variable

_MOST_ITERATIONS = 500  # of one LP
_SMALLEST_GAIN = 1e-6


def strong_branch(model: Model, variables: list[Variable]) -> np.ndarray | None:
    """[variables, 2]: what each child's LP adds to the bound, up to the cutoff. None if an LP fails.

    The solve learns nothing from these LPs: no bound, pseudocost or conflict.
    """
    bound = model.getLPObjVal()
    model.startStrongbranch()
    try:
        outcomes = np.array([model.getVarStrongbranch(one, _MOST_ITERATIONS, idempotent=True) for one in variables])
    finally:
        model.endStrongbranch()
    child_bounds, failures = outcomes[:, :2], outcomes[:, -1]
    return None if failures.any() else np.maximum(np.minimum(child_bounds, model.getCutoffbound()) - bound, 0)


def product_score(gains: np.ndarray) -> np.ndarray:
    """SCIP's own way to rank candidates by their gains [candidates, 2]."""
    return np.maximum(gains, _SMALLEST_GAIN).prod(1)
