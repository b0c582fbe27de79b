"""Rebuild the policies that ship in the package, from generated instances."""

from pathlib import Path

import tyro
from families import prepare

import hemjax
from hemjax.learning.policy_file import SHIPPED

MINUTES = {"setcover": 4, "indset": 3, "knapsack": 2}


def main(out: Path = Path("runs/policies"), families: tuple[str, ...] = tuple(MINUTES)) -> None:
    """Train each policy in a folder under `out`, where a repeated command resumes."""
    for family in families:
        training, _ = prepare(family, out / family)
        policy = hemjax.train(training, out / family / "run", minutes=MINUTES[family])
        hemjax.save(policy, SHIPPED / f"{family}.safetensors")


if __name__ == "__main__":
    tyro.cli(main)
