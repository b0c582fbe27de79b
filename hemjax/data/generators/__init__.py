"""Seeded instance families. A generator takes a random generator first and its sizes as keywords."""

from collections.abc import Callable

from hemjax.data.generators.auctions import auctions
from hemjax.data.generators.binary import indset, knapsack, setcover
from hemjax.data.generators.commitment import unit_commitment
from hemjax.data.generators.mixed import corridor, facility, lot_sizing, mik
from hemjax.data.generators.planning import item_placement, load_balancing, production_planning
from hemjax.data.generators.scheduling import assignment, job_shop
from hemjax.data.problem import Problem

GENERATORS: dict[str, Callable[..., Problem]] = {
    "setcover": setcover,
    "indset": indset,
    "knapsack": knapsack,
    "auctions": auctions,
    "facility": facility,
    "lot-sizing": lot_sizing,
    "unit-commitment": unit_commitment,
    "assignment": assignment,
    "job-shop": job_shop,
    "mik": mik,
    "corridor": corridor,
    "item-placement": item_placement,
    "load-balancing": load_balancing,
    "production-planning": production_planning,
}
