"""From a node's table to the network's input. This is compiled together with the network."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from hemjax.models.branching import SpringGraph
from hemjax.parts.branching.table import unpack

_SMALLEST, _LARGEST = 1e-3, 1e3  # Amounts are told apart within this range.

# The first guess at the stiffnesses: a row is stiffer for a larger dual, and a column for a nearer bound.
_DUAL_SHIFT, _LARGEST_DUAL = 0.3, 10.0  # A row with no dual still holds, and none is rigid.
_COLUMN_STIFFNESS, _DISTANCE_SHIFT = 0.025, 0.0125


def logarithm(amount: Array) -> Array:
    return jnp.log(jnp.clip(amount, _SMALLEST, _LARGEST))


def spring_graph(table: Any) -> tuple[SpringGraph, Array]:
    """Also gives the unit in which the graph measures the objective, which is the mean dual.

    Scaling a row or the objective leaves the graph as it is.
    """
    coefficients, field = unpack(table)
    matrix = coefficients * field["step"][:, None]
    norms = jnp.abs(matrix).max(0)
    sides = jnp.where(field["dual"] == 0, field["side"], jnp.sign(field["dual"]))
    matrix *= sides / jnp.where(norms > 0, norms, 1)  # Each row now reads "at least".
    dual = jnp.abs(field["dual"]) * norms
    unit = jnp.where(dual.any(), dual.sum() / (dual > 0).sum(), 1)
    dual = jnp.minimum(dual / unit, _LARGEST_DUAL)

    down, up = field["fraction"], 1 - field["fraction"]
    is_candidate, is_general = down > 0, jnp.floor(field["value"]) != 0
    cost = field["cost"] * field["step"] / unit
    expected_gains = field["down_pseudocost"] * down / unit, field["up_pseudocost"] * up / unit
    place = field["gap"] / unit, 1 + field["depth"]
    weights = jnp.abs(matrix)
    graph = SpringGraph(
        matrix.T,
        columns=_features(
            plain=[is_candidate, is_general, down, jnp.sign(cost)],
            amounts=[down, up, jnp.abs(cost), weights.sum(1), *expected_gains, *place],
        ),
        rows=_features(
            plain=[field["is_equation"], field["is_cut"], dual], amounts=[dual, field["length"], weights.sum(0)]
        ),
        column_stiffness=_COLUMN_STIFFNESS / (jnp.where(is_candidate, jnp.minimum(down, up), 1) + _DISTANCE_SHIFT),
        row_stiffness=jnp.square(dual + _DUAL_SHIFT),
    )
    return graph, unit


def _features(plain: list, amounts: list) -> Array:
    logarithms = logarithm(jnp.stack(jnp.broadcast_arrays(*amounts), axis=1))
    return jnp.concatenate([jnp.stack(plain, axis=1), logarithms], axis=1)
