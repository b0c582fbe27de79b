"""Order matters: the spread of time when the same cuts are added in random orders."""

from functools import partial

import numpy as np
import tyro
from study import PAPER_PROTOCOL, Contest, Study, with_rule

from hemjax import Arm
from hemjax.data.layout import with_own_seed
from hemjax.interface import plots
from hemjax.interface.sheets import Cell, Sheet
from hemjax.parts.cuts.rules import Rule, random_cuts, shuffled_best_cuts

RULES: dict[str, Rule] = {"RandomAll": partial(random_cuts, ratio=1.0), "RandomNV": shuffled_best_cuts}
SEEDS = "Default, seeds alone"


def main(study: tyro.conf.OmitArgPrefixes[Study], families: tuple[str, ...] = ("indset", "knapsack")) -> None:
    draws, panels = study.pick(4, 10), {}
    arms = {
        name: [Arm(f"{name} {draw}", with_rule(partial(with_own_seed, rule, draw))) for draw in range(draws)]
        for name, rule in RULES.items()
    }
    by_order, by_seed = Contest([arm for own in arms.values() for arm in own]), Contest([Arm(SEEDS, PAPER_PROTOCOL)])
    rows: list[list[Cell]] = []
    for family in families:
        orders = study.record(f"cuts_order,{family}", family, lambda: by_order, ["time"])
        seeds = study.record(f"cuts_order,{family},seeds", family, lambda: by_seed, ["time"], solver_seeds=draws)
        times = {name: np.hstack([orders.values(arm.name, "time") for arm in own]) for name, own in arms.items()}
        times[SEEDS] = seeds.values(SEEDS, "time")
        spreads = {name: np.log(values).std(axis=1, ddof=1) for name, values in times.items()}
        rows += [[family, name, float(times[name].mean()), float(spreads[name].mean())] for name in times]
        panels[f"{family}: each instance's deviation of log time"] = spreads
    sheet = Sheet(["Family", "Varied", "Mean seconds", "Deviation of log time"], rows)
    study.publish("cuts_order", sheet, plots.strips(panels))


if __name__ == "__main__":
    tyro.cli(main)
