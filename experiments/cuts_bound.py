"""The gain in the root's bound from a fifth of one round's cuts."""

from functools import partial
from typing import Any

import tyro
from study import Study, with_rule

import hemjax
from hemjax import Arm
from hemjax.interface import plots
from hemjax.interface.sheets import Cell, Sheet
from hemjax.measuring.raw_results import steps_of
from hemjax.measuring.statistics import ratio_of_means
from hemjax.parts.cuts.rules import Rule, best_cuts, look_ahead_cuts, random_cuts

RULES: dict[str, Rule] = {"Eff": best_cuts, "Random": random_cuts, "Look-ahead": look_ahead_cuts}
RULES["All cuts"] = partial(best_cuts, ratio=1.0)
SIZES: dict[str, dict[str, Any]] = {
    "indset": {"nodes": 500},
    "mik": {"knapsacks": 75, "items": 100, "continuous": 20},
}  # Root solves are quick.


def main(
    study: tyro.conf.OmitArgPrefixes[Study],
    families: tuple[str, ...] = tuple(SIZES),
    methods: tuple[str, ...] = ("sbp", "hem", "hem-plus"),
    seeds: tuple[int, ...] = (0, 1, 2),
) -> None:
    rows: list[list[Cell]] = []
    panels = {}
    for family in families:
        policies = {name: with_rule(rule) for name, rule in RULES.items()}
        for method, seed in ((method, seed) for method in methods for seed in seeds):
            run = study.train(family, SIZES[family], method=method, reward="bound", ratio=0.2, seed=seed)
            policies[f"{method}, seed {seed}"] = hemjax.load(run)
        arms = [Arm(name, one, root_only=True) for name, one in policies.items()]
        comparison = study.compare("cuts_bound", family, arms, sizes=SIZES[family])
        gains = {name: ratio_of_means(comparison.gains(name), comparison.gains("Eff")) for name in policies}
        panels[family] = {name: gain.ends for name, gain in gains.items()}
        shares = {name: float(comparison.gains(name).mean() / comparison.gains("All cuts").mean()) for name in policies}
        rows += [
            [family, name, steps_of(policies[name]), shares[name], str(gain), f"{gain.p_value:.2g}"]
            for name, gain in gains.items()
        ]
    sheet = Sheet(["Family", "Method", "Steps", "Share of all cuts' gain", "Over Eff", "p"], rows)
    study.publish("cuts_bound", sheet, plots.intervals(panels, "gain in the bound over Eff's, with 95% interval"))


if __name__ == "__main__":
    tyro.cli(main)
