"""Draw the README's plot from the tables in docs/, so that the two cannot differ."""

import re
from pathlib import Path

from hemjax.interface import plots

DOCS = Path(__file__).parents[1] / "docs"
PANELS = {
    "Synthetic MILPs: time": "results.md",
    "Harder MILPs: primal integral": "results-real.md",
    "LPs: time": "results-lps.md",
}
_ROW = re.compile(r"^\| `([\w-]+)`.*?([\d.]+)x \[([\d.]+), ([\d.]+)\]", re.MULTILINE)


def speedups(page: str) -> dict[str, tuple[float, float, float]]:
    """The first figure with an interval in each row of the page's first table that has such figures."""
    table = next(block for block in (DOCS / page).read_text().split("\n\n") if _ROW.search(block))
    return {name: (float(ratio), float(low), float(high)) for name, ratio, low, high in _ROW.findall(table)}


def main() -> None:
    figure = plots.intervals(
        {title: speedups(page) for title, page in PANELS.items()}, "gain over stock, with its 95% interval"
    )
    plots.save_figure(figure, DOCS / "plots" / "headline.png")


if __name__ == "__main__":
    main()
