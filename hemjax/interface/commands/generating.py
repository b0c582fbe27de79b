"""The command that writes instances."""

from dataclasses import asdict, dataclass
from pathlib import Path

from tyro.conf import Positional

import hemjax


@dataclass(frozen=True, kw_only=True)
class Generate:
    family: Positional[str]
    """setcover, indset, knapsack, auctions, facility, lot-sizing, unit-commitment, assignment, job-shop, mik, corridor,
    item-placement, load-balancing or production-planning."""
    folder: Positional[Path]
    """Where to write them."""
    count: int = 100
    """How many. With --days there is one for each day."""
    seed: int = 0
    """Different seeds share no instance."""
    rows: int | None = None
    """setcover: elements to cover (500)."""
    columns: int | None = None
    """setcover: sets (1000)."""
    density: float | None = None
    """setcover: share of non-zeros (0.05)."""
    nodes: int | None = None
    """indset: nodes of the graph (500)."""
    affinity: int | None = None
    """indset: edges that each new node brings (4)."""
    items: int | None = None
    """knapsack (60), auctions (100), lot-sizing (10), mik (100), item-placement (105): items."""
    knapsacks: int | None = None
    """knapsack (12), mik (75): knapsacks."""
    bids: int | None = None
    """auctions: bids (500)."""
    customers: int | None = None
    """facility: customers (60)."""
    sites: int | None = None
    """facility: sites (40)."""
    ratio: float | None = None
    """facility: all capacity over all demand (5)."""
    load: float | None = None
    """lot-sizing: the share of the capacity that making each demand in its own period would take (1)."""
    agents: int | None = None
    """assignment: agents (10)."""
    jobs: int | None = None
    """assignment (100), job-shop (8): jobs."""
    machines: int | None = None
    """job-shop: machines (8)."""
    units: int | None = None
    """unit-commitment: thermal units (20)."""
    fleet: int | None = None
    """unit-commitment: the seed of the units, which all days share (0)."""
    days: Path | None = None
    """unit-commitment: a folder of pglib-uc's JSON files, which are written in place of random days."""
    continuous: int | None = None
    """mik: continuous variables (20)."""
    side: int | None = None
    """corridor: parcels along the grid's side (10)."""
    reserves: int | None = None
    """corridor: parcels to connect (3)."""
    slack: float | None = None
    """corridor: the budget's share above the cost of cheapest paths (0.3)."""
    bins: int | None = None
    """item-placement: bins (10)."""
    workers: int | None = None
    """load-balancing: workers (1000)."""
    workloads: int | None = None
    """load-balancing: workloads (60)."""
    products: int | None = None
    """production-planning: products (200)."""
    periods: int | None = None
    """lot-sizing (15), unit-commitment (24), production-planning (24): periods."""

    def run(self) -> int:
        paths = hemjax.generate(**{name: value for name, value in asdict(self).items() if value is not None})
        print(f"Wrote {len(paths)} instance(s) to {self.folder}.")
        return 0
