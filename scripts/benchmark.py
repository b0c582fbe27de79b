"""Train and test each family beside its rivals, and draw the tables and the plot from the raw results."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import tyro

from hemjax.data.generators import GENERATORS
from hemjax.interface import plots
from hemjax.interface.tables import show
from hemjax.measuring.evaluation import Evaluation
from hemjax.measuring.raw_results import RawResults
from hemjax.solvers.solver import MEASURE_NAMES, Measure, SolverOption
from suites import long_solves, lps, milps, tables
from suites.families import TEST_INSTANCES, TEST_SEED, Terms

MINUTES = 15


class Suite(NamedTuple):
    run: Callable[[Terms], Evaluation]
    families: str  # generators, and folders in `--data`
    measures: tuple[Measure, ...] = ("time",)
    time_limit: float = 60
    tests: int = TEST_INSTANCES
    shares: str | None = None  # the suite whose instances and training runs it uses
    repeated: str = ""  # the families that are trained with three seeds

    def defaults(self, family: str) -> dict[str, Any]:
        seeds = (0, 1, 2) if family in self.repeated.split() else (0,)
        own = {"seeds": seeds, "tests": self.tests, "time_limit": self.time_limit}
        return {"minutes": MINUTES, "test_seed": TEST_SEED, "solver": None} | own

    def measure(self, terms: Terms) -> RawResults:
        """The row "stock" gets its solver's name, as training may choose another for each family."""
        evaluation = self.run(terms)
        raw, stock = RawResults.of(evaluation.comparison, self.measures), f"stock {evaluation.solver}"
        return replace(raw, rows={stock if arm == "stock" else arm: row for arm, row in raw.rows.items()})


SUITES = {
    "milp": Suite(
        milps.run,
        "setcover indset auctions knapsack facility lot-sizing gisp network_design",
        repeated="setcover indset lot-sizing",
    ),
    "new": Suite(milps.run, "assignment job-shop"),
    "milp-larger": Suite(milps.run_larger, "setcover", shares="milp"),
    "teacher": Suite(milps.run_teacher, "setcover"),
    "large": Suite(long_solves.run, "setcover indset auctions", ("primal_integral", "integral"), 10),
    "hard": Suite(
        long_solves.run,
        "item-placement unit-commitment load-balancing reopt_bounds reopt_everything reopt_objective nn_verification",
        ("primal_integral", "integral"),
        15,
    ),
    "lp": Suite(lps.run, "load-balancing production-planning unit-commitment facility", ("time", "iterations")),
    "lp-larger": Suite(lps.run_larger, "production-planning", ("time", "iterations"), 600, 10, shares="lp"),
}


def main(
    suites: tuple[str, ...] = tuple(SUITES),
    families: tuple[str, ...] = (),
    out: Path = Path("runs/benchmark"),
    results: Path = Path(__file__).parent / "results",
    data: Path = Path("data"),
    minutes: float | None = None,
    seeds: tuple[int, ...] | None = None,
    tests: int | None = None,
    test_seed: int | None = None,
    time_limit: float | None = None,
    workers: int | None = None,
    solver: SolverOption | None = None,
    run: bool = True,
) -> None:
    """Repeating the command resumes it.

    Args:
        suites: Which to run.
        families: In place of each suite's own.
        out: Where to keep the instances, the runs, the tables and the plot.
        results: Where to keep the raw results. A family that has some is not run again.
        data: Holds a folder for each family that is not generated. A family that it lacks is skipped.
        minutes: For each training run, and for each tuner. Default: 15.
        seeds: Of the training runs. The first gives the policy, and the others stand beside it. Default: the suite's.
        tests: The most test instances. Default: the suite's.
        test_seed: Of the generated test instances.
        time_limit: Seconds per test solve. Default: the suite's.
        workers: Solver processes. Default: the cores available.
        solver: To train for. Default: as `hemjax train` chooses.
        run: Without it, only draw what there is.
    """
    given: dict[str, Any] = {"minutes": minutes, "seeds": seeds, "tests": tests, "test_seed": test_seed}
    given |= {"time_limit": time_limit, "solver": solver}
    asked = {name: value for name, value in given.items() if value is not None}
    panels = {}
    for name, suite in ((name, SUITES[name]) for name in suites):
        found = {}
        for family in families or suite.families.split():
            path, source = results / f"{name},{family}.jsonl", family if family in GENERATORS else str(data / family)
            if path.exists() or (run and (family in GENERATORS or Path(source).is_dir())):
                options = suite.defaults(family) | asked
                terms = Terms(source, out / (suite.shares or name) / family, workers, **options)
                found[family] = RawResults.kept_in(path, options, partial(suite.measure, terms), asked)
            else:
                show(f"{name}: there is no result for {family}.")
        if found:
            measure = suite.measures[0]
            sheets = tables.every_arm(found, suite.measures), tables.summary(found, measure), tables.options(found)
            show(name, *sheets)
            out.mkdir(parents=True, exist_ok=True)
            (out / f"{name}.md").write_text("\n".join(sheet.as_markdown() for sheet in sheets))
            panels[f"{name}: {MEASURE_NAMES[measure]}"] = {
                family: raw.speedup(tables.baseline_of(raw), "policy", measure).ends for family, raw in found.items()
            }
    if panels:
        plots.save_figure(plots.intervals(panels, "gain over stock, with its 95% interval"), out / "headline.png")


if __name__ == "__main__":
    tyro.cli(main)
