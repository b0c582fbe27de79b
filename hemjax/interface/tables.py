"""Results in the terminal."""

from typing import TYPE_CHECKING

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from hemjax.interface import summaries
from hemjax.interface.sheets import Sheet
from hemjax.measuring.evaluation import Evaluation
from hemjax.policy.policy import Policy

if TYPE_CHECKING:
    from hemjax.measuring.variability import Variability


def print_evaluation(evaluation: Evaluation) -> None:
    show(
        summaries.evaluation_conditions(evaluation),
        summaries.evaluation_sheet(evaluation),
        *filter(None, [summaries.anytime_sheet(evaluation)]),
        *summaries.evaluation_notes(evaluation),
        summaries.evaluation_verdict(evaluation),
    )


def print_training(policy: Policy) -> None:
    training = policy.training
    if records := summaries.gate_records(training):
        for title, areas in summaries.settings_by_kind(policy).items():
            show(f"{title}:", *(f"  {area:14}{changes}" for area, changes in areas.items()), "")
    for title, record in records.items():
        show(title, summaries.parts_sheet(record))
    show(*summaries.training_notes(training), summaries.training_verdict(training))


def variability_sheet(variability: Variability) -> Sheet:
    rows = []
    for varied in variability.runs:
        iterations, seconds = (
            np.quantile(variability.values(varied, name), [0, 0.5, 1]) for name in ("iterations", "seconds")
        )
        rows.append([varied, *map(round, iterations.tolist()), *seconds.tolist()])
    return Sheet(["Varied", "Fewest iterations", "Median", "Most", "Fewest seconds", "Median", "Most"], rows)


def show(*items: str | Sheet) -> None:
    console = Console(markup=False, emoji=False, highlight=False)  # A file's name stays text.
    if not console.is_terminal:
        console.width = 160
    for item in items:
        console.print(item if isinstance(item, str) else _table(item), soft_wrap=isinstance(item, str))


def _table(sheet: Sheet) -> Table:
    headers, *rows = sheet.texts()
    table = Table(headers[0], box=box.SIMPLE_HEAD, pad_edge=False)
    for header in headers[1:]:
        table.add_column(header, justify="right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table
