"""Which options make a selector learn sooner. It chooses HEM+'s defaults, so it does not use the test instances."""

from typing import Any

import tyro
from study import DEFAULT, Contest, Study
from tables import publish_records

VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "HEM": ("hem", {}),
    "HEM, PPO": ("hem", {"loss": "ppo", "epochs": 4}),
    "HEM, fast ratio": ("hem", {"upper_rate": 5e-3}),
    "HEM+, no PPO": ("hem-plus", {"epochs": 1}),
    "HEM+": ("hem-plus", {}),
}


def main(
    study: tyro.conf.OmitArgPrefixes[Study], nodes: int = 160, solves: int = 320, seeds: tuple[int, ...] = (0, 1)
) -> None:
    """On small independent sets. With a window of 5, each run keeps its last weights."""
    sizes = {"nodes": nodes}

    def contest() -> Contest:
        runs = {
            f"{name}, seed {seed}": study.train_selector(
                "indset", method, sizes, solves=solves, seed=seed, window=5, **own
            )
            for name, (method, own) in VARIANTS.items()
            for seed in seeds
        }
        return Contest([DEFAULT], runs)

    name = f"cuts_learning,nodes={nodes},solves={solves}"
    record = study.record(name, "indset", contest, options={"seeds": seeds}, purpose="choice", sizes=sizes)
    publish_records(study, "cuts_learning", {f"indset, {nodes} nodes": record}, "Default")


if __name__ == "__main__":
    tyro.cli(main)
