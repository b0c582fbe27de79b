"""Writing a problem as an MPS file."""

from pathlib import Path

import highspy

from hemjax.data.problem import Problem
from hemjax.solvers.highs import load_highs


def write_mps(problem: Problem, path: Path) -> None:
    """HiGHS's writer keeps both the column order and the values."""
    if load_highs(problem).writeModel(str(path)) == highspy.HighsStatus.kError:
        raise OSError(f"{path}: cannot write the file")
