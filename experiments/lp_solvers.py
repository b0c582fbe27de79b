"""The learned order alone, for each solver and family, beside a seed change, random orders and the best fixed one."""

from itertools import product
from typing import Any

import tyro
from study import Study
from tables import publish_comparisons, publish_curves

from hemjax import Arm, Policy
from hemjax.measuring.rivals import controls


def main(
    study: tyro.conf.OmitArgPrefixes[Study],
    families: tuple[str, ...] = ("item-placement",),
    solvers: tuple[str, ...] = ("clp", "highs", "scip", "gurobi"),
    splits: tuple[str, ...] = ("structure", "single"),
) -> None:
    """The licence that comes with gurobipy takes item placement, but not the larger families."""
    comparisons, runs = {}, {}
    for family, solver in product(families, solvers):
        options: dict[str, Any] = {"method": "reorder", "solver": solver, "relax": True}
        policies = {split: study.train(family, **options, split=split) for split in splits}
        backend = policies[splits[0]].backend
        arms = [Arm("stock", Policy(solver=backend)), *controls(policies[splits[0]])]
        arms.append(Arm(f"untrained, {splits[0]}", study.initial(family, **options, split=splits[0])))
        arms += [Arm(f"learned, {split}", policy) for split, policy in policies.items()]
        comparisons[label := f"{family}, {backend}"] = study.compare(family, arms, relax=True)
        runs[label] = {split: study.run_of(family, **options, split=split) for split in splits}
    publish_curves(study, f"lp_solvers_{'_'.join(families)}", runs)
    publish_comparisons(study, f"lp_solvers_{'_'.join(families)}", comparisons, "stock", ("iterations", "time"))


if __name__ == "__main__":
    tyro.cli(main)
