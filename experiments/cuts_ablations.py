"""What HEM loses without its upper level, a learned ratio, its order, or any training."""

from functools import partial

import tyro
from study import DEFAULT, Contest, Study, untrained
from tables import publish_records

NAMES = {"hem-ratio-order": "HEM-ratio-order", "hem-ratio": "HEM-ratio", "hem-no-h": "HEM w/o H", "hem": "HEM"}


def main(
    study: tyro.conf.OmitArgPrefixes[Study], families: tuple[str, ...] = ("indset", "knapsack"), seed: int = 0
) -> None:
    def contest(family: str) -> Contest:
        runs = {name: study.train_selector(family, one, seed=seed) for one, name in NAMES.items()}
        return Contest([DEFAULT, untrained("HEM", runs["HEM"])], runs)

    records = {
        family: study.record(f"cuts_ablations,{family},seed={seed}", family, partial(contest, family))
        for family in families
    }
    publish_records(study, "cuts_ablations", records, "Default")


if __name__ == "__main__":
    tyro.cli(main)
