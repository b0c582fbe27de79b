"""The table and plot that most studies end with: each arm against one baseline, for each family."""

from collections.abc import Mapping

from study import Study, ends, steps_of

from hemjax.interface import plots
from hemjax.interface.sheets import Cell, Sheet
from hemjax.measuring.comparison import Comparison
from hemjax.solvers.solver import Measure

_HEADERS: dict[Measure, str] = {"time": "Seconds", "integral": "Integral", "iterations": "Iterations"}


def publish_comparisons(
    study: Study, name: str, comparisons: Mapping[str, Comparison], baseline: str, measures: tuple[Measure, Measure]
) -> None:
    """The plot shows the first measure."""
    rows: list[list[Cell]] = []
    for family, comparison in comparisons.items():
        for arm in comparison.results:
            rows.append(
                [
                    family,
                    arm,
                    steps_of(comparison.policies[arm]),
                    f"{comparison.solved(arm)}/{len(comparison.flat(arm))}",
                    comparison.wrong(arm),
                ]
            )
            for measure in measures:
                gain = comparison.speedup(baseline, arm, measure)
                rows[-1] += [comparison.shown_mean(arm, measure), str(gain), f"{gain.p_value:.2g}"]
    headers = [text for measure in measures for text in (_HEADERS[measure], f"{baseline} over it", "p")]
    panels = {
        family: {arm: ends(comparison.speedup(baseline, arm, measures[0])) for arm in comparison.results}
        for family, comparison in comparisons.items()
    }
    label = f"{measures[0]}: {baseline} over it, with 95% interval"
    study.publish(
        name, Sheet(["Family", "Method", "Steps", "Solved", "Wrong", *headers], rows), plots.intervals(panels, label)
    )
