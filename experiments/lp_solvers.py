"""The learned order alone, for each solver and family, beside a seed change, random orders and the best fixed one."""

from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import tyro
from study import Contest, Study, untrained
from tables import publish_records

import hemjax
from hemjax import Arm, Policy
from hemjax.measuring.rivals import controls

CHEAPER: dict[str, dict[str, Any]] = {
    "light pointer": {"split": "structure", "axes": "columns", "layers": 0, "width": 32},
    "scores": {"split": "single"},
}


def main(
    study: tyro.conf.OmitArgPrefixes[Study],
    families: tuple[str, ...] = ("item-placement",),
    solvers: tuple[str, ...] = ("clp", "highs", "scip", "gurobi"),
    seeds: tuple[int, ...] = (0,),
    solves: int = 10_000,
) -> None:
    """The licence that comes with gurobipy takes item placement, but not the larger families."""

    def contest(family: str, solver: str) -> Contest:
        train = partial(study.train, family, method="reorder", solver=solver, relax=True, solves=solves)
        runs = {f"pointer, seed {seed}": train(split="structure", seed=seed) for seed in seeds}
        first = hemjax.load(next(iter(runs.values())))
        starts = [untrained(name, run) for name, run in runs.items()]
        rules = [replace(arm, policy=arm.policy.but(training={})) for arm in controls(first)]  # They took no steps.
        arms = [Arm("stock", Policy(solver=first.backend)), *rules, *starts]
        return Contest(arms, runs | {name: train(**own, seed=seeds[0]) for name, own in CHEAPER.items()})

    records = {
        f"{family}, {solver}": study.record(
            f"lp_solvers,{family},{solver}",
            family,
            partial(contest, family, solver),
            ("iterations", "time"),
            {"seeds": seeds, "solves": solves},
            relax=True,
        )
        for family, solver in product(families, solvers)
    }
    publish_records(study, "lp_solvers", records, "stock")


if __name__ == "__main__":
    tyro.cli(main)
