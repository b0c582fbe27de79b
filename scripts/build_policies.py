"""Rebuild the policies that ship in the package, from generated instances."""

from pathlib import Path
from typing import Any

import tyro
from families import prepare

import hemjax
from hemjax.learning.policy_file import SHIPPED

RECIPES: dict[str, tuple[str, dict[str, Any]]] = {
    "setcover": ("setcover", {}),
    "indset": ("indset", {"minutes": 3}),
    "knapsack": ("knapsack", {"minutes": 2}),
    "item-placement-lp": ("item-placement", {"relax": True}),
    "indset-bound": ("indset", {"method": "hem-plus", "reward": "bound", "ratio": 0.2, "minutes": 1}),
}


def main(out: Path = Path("runs/policies"), names: tuple[str, ...] = tuple(RECIPES)) -> None:
    """Train each policy in a folder under `out`, where a repeated command resumes."""
    for name in names:
        family, options = RECIPES[name]
        training, _ = prepare(family, out / family)
        hemjax.save(hemjax.train(training, out / name, **options), SHIPPED / f"{name}.safetensors")


if __name__ == "__main__":
    tyro.cli(main)
