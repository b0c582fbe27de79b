"""The three binary families on which the cut-selection paper reports its easy results."""

import numpy as np
from scipy import sparse

from hemjax.data.errors import require
from hemjax.data.problem import Problem, binary_problem
from hemjax.data.sizes import require_size


def setcover(rng: np.random.Generator, *, rows: int = 500, columns: int = 1000, density: float = 0.05) -> Problem:
    """Balas and Ho's set covering: costs 1 to 100, each column in two rows or more, no row empty."""
    nonzeros = int(rows * columns * density)
    require(min(rows, columns) >= 2 and density <= 1, "setcover needs two rows, two columns and a density up to 1")
    require(nonzeros >= max(2 * columns, rows), "setcover needs a density that gives each column two rows")
    require_size(rows, columns, nonzeros)
    column_sizes = 2 + rng.multivariate_hypergeometric(np.full(columns, rows - 2), nonzeros - 2 * columns)
    uncovered = rng.permutation(rows)
    members = []
    for size in column_sizes:
        chosen, uncovered = uncovered[:size], uncovered[size:]
        drawn = rng.choice(rows, size, replace=False)
        members.append(np.concatenate([chosen, drawn[~np.isin(drawn, chosen)]])[:size])
    return binary_problem(rng.integers(1, 101, columns), incidence(members, rows).T, row_lower=1)


def indset(rng: np.random.Generator, *, nodes: int = 500, affinity: int = 4) -> Problem:
    """Maximum independent set on a Barabasi-Albert graph: a row per clique of a partition, and per edge left over."""
    require(1 <= affinity < nodes, "indset needs an affinity of at least 1 and below the number of nodes")
    require_size(nodes * affinity, nodes, 2 * nodes * affinity)
    neighbours = _barabasi_albert(rng, nodes, affinity)
    cliques = _greedy_clique_partition(neighbours)
    clique_of = {node: index for index, clique in enumerate(cliques) for node in clique}
    edges = [[a, b] for a in range(nodes) for b in sorted(neighbours[a]) if a < b and clique_of[a] != clique_of[b]]
    groups = [clique for clique in cliques if len(clique) > 1] + edges
    return binary_problem(np.ones(nodes), incidence(groups, nodes), row_upper=1, maximize=True)


def knapsack(rng: np.random.Generator, *, items: int = 60, knapsacks: int = 12) -> Problem:
    """Multiple knapsack: weights 10 to 19, profit equal to weight, room for half the total weight."""
    require(min(items, knapsacks) >= 1, "knapsack needs at least one item and one knapsack")
    require_size(items + knapsacks, items * knapsacks, 2 * items * knapsacks)
    weights = rng.integers(10, 20, items)
    room = weights.sum() // 2
    capacities = (rng.uniform(0.4, 0.6, knapsacks) * weights.sum() / knapsacks).astype(int)
    while capacities[:-1].sum() > room:
        capacities[capacities[:-1].argmax()] -= 1
    capacities[-1] = room - capacities[:-1].sum()
    loads = sparse.kron(sparse.eye_array(knapsacks), weights[None, :])
    placements = sparse.kron(np.ones((1, knapsacks)), sparse.eye_array(items))
    return binary_problem(
        np.tile(weights, knapsacks),
        sparse.vstack([loads, placements]),
        row_upper=np.concatenate([capacities, np.ones(items)]),
        maximize=True,
    )


def incidence(groups: list, size: int) -> sparse.csr_array:
    """One row of ones per group of indices."""
    starts = np.cumsum([0, *map(len, groups)])
    return sparse.csr_array((np.ones(starts[-1]), np.concatenate(groups), starts), shape=(len(groups), size))


def _barabasi_albert(rng: np.random.Generator, nodes: int, affinity: int) -> list[set[int]]:
    neighbours: list[set[int]] = [set() for _ in range(nodes)]
    endpoints: list[int] = []  # A node stands here once per edge, so a uniform draw follows its degree.
    for node in range(affinity, nodes):
        targets = set() if endpoints else set(range(affinity))
        while len(targets) < affinity:
            targets.add(endpoints[rng.integers(len(endpoints))])
        for target in sorted(targets):
            neighbours[node].add(target)
            neighbours[target].add(node)
            endpoints += [node, target]
    return neighbours


def _greedy_clique_partition(neighbours: list[set[int]]) -> list[list[int]]:
    def densest_first(node: int) -> tuple[int, int]:
        return -len(neighbours[node]), node

    free = set(range(len(neighbours)))
    cliques = []
    for centre in sorted(free, key=densest_first):
        if centre not in free:
            continue
        clique = [centre]
        for node in sorted(neighbours[centre] & free, key=densest_first):
            if neighbours[node].issuperset(clique):
                clique.append(node)
        free.difference_update(clique)
        cliques.append(clique)
    return cliques
