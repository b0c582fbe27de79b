"""The network that predicts what branching on each column of a node's LP would gain."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from hemjax.models.gcnn import DenseHalfConvolution

_MAX_CORRECTION = 3.0  # of a stiffness's logarithm. More would ask too much of single precision.


class SpringGraph(NamedTuple):
    """A node's LP. Padding has zeros in the matrix."""

    matrix: Array  # [rows, columns]
    columns: Array  # [columns, features]
    rows: Array  # [rows, features]
    column_stiffness: Array  # [columns], positive: a first guess at how firmly its bounds hold a column
    row_stiffness: Array  # [rows], not negative: a first guess at how firmly a row holds its activity


class BranchingNetwork(nn.Module):
    """Gives [columns, 2]: the logarithms of the bound's gain in the down child and in the up child.

    A GCNN corrects the stiffnesses, and a column's embedding and `compliance` then give its gains.
    With `linear` there is no GCNN, and the gains are linear in the features and the first guess's compliance.
    """

    width: int = 16
    rounds: int = 1
    linear: bool = False

    @nn.compact
    def __call__(self, graph: SpringGraph) -> Array:
        matrix, columns, rows, column_stiffness, row_stiffness = graph
        if not self.linear:
            columns = nn.relu(nn.Dense(self.width, name="column_input")(columns))
            rows = nn.relu(nn.Dense(self.width, name="row_input")(rows))
            for index in range(self.rounds):
                rows = DenseHalfConvolution(name=f"rows_{index}")(rows, columns, matrix)
                columns = DenseHalfConvolution(name=f"columns_{index}")(columns, rows, matrix.T)
            column_stiffness *= _correction(columns, "column_stiffness")
            row_stiffness *= _correction(rows, "row_stiffness")
        ease = jnp.log(compliance(matrix, column_stiffness, row_stiffness))[:, None]
        columns = jnp.concatenate([graph.columns, ease] + ([] if self.linear else [columns]), axis=1)
        if not self.linear:
            columns = jnp.concatenate([columns, nn.relu(nn.Dense(self.width, name="hidden")(columns))], axis=1)
        return nn.Dense(2, kernel_init=nn.initializers.zeros, name="gains")(columns)


def compliance(matrix: Array, column_stiffness: Array, row_stiffness: Array) -> Array:
    """How far each column gives way to a unit force, when every row and column is a spring and the rest may follow.

    That is the diagonal of the inverse of A' diag(rows) A + diag(columns), which has the form of a log barrier's
    Hessian. It takes in paths of every length through the graph, where a round of messages takes in two steps.
    """
    # An accelerator's default rounding could leave the matrix indefinite.
    hessian = jnp.matmul(matrix.T * row_stiffness, matrix, precision="highest") + jnp.diag(column_stiffness)
    return _inverse_diagonal(hessian)


@jax.custom_jvp
def _inverse_diagonal(matrix: Array) -> Array:
    return jnp.square(_inverse_factor(matrix)).sum(0)


@_inverse_diagonal.defjvp
def _inverse_diagonal_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    """Two matrix products, where differentiating through the factorisation takes three triangular solves."""
    factor = _inverse_factor(*primals)
    inverse = factor.T @ factor
    return jnp.diag(inverse), -((inverse @ tangents[0]) * inverse).sum(1)


def _inverse_factor(matrix: Array) -> Array:
    """F with F'F as the inverse of a positive definite matrix."""
    lower = jax.lax.linalg.cholesky(matrix, symmetrize_input=False)
    return jax.scipy.linalg.solve_triangular(lower, jnp.eye(len(matrix)), lower=True)


def _correction(nodes: Array, name: str) -> Array:
    """A factor for each node, which starts at one."""
    logarithm = nn.Dense(1, kernel_init=nn.initializers.zeros, name=name)(nodes)[:, 0]
    return jnp.exp(_MAX_CORRECTION * jnp.tanh(logarithm / _MAX_CORRECTION))
