"""Plots. Each function returns a Matplotlib figure, and none opens a window."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from hemjax.data.problem import Problem
from hemjax.data.storage import write_atomically

_STYLE: Any = {
    "text.parse_math": False,  # A file's name stays text.
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "font.size": 9,
}
_PIXELS = 600
_LEAST_PERCENT = 0.01  # A logarithmic axis has no room for a gap of 0.
_CURVES = {  # by key in the metrics: title and axis
    "gain": ("Settings search", "estimated speed-up over its start"),
    "reward": ("Reward", "mean reward"),
    "loss": ("Loss", "mean loss"),
    "entropy": ("Entropy", "nats per solve"),
    "gradient_norm": ("Gradient", "norm before clipping"),
    "ratio": ("Chosen ratio", "share of the cuts taken"),
}


@contextmanager
def canvas(columns: int = 1, *, rows: int = 1, width: float = 4.4, height: float = 3.4) -> Iterator[tuple[Figure, Any]]:
    """A figure in the house style, and a flat array of its axes."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure((columns * width, rows * height), layout="constrained")
        yield figure, figure.subplots(rows, columns, squeeze=False).ravel()


@contextmanager
def grid(count: int, columns: int = 3, **size: float) -> Iterator[tuple[Figure, Any]]:
    """A `canvas` with `count` axes, in rows of at most `columns`."""
    columns = min(count, columns)
    with canvas(columns, rows=-(-count // columns), **size) as (figure, panes):
        for spare in panes[count:]:
            spare.remove()
        yield figure, panes[:count]


def render(figure: Figure, kind: str) -> bytes:
    with matplotlib.rc_context(_STYLE):
        figure.savefig(image := io.BytesIO(), format=kind, dpi=130, metadata={"Date": None} if kind == "svg" else None)
    return image.getvalue()


def save_figure(figure: Figure, path: Path) -> None:
    write_atomically(path, render(figure, path.suffix[1:].lower()))


def scatter(stock: np.ndarray, policy: np.ndarray, unit: str) -> Figure:
    with canvas() as (figure, [axes]):
        ends = min(stock.min(), policy.min()) / 1.5, max(stock.max(), policy.max()) * 1.5
        axes.plot(ends, ends, color="grey", linewidth=1)
        axes.scatter(stock, policy, s=16)
        axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends, xlabel=f"stock, {unit}", ylabel=f"policy, {unit}")
        axes.set_title("Each solve; below the line the policy wins")
        plain_ticks(axes.xaxis, axes.yaxis)
    return figure


def performance_profile(values: Mapping[str, np.ndarray]) -> Figure:
    """Dolan and More's: the share of solves within a factor of the best arm. An infinite value never counts."""
    best = np.min(list(values.values()), axis=0)
    ratios = {name: np.sort(own[np.isfinite(own)] / best[np.isfinite(own)]) for name, own in values.items()}
    end = 1.1 * max(own.max(initial=1) for own in ratios.values())
    with canvas() as (figure, [axes]):
        for name, own in ratios.items():
            shares = np.array([*range(len(own) + 1), len(own)]) / len(best)
            axes.step([1, *own, end], shares, where="post", label=name, linewidth=2.2 if name == "policy" else 1.2)
        axes.set(xscale="log", xlabel="factor over the best", ylabel="share of solves", title="Performance profile")
        plain_ticks(axes.xaxis)
        axes.legend(loc="lower right")
    return figure


def gaps_over_time(seconds: np.ndarray, panels: Mapping[str, Mapping[str, np.ndarray]]) -> Figure:
    """For each panel, each arm's gap as a share at the times in `seconds`."""
    with canvas(len(panels)) as (figure, panes):
        for axes, (title, arms) in zip(panes, panels.items(), strict=True):
            for name, gaps in arms.items():
                percent = np.maximum(100 * gaps, _LEAST_PERCENT)
                axes.step(seconds, percent, where="post", label=name, linewidth=2.2 if name == "policy" else 1.2)
            axes.set(xscale="log", yscale="log", xlabel="seconds", ylabel="mean gap, %", title=title)
            plain_ticks(axes.xaxis, axes.yaxis)
        panes[0].legend(loc="lower left")
    return figure


def learning_curves(metrics: Sequence[dict[str, Any]]) -> Figure | None:
    lines = {
        key: [(one["solves"], one[key]) for one in metrics if one.get(key) is not None]
        for key in (*_CURVES, "score", "baseline")
    }
    shown = [key for key in _CURVES if lines[key]]
    if not shown:
        return None
    with grid(len(shown), width=3.8, height=2.8) as (figure, panes):
        for axes, key in zip(panes, shown, strict=True):
            axes.plot(
                *zip(*lines[key], strict=True), linewidth=0.9, marker="." if key == "gain" else "", label="samples"
            )
            axes.set(xlabel="solves", title=_CURVES[key][0], ylabel=_CURVES[key][1])
            if key == "gain":
                axes.axhline(1, color="grey", linewidth=1)
            if key == "reward":
                if lines["score"]:
                    axes.plot(*zip(*lines["score"], strict=True), marker=".", label="validation")
                for _, level in lines["baseline"][-1:]:
                    axes.axhline(level, color="grey", linestyle="--", linewidth=1, label="validation, no network")
                axes.legend()
    return figure


def strips(panels: Mapping[str, Mapping[str, np.ndarray]], title: str = "", width: float = 4.4) -> Figure:
    """For each panel, a row of dots and their median for each name."""
    height = 1.2 + 0.32 * max(map(len, panels.values()))
    with canvas(len(panels), width=width, height=height) as (figure, panes):
        for axes, (label, rows) in zip(panes, panels.items(), strict=True):
            for place, values in enumerate(rows.values()):
                axes.scatter(values, place + np.linspace(-0.15, 0.15, len(values) + 2)[1:-1], s=12, alpha=0.7)
                axes.vlines(np.median(values), place - 0.3, place + 0.3, color="black")
            axes.set_yticks(range(len(rows)), list(rows))
            axes.set(xlabel=label, ylim=(len(rows) - 0.5, -0.5))
        figure.suptitle(title)
    return figure


def intervals(panels: Mapping[str, Mapping[str, tuple[float, float, float]]], label: str) -> Figure:
    """For each panel, each name's ratio with the ends of its interval."""
    height = 1.1 + 0.26 * max(map(len, panels.values()))
    with grid(len(panels), 2 if len(panels) == 4 else 3, height=height) as (figure, panes):
        for axes, (title, rows) in zip(panes, panels.items(), strict=True):
            middle, low, high = np.array(list(rows.values())).T
            axes.axvline(1, color="grey", linewidth=1)
            axes.hlines(range(len(rows)), low, high)
            axes.scatter(middle, range(len(rows)), s=18)
            axes.set_yticks(range(len(rows)), list(rows))
            axes.set(title=title, xlabel=label, ylim=(len(rows) - 0.5, -0.5))
            if low.min() > 0:
                axes.set_xscale("log")
                plain_ticks(axes.xaxis)
    return figure


def matrices(problems: Mapping[str, Problem]) -> Figure:
    """Where the non-zeros are, at any size."""
    with canvas(len(problems), width=5.2) as (figure, panes):
        for axes, (title, problem) in zip(panes, problems.items(), strict=True):
            entries, (rows, columns) = problem.matrix.tocoo(), np.maximum(problem.matrix.shape, 1)
            counts = np.zeros((min(rows, _PIXELS // 2), min(columns, _PIXELS)))
            places = (
                index.astype(int) * pixels // size
                for index, pixels, size in zip(entries.coords, counts.shape, (rows, columns), strict=True)
            )
            np.add.at(counts, tuple(places), 1)
            shade = np.where(counts > 0, 0.5 + 0.5 * counts / max(counts.max(), 1), 0)
            axes.imshow(shade, cmap="Blues", vmin=0, vmax=1, aspect="auto", extent=(0, columns, rows, 0))
            axes.set(title=title, xlabel="column", ylabel="row")
            axes.grid(False)
    return figure


def plain_ticks(*log_axes: Any) -> None:
    """A logarithmic axis writes its ticks as formulas, which are off here."""
    for axis in log_axes:
        low, high = axis.get_view_interval()
        steps = (1,) if high > 300 * low else (1, 2, 5)
        axis.set_major_locator(LogLocator(subs=steps) if high > 5 * low else MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(NullFormatter())
