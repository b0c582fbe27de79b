"""The search itself, as a jitted loop of single flips with weighted rows (after Gao et al., 2015).

While the point costs as much as the best solution, a step turns off the column that the rows miss least. Otherwise it
repairs a random violated row, and all rows that are still violated gain weight, which drives it out of local optima.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from hemjax.parts.local_search.core import MOST_ROWS, Core

_TENURE, _RANDOM_TENURE = 2, 8  # steps for which a flipped column rests: the least, and the most that chance adds
_TOLERANCE = 1e-5
_FREE_COST = 1e-3  # of the mean cost: what a flip that costs nothing is priced at


class Walk(NamedTuple):
    point: Array  # [columns]
    slacks: Array  # [rows], negative where a row is violated
    weights: Array  # [rows]
    flipped_at: Array  # [columns]: the step of each one's last flip
    order: Array  # [columns]: those that are on come first
    places: Array  # [columns]: the inverse of `order`
    on: Array  # how many columns are on
    cost: Array
    target: Array  # A solution has to cost less than this.
    best: Array  # [columns]
    best_at: Array  # the step that reached `best`, or -1
    step: Array
    random: Array  # the state of a linear congruential generator; JAX's own would take longer than the step


def begin(_: None, core: Core, target: Array, seed: Array) -> Walk:
    order = jnp.argsort(-core.start)
    return Walk(
        core.start,
        slacks=(-core.sides).at[core.rows].add(core.coefficients * core.start[:, None]),
        weights=core.weights,
        flipped_at=jnp.full(len(order), -_TENURE - _RANDOM_TENURE),
        order=order,
        places=jnp.argsort(order),
        on=core.start.sum().astype(int),
        cost=core.start @ core.costs,
        target=target,
        best=core.start,
        best_at=jnp.array(-1),
        step=jnp.array(0),
        random=seed,
    )


def advance(_: None, core: Core, walk: Walk, until: Array) -> Walk:
    """Take steps up to the step `until`."""
    prices = jnp.maximum(core.costs / jnp.maximum(core.costs.mean(where=core.costs > 0), 1e-30), _FREE_COST)
    walk = walk._replace(cost=walk.point @ core.costs)  # Rounding errors pile up from flip to flip.
    return jax.lax.while_loop(lambda walk: walk.step < until, lambda walk: _step(core, prices, walk), walk)


def _step(core: Core, prices: Array, walk: Walk) -> Walk:
    random = walk.random * jnp.uint32(1664525) + jnp.uint32(1013904223)
    row = _random_violated_row(walk.slacks, random)
    is_best = (row < 0) & (walk.cost < walk.target)
    target = jnp.where(is_best, walk.cost * (1 - _TOLERANCE), walk.target)
    is_dear = walk.cost >= target

    candidates, is_allowed = _candidates(core, walk, row, is_dear, random >> 12)
    directions = 1 - 2 * _take(walk.point, candidates)
    rows, changes = _take(core.rows, candidates), _take(core.coefficients, candidates) * directions[:, None]
    slacks = _take(walk.slacks, rows)
    relief = (_take(walk.weights, rows) * (jnp.minimum(slacks + changes, 0) - jnp.minimum(slacks, 0))).sum(1)
    ages = walk.step - _take(walk.flipped_at, candidates)
    tenure = _TENURE + (random >> 24).astype(int) % _RANDOM_TENURE
    scores = relief / _take(prices, candidates) + 1e-6 * jnp.minimum(ages, 1000)  # The oldest wins a tie.
    chosen = jnp.where(is_allowed, jnp.where(ages > tenure, scores, -1e30), -jnp.inf).argmax()

    column, direction = candidates[chosen], directions[chosen]
    slacks = walk.slacks.at[rows[chosen]].add(changes[chosen], mode="promise_in_bounds")
    # The column swaps places with the one at the border between those that are on and those that are off.
    border = walk.on - (direction < 0)
    pair, new_places = jnp.stack([column, walk.order[border]]), jnp.stack([border, walk.places[column]])
    return Walk(
        walk.point.at[column].add(direction),
        slacks,
        weights=walk.weights + jnp.where(~is_dear & (slacks < -_TOLERANCE), core.weight_steps, 0),
        flipped_at=walk.flipped_at.at[column].set(walk.step),
        order=walk.order.at[new_places].set(pair, mode="promise_in_bounds"),
        places=walk.places.at[pair].set(new_places, mode="promise_in_bounds"),
        on=walk.on + direction.astype(int),
        cost=walk.cost + direction * _take(core.costs, column),
        target=target,
        best=jnp.where(is_best, walk.point, walk.best),
        best_at=jnp.where(is_best, walk.step, walk.best_at),
        step=walk.step + 1,
        random=random,
    )


def _random_violated_row(slacks: Array, random: Array) -> Array:
    """-1 if there is none. A hash goes ahead of each row's index, so one maximum gives the row."""
    indices = jnp.arange(len(slacks))
    hashes = ((indices.astype(jnp.uint32) * (random | 1) + random) >> 20).astype(int)
    key = jnp.where(slacks < -_TOLERANCE, hashes * MOST_ROWS + indices, -1).max()
    return jnp.where(key < 0, -1, key % MOST_ROWS)


def _candidates(core: Core, walk: Walk, row: Array, is_dear: Array, random: Array) -> tuple[Array, Array]:
    """A random stretch of the columns that are on, or of the row's columns, and which of them may flip."""
    first = _take(core.row_starts, jnp.maximum(row, 0))
    count = jnp.where(is_dear, walk.on, _take(core.row_starts, row + 1) - first)
    offsets = (core.lanes + random.astype(int)) % jnp.maximum(count, 1)
    members = _take(core.members, jnp.where(is_dear, 0, first + offsets))
    candidates = jnp.where(is_dear, _take(walk.order, jnp.where(is_dear, offsets, 0)), members // 2)
    return candidates, is_dear | (_take(walk.point, candidates) != members % 2)


def _take(array: Any, indices: Array) -> Array:
    return array.at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)
