"""The learned order alone, for each solver and family, beside a seed change, random orders and the best fixed one."""

import tyro
from study import Study
from tables import publish_comparisons

from hemjax import Arm, Policy
from hemjax.measuring.rivals import controls


def main(
    study: tyro.conf.OmitArgPrefixes[Study],
    families: tuple[str, ...] = ("item-placement",),
    solvers: tuple[str, ...] = ("clp", "highs", "scip", "gurobi"),
    splits: tuple[str, ...] = ("blocks", "single"),
) -> None:
    """The licence that comes with gurobipy takes item placement, but not the larger families."""
    comparisons = {}
    for family, solver in ((family, solver) for family in families for solver in solvers):
        policies = {one: study.train(family, method="reorder", solver=solver, split=one, relax=True) for one in splits}
        backend = policies[splits[0]].backend
        arms = [Arm("stock", Policy(solver=backend)), *controls(policies[splits[0]])]
        arms += [Arm(f"learned, {split}", policy) for split, policy in policies.items()]
        comparisons[f"{family}, {backend}"] = study.compare(family, arms, relax=True)
    publish_comparisons(study, f"lp_solvers_{'_'.join(families)}", comparisons, "stock", ("iterations", "time"))


if __name__ == "__main__":
    tyro.cli(main)
