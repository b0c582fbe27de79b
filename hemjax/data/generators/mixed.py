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


def facility(rng: np.random.Generator, *, customers: int = 60, sites: int = 40, ratio: float = 5.0) -> Problem:
    """Capacitated facility location (Cornuejols, Sridharan and Thizy, 1991).

    The sites' capacities add up to `ratio` times the customers' demands.
    """
    require(min(customers, sites, ratio) >= 1, "facility needs a customer, a site and a ratio of 1 or more")
    require_size((customers + 1) * (sites + 1), (customers + 1) * sites, (4 * customers + 2) * sites)
    distances = np.linalg.norm(rng.random((customers, 1, 2)) - rng.random((1, sites, 2)), axis=2)
    demands, sizes = rng.integers(5, 36, customers), rng.integers(10, 161, sites)
    opening = (rng.integers(100, 111, sites) * np.sqrt(sizes) + rng.integers(0, 91, sites)).round()
    capacities = (sizes * ratio * demands.sum() / sizes.sum()).round()
    capacities[0] += max(demands.sum() - capacities.sum(), 0)  # Rounding must not leave too little.
    shares, each_site = customers * sites, sparse.eye_array(sites)
    matrix = sparse.block_array(
        [
            [sparse.kron(sparse.eye_array(customers), np.ones((1, sites))), None],
            [sparse.kron(demands[None, :], each_site), -sparse.diags_array(capacities)],
            [sparse.eye_array(shares), -sparse.kron(np.ones((customers, 1)), each_site)],
            [None, sparse.csr_array(-capacities[None, :])],
        ]
    )
    return Problem(
        cost=np.concatenate([(10 * distances * demands[:, None]).ravel(), opening]),
        matrix=sparse.csr_array(matrix),
        row_lower=np.concatenate([np.ones(customers), np.full(sites + shares + 1, -np.inf)]),
        row_upper=np.concatenate([np.full(customers, np.inf), np.zeros(sites + shares), [-demands.sum()]]),
        lower=np.zeros(shares + sites),
        upper=np.ones(shares + sites),
        is_integer=np.arange(shares + sites) >= shares,
    )


def lot_sizing(rng: np.random.Generator, *, items: int = 10, periods: int = 15, load: float = 1.0) -> Problem:
    """Capacitated lot sizing with set-up times, after Trigeiro, Thomas and McClain (1989).

    Making each demand in its own period would take `load` times the capacity, on average. Overtime is dear but has
    no limit, so every instance is feasible.
    """
    require(items >= 1 and periods >= 2 and load >= 0.1, "lot-sizing needs an item, two periods and a load of 0.1")
    cells, shape = items * periods, (items, periods)
    require_size(2 * cells + periods, 3 * cells + periods, 7 * cells + periods)
    demand = rng.integers(1, 181, shape)
    demand[:, :4] *= rng.random(demand[:, :4].shape) >= 0.25  # A slow start leaves room to build up stock.
    setup_times = rng.integers(10, 51, (items, 1))
    capacity = np.ceil((demand + setup_times * (demand > 0)).sum() / periods / load)
    still_needed = demand[:, ::-1].cumsum(axis=1)[:, ::-1]

    model = Builder()
    make = model.columns("make", shape)
    setup = model.columns("setup", shape, cost=rng.integers(200, 1001, (items, 1)), upper=1, integer=True)
    stock = model.columns("stock", shape, cost=rng.integers(1, 6, (items, 1)))
    overtime = model.columns("overtime", (periods,), cost=1000)
    balance = model.rows("balance", shape, lower=demand, upper=demand)
    model.add(balance, make)
    model.add(balance, stock, -1)
    model.add(balance[:, 1:], stock[:, :-1])
    lot = model.rows("lot", shape, upper=0)
    model.add(lot, make)
    model.add(lot, setup, -still_needed)
    hours = model.rows("capacity", (periods,), upper=capacity)
    model.add(hours, make)
    model.add(hours, setup, setup_times)
    model.add(hours, overtime, -1)
    return model.problem()
