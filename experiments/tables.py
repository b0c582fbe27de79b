"""The table and plots that most studies end with: each arm against one baseline, for each family."""

from collections.abc import Mapping

from matplotlib.figure import Figure
from study import Study

from hemjax.interface import plots
from hemjax.interface.sheets import Cell, Sheet
from hemjax.measuring.raw_results import RawResults
from hemjax.solvers.solver import Measure

_HEADERS: dict[Measure, str] = {"time": "Seconds", "integral": "Integral", "iterations": "Iterations"}


def publish_records(study: Study, name: str, records: Mapping[str, RawResults], baseline: str) -> None:
    """The plot shows the first measure."""
    measures = list(next(iter(records.values())).shifts)
    rows: list[list[Cell]] = []
    panels: dict[str, dict[str, tuple[float, float, float]]] = {family: {} for family in records}
    for family, record in records.items():
        for arm, row in record.rows.items():
            solved = f"{row.solved}/{len(row.values[measures[0]])}"
            rows.append([family, arm, row.steps, row.solves, solved, row.wrong, 1000 * row.policy_seconds])
            for measure in measures:
                gain = record.speedup(baseline, arm, measure)
                panels[family].setdefault(arm, gain.ends)
                rows[-1] += [record.mean(arm, measure), str(gain), f"{gain.p_value:.2g}"]
    headers = ["Family", "Method", "Steps", "Training solves", "Solved", "Wrong", "Own ms"]
    headers += [text for measure in measures for text in (_HEADERS[measure], f"{baseline} over it", "p")]
    label = f"{measures[0]}: {baseline} over it, with 95% interval"
    study.publish(name, Sheet(headers, rows), plots.intervals(panels, label))
    if trained := {family: one for family, one in records.items() if any(row.curve for row in one.rows.values())}:
        plots.save_figure(_curves(trained), study.folder / f"{name}_curves.png")


def _curves(records: Mapping[str, RawResults]) -> Figure:
    with plots.grid(len(records)) as (figure, panes):
        for axes, (family, record) in zip(panes, records.items(), strict=True):
            for arm, row in record.rows.items():
                if row.curve:
                    axes.plot(*zip(*row.curve, strict=True), linewidth=1, label=arm)
            axes.axhline(1, color="grey", linewidth=1)
            axes.set(title=family, xlabel="solves, with validation's", ylabel="gain on validation", yscale="log")
            plots.plain_ticks(axes.yaxis)
            axes.legend(fontsize=7, frameon=True)
    return figure
