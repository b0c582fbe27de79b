"""What the network sees of an LP: its graph, and where a first-order method has got to. It needs no JAX."""

import numpy as np
from scipy.special import log_expit

from hemjax.data.graph import NODE_FEATURES, Graph, graph_of
from hemjax.data.problem import Problem
from hemjax.solvers.first_order import AdaptiveFirstOrderLp

_LOOKS = (4, 2, 1)  # The method is looked at after a quarter, half and all of its steps.
ROUGH_FEATURES = ("above_lower", "below_upper", "price", "local")
_FINEST, _LARGEST = 0.01, 1e3  # of a typical move
_TINY = 1e-12


def feature_count(steps: int) -> int:
    return len(NODE_FEATURES) + len(_LOOKS) * len(ROUGH_FEATURES) * bool(steps)


def observe(problem: Problem, steps: int, *, edges: bool = True) -> Graph:
    """With any `steps`, each node has ROUGH_FEATURES for each look, after NODE_FEATURES."""
    graph = graph_of(problem, edges=edges)
    if not steps:
        return graph
    rough, features = AdaptiveFirstOrderLp(problem), [*graph.nodes.T]
    for divisor in _LOOKS:
        rough.advance(steps // divisor)
        features += _rough_features(problem, rough)
    return graph._replace(nodes=np.array(features, np.float32).T)


def rough_log_chances(graph: Graph) -> np.ndarray:
    """[nodes, 4] as the network gives them, by a rule: far from its bounds a node is basic, and with a price not."""
    looks = graph.nodes[:, len(NODE_FEATURES) :].reshape(len(graph.nodes), -1, len(ROUGH_FEATURES))
    above, below, price, _ = looks.transpose(2, 0, 1)
    odds = (np.arcsinh(np.minimum(above, below).clip(0)) - np.arcsinh(np.abs(price))).mean(axis=1)
    is_upper, basic, at_bound = (below < above)[:, -1], log_expit(odds), log_expit(-odds)
    return np.column_stack([np.where(is_upper, -np.inf, at_bound), basic, np.where(is_upper, at_bound, -np.inf), basic])


def _rough_features(problem: Problem, rough: AdaptiveFirstOrderLp) -> list[np.ndarray]:
    """In the method's own metric, where distances and prices compare. A row stands for its activity."""
    columns, scales = len(problem.cost), rough.node_scales
    lower, upper = problem.node_bounds
    values, prices = problem.node_values(rough.values), np.append(rough.reduced_costs, rough.duals)
    room = np.minimum(values - lower, upper - values)
    row_terms, column_terms = rough.sizes @ np.abs(rough.values), np.abs(rough.duals) @ rough.sizes
    local = np.append(
        prices[:columns] / (column_terms + np.abs(problem.cost) + _TINY), room[columns:] / (row_terms + _TINY)
    )
    typical = np.mean(np.abs(prices) * scales + np.abs(np.nan_to_num(room, posinf=0)) / scales) + _TINY
    moves = (values - lower) / scales, (upper - values) / scales, prices * scales
    return [*((move / typical).clip(-_LARGEST, _LARGEST) / _FINEST for move in moves), local.clip(-1, 1) / _FINEST]
