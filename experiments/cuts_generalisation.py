"""Training on small instances, and testing on larger ones."""

from dataclasses import replace
from functools import partial

import tyro
from cuts_main import NAMES
from study import DEFAULT, SMALL, Contest, Study
from tables import publish_records

import hemjax
from hemjax import Arm

GROWING = {"setcover": ("rows", 500, (2, 4)), "indset": ("nodes", 500, (4, 9))}  # as in the paper
_LONGER = 4  # times the training's limit, at the small size. The paper's 300 s serve for its tests too.


def main(
    study: tyro.conf.OmitArgPrefixes[Study],
    families: tuple[str, ...] = tuple(GROWING),
    factors: tuple[int, ...] = (),
    methods: tuple[str, ...] = tuple(NAMES),
) -> None:
    """Without `factors`, the small size grows 2 and 4 times, and the paper's as in the paper."""

    def contest(family: str) -> Contest:
        learned = [Arm(NAMES[method], hemjax.load(study.train_selector(family, method))) for method in methods]
        return Contest([DEFAULT, *learned])

    records, testing = {}, replace(study, time_limit=study.pick(_LONGER, 1) * study.limit)
    for family in families:
        option, size, published = GROWING[family]
        for factor in factors or study.pick((2, 4), published):
            sizes = {option: factor * study.pick(SMALL[family][option], size)}
            name = f"cuts_generalisation,{family},factor={factor}"
            records[f"{family}, {factor}x"] = testing.record(
                name, family, partial(contest, family), options={"methods": methods}, sizes=sizes
            )
    publish_records(study, "cuts_generalisation", records, "Default")


if __name__ == "__main__":
    tyro.cli(main)
