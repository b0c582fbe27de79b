"""Order matters: the spread of time when the same cuts are added in random orders."""

from functools import partial

import numpy as np
import tyro
from study import PAPER_PROTOCOL, Study, with_rule

from hemjax import Arm
from hemjax.data.layout import with_own_seed
from hemjax.interface import plots
from hemjax.interface.sheets import Cell, Sheet
from hemjax.parts.cuts.rules import Rule, random_cuts, shuffled_best_cuts

RULES: dict[str, Rule] = {"RandomAll": partial(random_cuts, ratio=1.0), "RandomNV": shuffled_best_cuts}


def main(study: tyro.conf.OmitArgPrefixes[Study], families: tuple[str, ...] = ("indset", "knapsack")) -> None:
    draws, panels = range(study.pick(4, 10)), {}
    rows: list[list[Cell]] = []
    for family in families:
        policies = {(name, n): with_rule(partial(with_own_seed, RULES[name], n)) for name in RULES for n in draws}
        orders = study.compare(family, [Arm(str(key), policy) for key, policy in policies.items()])
        times = {name: np.hstack([orders.values(str((name, draw))) for draw in draws]) for name in RULES}
        times["Default, seeds alone"] = study.compare(family, [Arm("", PAPER_PROTOCOL)], seeds=len(draws)).values("")
        spreads = {name: np.log(values).std(axis=1, ddof=1) for name, values in times.items()}
        rows += [[family, name, float(times[name].mean()), float(spreads[name].mean())] for name in times]
        panels[f"{family}: each instance's deviation of log time"] = spreads
    study.publish(
        "cuts_order", Sheet(["Family", "Varied", "Mean seconds", "Deviation of log time"], rows), plots.strips(panels)
    )


if __name__ == "__main__":
    tyro.cli(main)
