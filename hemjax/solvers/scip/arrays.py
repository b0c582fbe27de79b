"""A model that never was a file."""

from contextlib import AbstractContextManager
from typing import Any

from pyscipopt import Model

from hemjax.data.problem import Problem
from hemjax.solvers.files.linear_part import LinearPart
from hemjax.solvers.files.model_file import ModelSource
from hemjax.solvers.files.reading import freeing
from hemjax.solvers.scip.bulk import build


def open_problem(problem: Problem) -> AbstractContextManager[Model]:
    """A quiet SCIP model, freed on exit."""
    return freeing(build(problem).model)


class ModelArrays(ModelSource):
    def __init__(self, problem: Problem) -> None:
        self._problem, self.is_lp, matrix = problem, problem.is_lp, problem.matrix
        compressed, names = (matrix.data, matrix.indices, matrix.indptr), list(problem.names()[0])
        fields: dict[str, Any] = vars(problem) | {"matrix": compressed, "column_names": names}
        self.linear_part = LinearPart(**fields)

    def open_in_scip(self) -> AbstractContextManager[Model]:
        return open_problem(self._problem)

    def problem(self, user: str) -> Problem:
        return self._problem
