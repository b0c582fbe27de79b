"""The families on which the reformulation paper reports. Their relaxations are its LPs."""

import numpy as np
from scipy import optimize

from hemjax.data.errors import InputError, require
from hemjax.data.generators.builder import Builder
from hemjax.data.problem import Problem
from hemjax.data.sizes import require_size

_DRAWS = 50  # About one draw in three is infeasible.
_RESOURCES = 3
_PRODUCTS_PER_MACHINE = 8


def item_placement(rng: np.random.Generator, *, items: int = 105, bins: int = 10) -> Problem:
    """ML4CO's balanced item placement: spread items, one in 21 of them large, evenly over bins in three resources."""
    require(items >= bins >= 2, "item-placement needs two bins or more, and as many items")
    require_size(items + 9 * bins, (items + 3) * bins, 7 * items * bins)
    demands = rng.uniform(0, 0.1, (items, 1, _RESOURCES))
    demands[items - items // 21 :] += 0.9
    totals = demands.sum(axis=(0, 1))
    model = Builder()
    place = model.columns("place", (items, bins), upper=1, integer=True)
    deficit = model.columns("deficit", (bins, _RESOURCES), cost=1, upper=1)
    worst = model.columns("max_deficit", (_RESOURCES,), cost=bins * bins * _RESOURCES, upper=1)
    model.add(model.rows("copies_ct", (items,), lower=1, upper=1)[:, None], place)
    model.add(model.rows("supply_ct", (bins, _RESOURCES), upper=2 * totals / bins), place[..., None], demands)
    filled = model.rows("deficit_ct", (_RESOURCES, bins), lower=1).T
    model.add(filled, place[..., None], demands * bins / totals)
    model.add(filled, deficit)
    bounded = model.rows("max_deficit_ct", (bins, _RESOURCES), lower=0)
    model.add(bounded, worst)
    model.add(bounded, deficit, -1)
    return model.problem()


def load_balancing(rng: np.random.Generator, *, workers: int = 1000, workloads: int = 60) -> Problem:
    """ML4CO's workload apportionment: use few workers, so that each workload survives the failure of any one."""
    require(workers >= 200 and workloads >= 1, "load-balancing needs 200 workers or more, and a workload")
    pairs = workers * workloads
    require_size(2 * pairs, pairs, int(pairs * (3 + 0.003 * workers)))
    large, heavy = np.arange(workers) < workers // 2, np.arange(workloads) >= workloads - workloads // 6
    for _ in range(_DRAWS):
        capacities = rng.uniform(0.1, 0.3, workers) + 0.2 * large
        loads = np.where(heavy, rng.uniform(5, 10, workloads), rng.uniform(1, 5, workloads))
        allowed = rng.random((workloads, workers)) < np.where(heavy[:, None] == large, 0.01, 0.1)
        if _can_carry(capacities, loads, allowed):
            break
    else:
        raise InputError(f"{workers} workers cannot carry {workloads} workloads; give more workers or fewer workloads")
    model = Builder()
    used = model.columns("worker_used", (workers,), cost=1, upper=1, integer=True)
    share = model.columns("reserved_capacity", (workloads, workers), upper=allowed * capacities)
    opened = model.rows("worker_used_ct", (workloads, workers), lower=0)
    model.add(opened, used, np.maximum(loads[:, None], capacities))
    model.add(opened, share, -1)
    model.add(model.rows("worker_capacity_ct", (workers,), upper=capacities), share)
    for workload, load in enumerate(loads):
        shares = share[workload, allowed[workload]]
        failures = model.rows(f"workload_ct_{workload}_failure", shares.shape, lower=load)
        model.add(failures[:, None], shares, 1 - np.eye(len(shares)))
    return model.problem()


def production_planning(rng: np.random.Generator, *, products: int = 200, periods: int = 24) -> Problem:
    """Multi-level capacitated lot sizing with setups, stock, purchases, lost sales and overtime.

    A quarter of the products are sold. Each of the others is a part of one product of the level above.
    """
    require(products >= 4 and periods >= 2, "production-planning needs four products and two periods, or more")
    cells = products * periods
    require_size(3 * cells, 5 * cells, 11 * cells)
    sold, shape = products // 4, (products, periods)
    parts = np.arange(sold, products)
    parents = rng.integers(np.maximum(parts // sold - 1, 0) * sold, parts // sold * sold)
    amounts = rng.integers(1, 3, len(parts))
    season = 1 + 0.5 * np.sin(2 * np.pi * (np.arange(periods) / 12 + rng.random((sold, 1))))
    demand = np.zeros(shape)
    demand[:sold] = np.round(rng.uniform(20, 100, (sold, 1)) * season * rng.uniform(0.5, 1.5, (sold, periods)))
    need, value = demand.mean(axis=1), rng.uniform(1, 5, products)
    for level in range(1, -(-products // sold)):
        below = parts // sold == level
        need[parts[below]] = need[parents[below]] * amounts[below]
    machines = rng.permutation(products) // _PRODUCTS_PER_MACHINE
    hours = rng.uniform(0.5, 1.5, products)
    capacities = np.bincount(machines, hours * need)[:, None] * rng.uniform(1.0, 1.4, (machines.max() + 1, periods))

    model = Builder()
    make = model.columns("make", shape, cost=value[:, None] * rng.uniform(0.9, 1.1, shape))
    setup = model.columns(
        "setup", shape, cost=(value * need * rng.uniform(0.2, 1, products))[:, None], upper=1, integer=True
    )
    stock = model.columns("stock", shape, cost=0.05 * value[:, None])
    buy = model.columns("buy", shape, cost=np.where(np.arange(products) < sold, 200, 12 * value)[:, None])
    overtime = model.columns("overtime", capacities.shape, cost=3, upper=0.2 * capacities)
    balance = model.rows("balance", shape, lower=demand, upper=demand)
    for columns, sign in ((make, 1), (buy, 1), (stock, -1)):
        model.add(balance, columns, sign)
    model.add(balance[:, 1:], stock[:, :-1])
    model.add(balance[parts], make[parents], -amounts[:, None])
    lot = model.rows("lot", shape, upper=0)
    model.add(lot, make)
    model.add(lot, setup, -np.round(4 * need)[:, None])
    capacity = model.rows("capacity", capacities.shape, upper=capacities)
    model.add(capacity[machines], make, hours[:, None])
    model.add(capacity[machines], setup, np.round(0.2 * hours * need)[:, None])
    model.add(capacity, overtime, -1)
    return model.problem()


def _can_carry(capacities: np.ndarray, loads: np.ndarray, allowed: np.ndarray) -> bool:
    """A small LP: each workload's shares, less the largest, cover its load."""
    workload, worker = np.nonzero(allowed)
    model = Builder()
    share, largest = model.columns("share", worker.shape), model.columns("largest", loads.shape)
    model.add(model.rows("capacity", capacities.shape, upper=capacities)[worker], share)
    below, cover = model.rows("below", worker.shape, upper=0), model.rows("cover", loads.shape, lower=loads)
    model.add(below, share)
    model.add(below, largest[workload], -1)
    model.add(cover[workload], share)
    model.add(cover, largest, -1)
    problem = model.problem()
    rows = optimize.LinearConstraint(problem.matrix, problem.row_lower, problem.row_upper)
    return bool(optimize.milp(problem.cost, constraints=rows).success)
