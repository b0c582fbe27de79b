"""Mixed-integer families on which cuts matter."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from hemjax.data.errors import require
from hemjax.data.generators.builder import Builder
from hemjax.data.problem import Problem
from hemjax.data.sizes import require_size


def mik(rng: np.random.Generator, *, knapsacks: int = 75, items: int = 100, continuous: int = 20) -> Problem:
    """MIK-style, after Atamturk's mixed-integer knapsacks: shared integer items and continuous extra room.

    Each knapsack also has a binary item that overfills it, and room for sale in steps of 100.
    """
    require(min(knapsacks, items, continuous) >= 1, "mik needs a knapsack, an item and a continuous variable")
    require_size(knapsacks + items + continuous, 2 * knapsacks + items + continuous, knapsacks * (items + continuous))
    large = 100 * rng.integers(10, 19, knapsacks)
    model = Builder()
    extra = model.columns("extra", (continuous,), cost=rng.integers(100, 201, continuous))
    own = model.columns("own", (knapsacks,), cost=rng.integers(1, 464, knapsacks) - large, upper=1, integer=True)
    profits = np.ceil(2000 * rng.random(items) * rng.random(items))
    shared = model.columns("shared", (items,), cost=-profits, upper=100, integer=True)
    steps = model.columns("steps", (knapsacks,), cost=100, upper=100, integer=True)
    room = model.rows("room", (knapsacks,), upper=rng.integers(950, 1000, knapsacks))
    model.add(room[:, None], extra, -1)
    model.add(room, own, large)
    model.add(room[:, None], shared, rng.integers(1, 2000, (knapsacks, items)))
    model.add(room, steps, -100)
    for name, columns in (("shared_limit", shared), ("extra_limit", extra)):
        model.add(model.rows(name, columns.shape, upper=rng.integers(1, 20, len(columns))), columns)
    return model.problem()


def corridor(rng: np.random.Generator, *, side: int = 10, reserves: int = 3, slack: float = 0.3) -> Problem:
    """A wildlife corridor (Conrad et al., 2007): connected parcels of a grid that hold the reserves, within a budget.

    The budget is `slack` above the cost of joining each reserve to the first by its cheapest path.
    """
    parcels = side * side
    require(side >= 2 and 2 <= reserves <= parcels and slack >= 0, "corridor needs a side of 2, two reserves and slack")
    require_size(6 * parcels, 5 * parcels, 20 * parcels)
    grid = np.arange(parcels).reshape(side, side)
    ends = np.hstack([[grid[:, :-1].ravel(), grid[:, 1:].ravel()], [grid[:-1].ravel(), grid[1:].ravel()]])
    tails, heads = np.hstack([ends, ends[::-1]])
    kept = np.append([0, parcels - 1], 1 + rng.choice(parcels - 2, reserves - 2, replace=False))
    costs = rng.integers(1, 101, parcels)
    utilities = np.maximum(costs + rng.integers(-50, 51, parcels), 0)
    costs[kept] = 0
    arcs = sparse.csr_array((costs[heads] + 1e-9, (tails.astype(np.int32), heads.astype(np.int32))))
    _, before = csgraph.dijkstra(arcs, indices=0, return_predecessors=True)
    joined = {0}
    for parcel in map(int, kept):
        while parcel not in joined:
            joined.add(parcel)
            parcel = before[parcel]

    model = Builder()
    bought = model.columns("buy", (parcels,), cost=utilities, lower=np.isin(grid.ravel(), kept), upper=1, integer=True)
    flow = model.columns("flow", tails.shape)
    source = model.columns("source", (1,), upper=parcels)
    model.add(model.rows("budget", (1,), upper=np.floor((1 + slack) * costs[list(joined)].sum())), bought, costs)
    absorbed = model.rows("absorb", (parcels,), lower=0, upper=0)  # Each parcel bought takes one unit from the source.
    for rows, columns, sign in ((heads, flow, 1), (tails, flow, -1), (slice(None), bought, -1), (slice(1), source, 1)):
        model.add(absorbed[rows], columns, sign)
    entry = model.rows("enter", tails.shape, upper=0)
    model.add(entry, flow)
    model.add(entry, bought[heads], -parcels)
    return model.problem(maximize=True)
