"""Training on small instances, and testing on larger ones."""

import tyro
from cuts_main import NAMES
from study import PAPER_PROTOCOL, SMALL, Study
from tables import publish_comparisons

from hemjax import Arm

GROWING = {"setcover": ("rows", 500, (2, 4)), "indset": ("nodes", 500, (4, 9))}


def main(study: tyro.conf.OmitArgPrefixes[Study], families: tuple[str, ...] = tuple(GROWING)) -> None:
    comparisons = {}
    for family in families:
        arms = [Arm(name, study.train(family, method=method, reward="time", seed=0)) for method, name in NAMES.items()]
        option, size, factors = GROWING[family]
        for factor in study.pick((2,), factors):
            sizes = {option: factor * study.pick(SMALL[family][option], size)}
            comparisons[f"{family}, {factor}x"] = study.compare(
                family, [Arm("Default", PAPER_PROTOCOL), *arms], **sizes
            )
    publish_comparisons(study, "cuts_generalisation", comparisons, "Default", ("time", "integral"))


if __name__ == "__main__":
    tyro.cli(main)
