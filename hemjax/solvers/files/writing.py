"""Writing a problem as an MPS file. HiGHS's writer keeps both the column order and the values."""

import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import highspy
import numpy as np

from hemjax.data.errors import InputError
from hemjax.data.problem import Problem
from hemjax.solvers.files.plain import NEGLIGIBLE
from hemjax.solvers.highs import load_highs

_INFINITY = 1e30  # as MPS files spell it


def write_mps(problem: Problem, path: Path, names: bool = True) -> None:
    """The file reads back as the same model. Without names, column j is `cj`."""
    for values, columns in ((problem.matrix.data, problem.matrix.indices), (problem.cost, range(len(problem.cost)))):
        for entry in np.flatnonzero((values != 0) & (np.abs(values) <= NEGLIGIBLE)):
            column = problem.names()[0][columns[entry]]
            raise InputError(f"column {column} has the coefficient {values[entry]:g}, which solvers take for 0")
    for row in np.flatnonzero(problem.row_lower > problem.row_upper):
        raise InputError(
            f"row {problem.names()[1][int(row)]} has its lower side above its upper, which MPS cannot state"
        )
    path.write_bytes(mps_text(problem, names))


def mps_text(problem: Problem, names: bool = False) -> bytes:
    highs = load_highs(problem)
    highs.setOptionValue("infinite_bound", np.inf)
    for row in np.flatnonzero(np.isneginf(problem.row_lower) & np.isposinf(problem.row_upper)):
        highs.changeRowBounds(int(row), -np.inf, _INFINITY)  # Readers drop a row that has no side.
    for column in np.flatnonzero((problem.lower == 0) & (problem.upper < 0)):
        # HiGHS leaves a lower bound of 0 unsaid, and some readers would then take it for minus infinity.
        highs.changeColBounds(int(column), 1e-300, problem.upper[column])
    if names:
        for give, given in ((highs.passColName, problem.column_names), (highs.passRowName, problem.row_names)):
            for index, name in enumerate(_usable(given or [])):
                give(index, name)
    with TemporaryDirectory(prefix="hemjax-") as folder:
        path = Path(folder, "model.mps")
        if highs.writeModel(str(path)) == highspy.HighsStatus.kError:
            raise OSError(f"{path}: cannot write the file")
        return path.read_bytes()


def _usable(names: Sequence[str]) -> list[str]:
    """In MPS, names are distinct, short and free of spaces. A leading `$` starts a comment, and `'` a marker."""
    taken: dict[str, None] = {}
    for index, name in enumerate(names):
        name = re.sub(r"[\0- ]|^(?=[$'])", "_", name).encode()[:240].decode(errors="ignore") or f"r{index}"
        while name in taken:
            name += f"_{index}"
        taken[name] = None
    return list(taken)
