"""The graph that the network sees. Its features are ratios, so that they mean the same on a larger instance."""

import numpy as np

from hemjax.data.graph import Graph
from hemjax.policy.search.guess import View, lp_guess

FEATURES = 14
IS_ROW, LP_LOGIT = 0, 1  # among the features
_LARGEST_PRICE, _MOST_EDGES = 0.25, 2**19  # A column with a larger relative reduced cost is left without edges.
_LEAST_CHANCE = 1e-3
_TINY = 1e-9


def base_values(view: View) -> np.ndarray:
    """For each column, the lower of the two whole values between which the network decides."""
    below = np.minimum(np.floor(view.point), view.problem.upper - 1)
    return np.maximum(below, view.problem.lower)


def observe(view: View) -> Graph:
    """The edges depend on the rough LP alone, so one solve needs one size of graph."""
    problem, rough = view.problem, view.rough
    matrix, (rows, columns) = problem.matrix, problem.matrix.shape
    sizes, lengths = abs(matrix), np.diff(matrix.indptr)
    scales = (sizes @ np.ones(columns) + _TINY) / np.maximum(lengths, 1)
    duals = rough.duals * scales
    costs, reduced_costs = problem.minimised_cost, rough.reduced_costs
    prices = reduced_costs / (np.abs(costs) + sizes.T @ np.abs(rough.duals) + _TINY)
    unit = _typical(costs * (np.abs(prices) < _LARGEST_PRICE))
    base, degrees = base_values(view), np.bincount(matrix.indices, minlength=columns)

    def place(values: np.ndarray | None) -> np.ndarray:
        return np.zeros(columns) if values is None else 2 * (values - base).clip(0, 1) - 1

    def slack(values: np.ndarray | None) -> np.ndarray:
        if values is None:
            return np.full(rows, -1.0)
        activities = matrix @ values
        return _squashed(np.minimum(activities - problem.row_lower, problem.row_upper - activities).clip(0) / scales)

    chance = (lp_guess(view) - base).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    spread = chance * (1 - chance) * problem.is_integer
    of_columns = [
        np.zeros(columns),
        np.log(chance / (1 - chance)) / 4,
        problem.is_integer,
        problem.upper - problem.lower > 1,
        4 * spread,
        *map(place, (rough.values, view.lp_solution, view.incumbent)),
        prices,
        np.tanh(20 * prices),
        _squashed(reduced_costs / unit),
        _squashed(costs / unit),
        _squashed(degrees / _typical(degrees)),
        np.abs(prices) < _LARGEST_PRICE,
    ]
    of_rows = [
        np.ones(rows),
        problem.row_lower == problem.row_upper,
        np.abs(duals) > _TINY,
        _squashed(np.abs(duals) / _typical(duals)),
        *map(slack, (rough.values, view.lp_solution, view.incumbent)),
        _squashed(sizes @ spread / scales),
        _squashed(lengths / _typical(lengths)),
    ]
    nodes = np.zeros((columns + rows, FEATURES), np.float32)
    nodes[:columns], nodes[columns:, : len(of_rows)] = np.transpose(of_columns), np.transpose(of_rows)

    order = np.argsort(np.abs(prices), kind="stable")
    has_edges = np.zeros(columns, bool)
    has_edges[order[np.cumsum(degrees[order]) <= _MOST_EDGES]] = True
    edges = np.flatnonzero((has_edges & (np.abs(prices) < _LARGEST_PRICE))[matrix.indices])
    edge_rows = np.repeat(np.arange(rows, dtype=np.int32), lengths)[edges]
    turned = np.where(np.isfinite(problem.row_lower), 1, -1) / scales  # Each row then reads "at least".
    entries = _squashed(matrix.data[edges] * turned[edge_rows]).astype(np.float32)
    return Graph(nodes, entries, matrix.indices[edges].astype(np.int32), edge_rows + columns)


def _typical(amounts: np.ndarray) -> float:
    """The mean size of those that are not zero."""
    sizes = np.abs(amounts)
    return float(sizes.sum() / max(np.count_nonzero(sizes > _TINY), 1)) + _TINY


def _squashed(amounts: np.ndarray) -> np.ndarray:
    return np.sign(amounts) * np.log1p(np.abs(amounts).clip(max=100))
