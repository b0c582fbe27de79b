"""The table and plot that most studies end with: each arm against one baseline, for each family."""

import math
from collections.abc import Mapping
from pathlib import Path

from study import Study, ends, steps_of

from hemjax.data.storage import read_lines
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


def publish_curves(study: Study, name: str, runs: Mapping[str, Mapping[str, Path]]) -> None:
    """For each family, its runs' gain on validation instances over the solver without a network."""
    with plots.canvas(len(runs)) as (figure, panes):
        for axes, (family, folders) in zip(panes, runs.items(), strict=True):
            for label, folder in folders.items():
                lines = [line for line in read_lines(folder / "metrics.jsonl") if line["event"] == "validation"]
                baseline = next(line["baseline"] for line in lines if "baseline" in line)
                points = [
                    (one["solves"], math.exp(one["score"] - baseline)) for one in lines if one["score"] is not None
                ]
                axes.plot(*zip(*points, strict=True), linewidth=1, label=label)
            axes.axhline(1, color="grey", linewidth=1)
            axes.set(title=family, xlabel="solves, with validation's", ylabel="gain on validation", yscale="log")
            plots.plain_ticks(axes.yaxis)
            axes.legend()
    plots.save_figure(figure, study.folder / f"{name}_curves.png")
