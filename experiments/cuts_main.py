"""The main table: every baseline and the learned selectors, in the paper's protocol."""

from typing import Any, Literal

import tyro
from study import PAPER_PROTOCOL, Study
from tables import publish_comparisons, publish_curves

from hemjax import Arm
from hemjax.measuring.rivals import cut_baselines

LEVELS = {
    "easy": ("setcover", "indset", "knapsack"),
    "medium": ("mik", "corridor"),
    "hard": ("load-balancing", "anonymous", "miplib_mixed"),
}
NAMES = {"sbp": "SBP", "hem": "HEM", "hem-plus": "HEM+"}


def main(
    study: tyro.conf.OmitArgPrefixes[Study],
    level: Literal["easy", "medium", "hard"] = "easy",
    families: tuple[str, ...] = (),
    seeds: tuple[int, ...] = (0,),
    repeated: tuple[str, ...] = tuple(NAMES),
) -> None:
    """The `repeated` methods are trained with each of `seeds`, and the others with the first.

    The hard families do not solve in time, so they train on the primal-dual integral.
    """
    comparisons, runs, reward = {}, {}, "integral" if level == "hard" else "time"
    for family in families or LEVELS[level]:
        options: dict[str, dict[str, Any]] = {
            f"{name}, seed {seed}" if seeds[1:] else name: {"method": method, "reward": reward, "seed": seed}
            for method, name in NAMES.items()
            for seed in (seeds if method in repeated else seeds[:1])
        }
        learned = [Arm(name, study.train(family, **own)) for name, own in options.items()]
        runs[family] = {name: study.run_of(family, **own) for name, own in options.items()}
        comparisons[family] = study.compare(family, [Arm("Stock SCIP"), *cut_baselines(PAPER_PROTOCOL), *learned])
    publish_comparisons(
        study,
        f"cuts_{level}",
        comparisons,
        "Default",
        ("integral", "time") if level == "hard" else ("time", "integral"),
    )
    publish_curves(study, f"cuts_{level}", runs)


if __name__ == "__main__":
    tyro.cli(main)
