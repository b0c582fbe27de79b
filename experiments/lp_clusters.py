"""How the learned order depends on the split, the number of clusters and the pooling."""

from typing import Any

import tyro
from study import Study
from tables import publish_comparisons

from hemjax import Arm, Policy

CHANGES: dict[str, tuple[Any, ...]] = {
    "split": ("blocks", "names", "structure", "hypergraph", "single"),
    "clusters": (5, 50),
    "pooling": ("max", "min"),
}


def main(study: tyro.conf.OmitArgPrefixes[Study], family: str = "item-placement", solver: str = "clp") -> None:
    """Each run changes one option of: 20 contiguous blocks with mean pooling."""
    base: dict[str, Any] = {"method": "reorder", "solver": solver, "relax": True, "split": "blocks"}
    arms = [
        Arm(f"{name} {value}", study.train(family, **base | {name: value}))
        for name in CHANGES
        for value in CHANGES[name]
    ]
    comparison = study.compare(family, [Arm("stock", Policy(solver=arms[0].policy.backend)), *arms], relax=True)
    publish_comparisons(study, "lp_clusters", {f"{family}, {solver}": comparison}, "stock", ("iterations", "time"))


if __name__ == "__main__":
    tyro.cli(main)
