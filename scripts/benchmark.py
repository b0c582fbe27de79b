"""Train and test each family beside its rivals, and draw the tables and the plot from the raw results."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import tyro

from hemjax.data.generators import GENERATORS
from hemjax.interface import plots
from hemjax.interface.sheets import Cell, Sheet
from hemjax.interface.tables import show
from hemjax.measuring.comparison import Comparison
from hemjax.measuring.raw_results import RawResults
from hemjax.solvers.solver import MEASURE_NAMES, Measure, SolverOption
from suites import long_solves, lps, milps
from suites.families import TEST_INSTANCES, TEST_SEED, Terms


class Suite(NamedTuple):
    run: Callable[[Terms], Comparison]
    families: str  # generators, and folders in `--data`
    measures: tuple[Measure, ...] = ("time",)
    time_limit: float = 60
    tests: int = TEST_INSTANCES
    shares: str | None = None  # the suite whose instances and training runs it uses


SUITES = {
    "milp": Suite(milps.run, "setcover indset auctions knapsack facility lot-sizing gisp network_design"),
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
    minutes: float = 15,
    seeds: tuple[int, ...] = (0,),
    tests: int | None = None,
    test_seed: int = TEST_SEED,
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
        minutes: For each training run, and for each tuner.
        seeds: Of the training runs. The first gives the policy, and the others stand beside it.
        tests: The most test instances. Default: the suite's.
        test_seed: Of the generated test instances.
        time_limit: Seconds per test solve. Default: the suite's.
        workers: Solver processes. Default: the cores available.
        solver: To train for. Default: as `hemjax train` chooses.
        run: Without it, only draw what there is.
    """
    panels = {}
    for name, suite in ((name, SUITES[name]) for name in suites):
        found = {}
        for family in families or suite.families.split():
            path, source = results / f"{name},{family}.jsonl", family if family in GENERATORS else str(data / family)
            if run and not path.exists() and (family in GENERATORS or Path(source).is_dir()):
                limits = time_limit or suite.time_limit, tests or suite.tests
                terms = Terms(
                    source, out / (suite.shares or name) / family, minutes, *limits, test_seed, seeds, workers, solver
                )
                RawResults.of(suite.run(terms), suite.measures).write(path)
            if path.exists():
                found[family] = RawResults.read(path)
            else:
                show(f"{name}: there is no result for {family}.")
        if found:
            out.mkdir(parents=True, exist_ok=True)
            show(name, sheet := sheet_of(found, suite.measures))
            (out / f"{name}.md").write_text(sheet.as_markdown())
            gains = {
                family: one.speedup(baseline_of(one), "policy", suite.measures[0]) for family, one in found.items()
            }
            panels[f"{name}: {MEASURE_NAMES[suite.measures[0]]}"] = {family: one.ends for family, one in gains.items()}
    if panels:
        plots.save_figure(plots.intervals(panels, "gain over stock, with its 95% interval"), out / "headline.png")


def baseline_of(raw: RawResults) -> str:
    """The row "stock" is the policy's own solver. A MILP is held against SCIP, whichever training chose."""
    return "stock SCIP" if "stock SCIP" in raw.rows else "stock"


def sheet_of(found: dict[str, RawResults], measures: tuple[Measure, ...]) -> Sheet:
    rows: list[list[Cell]] = []
    for family, raw in found.items():
        for arm, row in raw.rows.items():
            over = raw.speedup(arm, "policy", measures[0])
            rows.append([family, arm, " ".join(row.parts), row.solved, row.wrong, f"{row.gap:.1%}", row.nodes])
            rows[-1] += [
                *(raw.mean(arm, one) for one in measures),
                str(raw.speedup(baseline_of(raw), arm, measures[0])),
            ]
            rows[-1] += [str(over), f"{over.p_value:.2g}"]
    means = [MEASURE_NAMES[one].capitalize() for one in measures]
    return Sheet(
        ["Family", "", "Parts", "Solved", "Wrong", "Gap", "Nodes", *means, "Over stock", "The policy over it", "p"],
        rows,
    )


if __name__ == "__main__":
    tyro.cli(main)
