"""What HEM loses without its upper level, without a learned ratio, and without its order."""

import tyro
from study import PAPER_PROTOCOL, Study
from tables import publish_comparisons

from hemjax import Arm

NAMES = {"hem-ratio-order": "HEM-ratio-order", "hem-ratio": "HEM-ratio", "hem-no-h": "HEM w/o H", "hem": "HEM"}


def main(study: tyro.conf.OmitArgPrefixes[Study], families: tuple[str, ...] = ("indset",), seed: int = 0) -> None:
    comparisons = {}
    for family in families:
        arms = [
            Arm(name, study.train(family, method=method, reward="time", seed=seed)) for method, name in NAMES.items()
        ]
        comparisons[family] = study.compare(family, [Arm("Default", PAPER_PROTOCOL), *arms])
    publish_comparisons(study, "cuts_ablations", comparisons, "Default", ("time", "integral"))


if __name__ == "__main__":
    tyro.cli(main)
