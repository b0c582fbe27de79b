"""A table, and its text as CSV, LaTeX and Markdown. In each of them a name stays text."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hemjax.data.storage import write_atomically

Cell = str | float | None
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " "},
        **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"},
    }
)


@dataclass(frozen=True)
class Sheet:
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def texts(self) -> list[list[str]]:
        """The headers, then the rows."""
        return [[_text(cell) for cell in row] for row in (self.headers, *self.rows)]

    def as_csv(self) -> str:
        def inert(cell: Cell) -> Cell:
            return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell

        csv.writer(text := io.StringIO()).writerows(map(inert, row) for row in (self.headers, *self.rows))
        return text.getvalue()

    def as_latex(self) -> str:
        """It needs the package booktabs."""
        head, *body = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in self.texts())
        opening = rf"\begin{{tabular}}{{l{'r' * (len(self.headers) - 1)}}}"
        return "\n".join([opening, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])

    def as_markdown(self) -> str:
        head, *body = ("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in self.texts())
        return "\n".join([head, "|---" * len(self.headers) + "|", *body, ""])

    def write(self, stem: Path) -> None:
        """As `<stem>.csv` and `<stem>.tex`."""
        write_atomically(stem.with_name(f"{stem.name}.csv"), self.as_csv())
        write_atomically(stem.with_name(f"{stem.name}.tex"), self.as_latex())


def _text(cell: Cell) -> str:
    return "" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell)
