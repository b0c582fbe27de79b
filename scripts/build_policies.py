"""Rebuild the policies that ship in the package, from generated instances."""

from pathlib import Path
from typing import Any

import tyro

import hemjax
from hemjax.policy.file import SHIPPED
from suites.families import LARGE_SIZES, TARGET_SEED, prepare

RECIPES: dict[str, tuple[str, dict[str, Any]]] = {
    "setcover": ("setcover", {"solver": "scip"}),
    "indset": ("indset", {"solver": "scip"}),
    "auctions": ("auctions", {"solver": "scip"}),
    "knapsack": ("knapsack", {"solver": "scip", "minutes": 2}),
    "item-placement-lp": ("item-placement", {"relax": True, "minutes": 2}),
    "load-balancing-lp": ("load-balancing", {"relax": True, "minutes": 12, "workers": 1}),
    "indset-hem": ("indset", {"method": "hem", "share_root": True, "minutes": 6000, "time_limit": 5}),
    "indset-bound": (
        "indset",
        {"method": "hem-plus", "reward": "bound", "ratio": 0.2, "minutes": 0.5, "time_limit": 5},
    ),
}
_INSTANCES: dict[str, dict[str, int]] = {
    "load-balancing-lp": {"count": 50},
    "indset-hem": {"count": 400, "nodes": 300},
    "indset-bound": {"count": 60},
}
_TARGETS = 16
_TARGET_OPTIONS: dict[str, Any] = {"minutes": 9, "time_limit": 6, "parts": ["settings", "local_search", "prediction"]}


def main(out: Path = Path("runs/policies"), names: tuple[str, ...] = tuple(RECIPES)) -> None:
    """Train each policy in a folder under `out`, where a repeated command resumes."""
    for name in names:
        family, options = RECIPES[name]
        training, _ = prepare(family, out / name, **_INSTANCES.get(name, {}))
        policy = hemjax.train(training, run := out / name / "run", **options)
        if name in LARGE_SIZES:
            targets = out / name / "targets"
            hemjax.generate(family, targets, count=_TARGETS, seed=TARGET_SEED, **LARGE_SIZES[name])
            policy = hemjax.train(
                training, out / name / "target-run", target=targets, start_from=run, **_TARGET_OPTIONS
            )
        hemjax.save(policy, SHIPPED / f"{name}.safetensors")


if __name__ == "__main__":
    tyro.cli(main)
