"""Whether HEM's result repeats: several training seeds, each tested with several of the solver's seeds."""

from functools import partial

import tyro
from study import PAPER_PROTOCOL, Contest, Study
from tables import publish_records

from hemjax.measuring.rivals import cut_baselines


def main(
    study: tyro.conf.OmitArgPrefixes[Study],
    families: tuple[str, ...] = ("indset", "knapsack"),
    seeds: tuple[int, ...] = (0, 1, 2),
    solver_seeds: int = 3,
) -> None:
    def contest(family: str) -> Contest:
        runs = {f"HEM, seed {seed}": study.train_selector(family, "hem", seed=seed) for seed in seeds}
        return Contest(cut_baselines(PAPER_PROTOCOL), {"SBP": study.train_selector(family, "sbp"), **runs})

    record = partial(study.record, options={"seeds": seeds}, solver_seeds=solver_seeds)
    records = {family: record(f"cuts_seeds,{family}", family, partial(contest, family)) for family in families}
    publish_records(study, "cuts_seeds", records, "Default")


if __name__ == "__main__":
    tyro.cli(main)
