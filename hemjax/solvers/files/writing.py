"""Writing a problem as an MPS file."""

from collections.abc import Sequence
from pathlib import Path

import highspy

from hemjax.data.problem import Problem
from hemjax.solvers.highs import load_highs


def write_mps(problem: Problem, path: Path, *, names: bool = True) -> None:
    """HiGHS's writer keeps both the column order and the values. Without names, column j is `cj`."""
    highs = load_highs(problem)
    if names:
        for give, given in ((highs.passColName, problem.column_names), (highs.passRowName, problem.row_names)):
            for index, name in enumerate(_usable(given or [])):
                give(index, name)
    if highs.writeModel(str(path)) == highspy.HighsStatus.kError:
        raise OSError(f"{path}: cannot write the file")


def _usable(names: Sequence[str]) -> list[str]:
    """An LP file may leave rows unnamed or give two the same name. An MPS file may not."""
    taken: dict[str, None] = {}
    for index, name in enumerate(names):
        name = name.replace(" ", "_") or f"r{index}"
        while name in taken:
            name += "_"
        taken[name] = None
    return list(taken)
