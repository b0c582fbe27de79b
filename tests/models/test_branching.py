import jax
import numpy as np
import pytest

from hemjax.models import BranchingNetwork, SpringGraph
from hemjax.models.branching import compliance

ROWS, COLUMNS = 7, 5


@pytest.fixture(scope="module")
def graph():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(ROWS, COLUMNS)) * (rng.random((ROWS, COLUMNS)) < 0.6)
    features = rng.normal(size=(COLUMNS, 3)), rng.normal(size=(ROWS, 2))
    return SpringGraph(matrix, *features, rng.uniform(0.1, 1, COLUMNS), rng.uniform(0.1, 1, ROWS))


@pytest.fixture(scope="module", params=[False, True], ids=["gcnn", "linear"])
def predict(request, graph):
    """With random weights, as some layers start at zero."""
    network, rng = BranchingNetwork(width=4, linear=request.param), np.random.default_rng(1)
    shapes = jax.eval_shape(network.init, jax.random.key(0), graph)
    params = jax.tree.map(lambda leaf: rng.normal(0, 0.3, leaf.shape), shapes)
    return jax.jit(lambda graph: network.apply(params, graph))


def hessian_of(graph, column_stiffness):
    return graph.matrix.T @ np.diag(graph.row_stiffness) @ graph.matrix + np.diag(column_stiffness)


def test_compliance_is_how_far_a_unit_force_moves_each_column(graph):
    moves = np.linalg.solve(hessian_of(graph, graph.column_stiffness), np.eye(COLUMNS))
    found = jax.jit(compliance)(graph.matrix, graph.column_stiffness, graph.row_stiffness)
    np.testing.assert_allclose(found, np.diag(moves), rtol=1e-4)


def test_its_gradient_matches_finite_differences(graph):
    def exact(stiffness):
        return np.diag(np.linalg.inv(hessian_of(graph, stiffness)))

    start, step = graph.column_stiffness, 1e-6
    differences = [(exact(start + step * nudge) - exact(start)) / step for nudge in np.eye(COLUMNS)]
    jacobian = jax.jit(jax.jacrev(compliance, 1))(graph.matrix, start, graph.row_stiffness)
    np.testing.assert_allclose(jacobian.T, differences, rtol=1e-3, atol=1e-5)


def test_gains_follow_the_columns_in_any_order(graph, predict):
    rng = np.random.default_rng(2)
    rows, columns = rng.permutation(ROWS), rng.permutation(COLUMNS)
    shuffled = SpringGraph(
        graph.matrix[rows][:, columns],
        graph.columns[columns],
        graph.rows[rows],
        graph.column_stiffness[columns],
        graph.row_stiffness[rows],
    )
    np.testing.assert_allclose(predict(shuffled), predict(graph)[columns], atol=1e-4)


def test_padding_changes_nothing(graph, predict):
    def padded(array):
        return np.pad(array, [(0, 3)] + [(0, 0)] * (array.ndim - 1), constant_values=1)

    larger = SpringGraph(np.pad(graph.matrix, (0, 3)), *map(padded, graph[1:]))
    np.testing.assert_allclose(predict(larger)[:COLUMNS], predict(graph), atol=1e-4)
