"""What makes HEM+ learn sooner: each option at a few hundred solves, beside HEM at the paper's 3,200."""

from typing import Any

import tyro
from study import PAPER_PROTOCOL, Study
from tables import publish_comparisons, publish_curves

from hemjax import Arm

CHANGES: dict[str, dict[str, Any]] = {
    "HEM+": {},
    "with PPO": {"loss": "ppo", "epochs": 4},
    "with a slow ratio": {"upper_rate": 5e-4},
    "with a window of 3": {"window": 3},
}


def main(study: tyro.conf.OmitArgPrefixes[Study], families: tuple[str, ...] = ("indset",), solves: int = 500) -> None:
    comparisons, runs = {}, {}
    for family in families:
        options: dict[str, dict[str, Any]] = {"HEM": {"method": "hem", "reward": "time", "seed": 0}}
        options |= {
            name: {"method": "hem-plus", "solves": solves, "share_root": True, **changes}
            for name, changes in CHANGES.items()
        }
        arms = [Arm(name, study.train(family, **own)) for name, own in options.items()]
        arms.append(Arm("HEM+ before any reward", study.initial(family, **options["HEM+"])))
        comparisons[family] = study.compare(family, [Arm("Default", PAPER_PROTOCOL), *arms])
        runs[family] = {name: study.run_of(family, **own) for name, own in options.items()}
    publish_comparisons(study, "cuts_learning", comparisons, "Default", ("time", "integral"))
    publish_curves(study, "cuts_learning", runs)


if __name__ == "__main__":
    tyro.cli(main)
