"""Combinatorial auctions, with the constants of Gasse et al. (2019)."""

import numpy as np

from hemjax.data.errors import require
from hemjax.data.generators.binary import incidence
from hemjax.data.problem import Problem, binary_problem
from hemjax.data.sizes import require_size

_MOST_ITEMS = 5000  # Each pair of items has a relationship, so memory grows with the square.
_CHANCE_OF_ANOTHER_ITEM = 0.7
_MOST_BIDS_OF_A_BIDDER = 6
_PRIVATE_DEVIATION = 50  # from an item's common value, which is 1 to 100
_SYNERGY = 1.2  # A bundle of n items is worth n ** 1.2 more than its items.
_BUDGET, _RESALE = 1.5, 0.5  # A substitute's highest price and lowest common value, over the first bundle's.


def auctions(rng: np.random.Generator, *, items: int = 100, bids: int = 500) -> Problem:
    """Leyton-Brown's arbitrary relationships: accept the best-paying bids, at most one per item and per bidder."""
    require(2 <= items <= _MOST_ITEMS and bids >= 1, f"auctions needs 2 to {_MOST_ITEMS:,} items, and a bid")
    require_size(items + bids // 3, bids, 6 * bids)
    values = rng.uniform(1, 100, items)
    related = np.triu(rng.random((items, items)), k=1)
    related += related.T
    related /= related.sum(axis=1, keepdims=True)
    bundles: list[list[int]] = []
    prices: list[float] = []
    rows = items
    while len(bundles) < bids:
        offers = _bidder(rng, values, related)[: bids - len(bundles)]
        # A row of the bidder's own lets only one bid win. Two bids need none, as they share an item.
        own_row = [rows] if len(offers) > 2 else []
        rows += len(own_row)
        bundles += [[*bundle, *own_row] for bundle, _ in offers]
        prices += [price for _, price in offers]
    matrix = incidence(bundles, rows).T.tocsr()
    return binary_problem(np.array(prices), matrix[np.diff(matrix.indptr) > 0], row_upper=1, maximize=True)


def _bidder(rng: np.random.Generator, values: np.ndarray, related: np.ndarray) -> list[tuple[tuple[int, ...], float]]:
    """One bidder's bundles and prices: a first choice, and substitutes of its size that each share an item with it."""
    interests = rng.random(len(values))
    private_values = values + _PRIVATE_DEVIATION * (2 * interests - 1)

    def draw(weights: np.ndarray) -> int:
        return int(rng.choice(len(weights), p=weights / weights.sum()))

    def grow(bundle: list[int], size: int) -> tuple[int, ...]:
        while len(bundle) < size:
            weights = interests * related[bundle].mean(axis=0)
            weights[bundle] = 0
            bundle.append(draw(weights))
        return tuple(sorted(bundle))

    def price(bundle: tuple[int, ...]) -> float:
        return float(private_values.take(bundle).sum() + len(bundle) ** _SYNERGY)

    size = min(rng.geometric(1 - _CHANCE_OF_ANOTHER_ITEM), len(values))
    first = grow([draw(interests)], size)
    budget, resale = _BUDGET * price(first), _RESALE * values.take(first).sum()
    substitutes = sorted({grow([item], size) for item in first} - {first}, key=price, reverse=True)
    wanted = [one for one in (first, *substitutes) if 0 < price(one) <= budget and values.take(one).sum() >= resale]
    return [(bundle, price(bundle)) for bundle in wanted[:_MOST_BIDS_OF_A_BIDDER]]
