"""What HEM loses without its upper level, without a learned ratio, and without its order."""

from functools import partial

import tyro
from study import DEFAULT, Contest, Study
from tables import publish_records

NAMES = {"hem-ratio-order": "HEM-ratio-order", "hem-ratio": "HEM-ratio", "hem-no-h": "HEM w/o H", "hem": "HEM"}


def main(
    study: tyro.conf.OmitArgPrefixes[Study], families: tuple[str, ...] = ("indset", "knapsack"), seed: int = 0
) -> None:
    def contest(family: str) -> Contest:
        return Contest([DEFAULT], {name: study.train_selector(family, one, seed=seed) for one, name in NAMES.items()})

    records = {
        family: study.record(f"cuts_ablations,{family},seed={seed}", family, partial(contest, family))
        for family in families
    }
    publish_records(study, "cuts_ablations", records, "Default")


if __name__ == "__main__":
    tyro.cli(main)
