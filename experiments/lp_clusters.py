"""How the learned order depends on the split, the number of clusters and the pooling."""

from typing import Any

import tyro
from study import Contest, Study
from tables import publish_records

import hemjax
from hemjax import Arm, Policy

CHANGES: dict[str, tuple[Any, ...]] = {
    "split": ("blocks", "names", "structure", "hypergraph", "single"),
    "clusters": (5, 50),
    "pooling": ("max", "min"),
}


def main(study: tyro.conf.OmitArgPrefixes[Study], family: str = "item-placement", solver: str = "clp") -> None:
    """Each run changes one option of: 20 contiguous blocks with mean pooling."""
    base: dict[str, Any] = {"method": "reorder", "solver": solver, "relax": True, "split": "blocks"}

    def contest() -> Contest:
        runs = {f"{name} {one}": study.train(family, **base | {name: one}) for name in CHANGES for one in CHANGES[name]}
        return Contest([Arm("stock", Policy(solver=hemjax.load(runs["split blocks"]).backend))], runs)

    record = study.record(f"lp_clusters,{family},{solver}", family, contest, ("iterations", "time"), relax=True)
    publish_records(study, "lp_clusters", {f"{family}, {solver}": record}, "stock")


if __name__ == "__main__":
    tyro.cli(main)
