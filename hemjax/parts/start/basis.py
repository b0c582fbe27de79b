"""From each column's and row's predicted state to a basis that a solver can start from."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from hemjax.data.problem import Problem
from hemjax.data.solution import BASIC, FREE, LOWER, UPPER, Basis

_UNLIKELY = -4.0  # log-odds of being basic, below which a column is not considered
_CERTAIN = 8.0


def likely_basis(problem: Problem, logits: np.ndarray) -> Basis:
    """`logits` has a row for each column and row, which starts with log-probabilities of lower, basic and upper.

    The likeliest nodes alone are far from a regular basis, and a solver's repair of one can take longer than the solve.
    So each row is matched with its own slack or with one of its columns, at the largest sum of log-odds.
    """
    columns = len(problem.cost)
    states = np.where(logits[:, UPPER] > logits[:, LOWER], UPPER, LOWER).astype(np.int8)
    lower, upper = problem.node_bounds
    states[np.isinf(lower) & np.isinf(upper)] = FREE
    at_bound = np.logaddexp(logits[:, LOWER], logits[:, UPPER])
    odds = (logits[:, BASIC] - at_bound).clip(-_CERTAIN, _CERTAIN)
    likely, tight = np.flatnonzero(odds[:columns] > _UNLIKELY), np.flatnonzero(odds[columns:] < -_UNLIKELY)
    states[columns:][odds[columns:] >= -_UNLIKELY] = BASIC
    if len(tight):
        nodes = np.append(likely, columns + tight)
        choices = sparse.hstack([problem.matrix[tight][:, likely], sparse.eye_array(len(tight))], format="csr")
        choices.data = np.round(16 * (2 * _CERTAIN - odds[nodes][choices.indices])).astype(float)
        states[nodes[csgraph.min_weight_full_bipartite_matching(choices)[1]]] = BASIC
    return Basis(states[:columns], states[columns:])
