"""The main table: every baseline and the learned selectors, in the paper's protocol."""

from functools import partial
from typing import Literal

import tyro
from study import PAPER_PROTOCOL, Contest, Study, untrained
from tables import publish_records

from hemjax import Arm
from hemjax.measuring.rivals import cut_baselines

LEVELS = {
    "easy": ("setcover", "indset", "knapsack"),
    "medium": ("mik", "corridor"),
    "hard": ("load-balancing", "anonymous", "miplib_mixed"),
}
NAMES = {"sbp": "SBP", "hem": "HEM", "hem-plus": "HEM+"}
_BRIEF_SAMPLES = 256  # HEM+'s start takes up to 240 solves more.


def main(
    study: tyro.conf.OmitArgPrefixes[Study],
    level: Literal["easy", "medium", "hard"] = "easy",
    families: tuple[str, ...] = (),
    seed: int = 0,
    methods: tuple[str, ...] = tuple(NAMES),
) -> None:
    """The hard families do not solve in time, so they train on the primal-dual integral."""
    measures: tuple = ("integral", "time") if level == "hard" else ("time", "integral")

    def contest(family: str) -> Contest:
        runs = {NAMES[one]: study.train_selector(family, one, reward=measures[0], seed=seed) for one in methods}
        if "hem-plus" in methods:
            brief = {"reward": measures[0], "seed": seed, "solves": _BRIEF_SAMPLES}
            runs["HEM+, 500 solves"] = study.train_selector(family, "hem-plus", **brief)
        start = [untrained("HEM", runs["HEM"])] if "hem" in methods else []
        return Contest([Arm("Stock SCIP"), *cut_baselines(PAPER_PROTOCOL), *start], runs)

    options = {"methods": methods}
    records = {
        family: study.record(f"cuts_main,{family},seed={seed}", family, partial(contest, family), measures, options)
        for family in families or LEVELS[level]
    }
    publish_records(study, f"cuts_{level}" + f"_seed_{seed}" * bool(seed), records, "Default")


if __name__ == "__main__":
    tyro.cli(main)
