"""Ratio matters: the rule NV at different shares of the cuts."""

from functools import partial

import tyro
from study import DEFAULT, Contest, Study, with_rule
from tables import publish_records

from hemjax import Arm
from hemjax.parts.cuts.rules import best_cuts


def main(study: tyro.conf.OmitArgPrefixes[Study], families: tuple[str, ...] = ("indset", "knapsack")) -> None:
    ratios = study.pick((0.1, 0.2, 0.4, 0.8), (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8))
    rules = {f"NV at {ratio}": partial(best_cuts, by="normalised_violation", ratio=ratio) for ratio in ratios}
    contest = Contest([DEFAULT, *(Arm(name, with_rule(rules[name])) for name in rules)])
    records = {family: study.record(f"cuts_ratio,{family}", family, lambda: contest) for family in families}
    publish_records(study, "cuts_ratio", records, "Default")


if __name__ == "__main__":
    tyro.cli(main)
