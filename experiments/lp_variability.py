"""The iterations of one LP over random orders and over seeds, for each solver."""

import tyro
from study import Study

import hemjax
from hemjax.interface import plots
from hemjax.interface.sheets import Sheet
from hemjax.interface.tables import variability_sheet


def main(
    study: tyro.conf.OmitArgPrefixes[Study],
    family: str = "item-placement",
    solvers: tuple[str, ...] = ("highs", "clp", "scip", "gurobi"),
) -> None:
    path = min(study.instances(family, "test").iterdir())
    options = {"draws": study.pick(10, 100), "workers": study.workers, "scheduler": study.scheduler}
    found = [hemjax.variability(path, solver=solver, relax=True, quiet=True, **options) for solver in solvers]
    rows = [[one.solver, *row] for one in found for row in variability_sheet(one).rows]
    panels = {f"{one.solver}: iterations": {varied: one.values(varied) for varied in one.runs} for one in found}
    sheet = Sheet(["Solver", *variability_sheet(found[0]).headers], rows)
    study.publish("lp_variability", sheet, plots.strips(panels, width=3.4))


if __name__ == "__main__":
    tyro.cli(main)
