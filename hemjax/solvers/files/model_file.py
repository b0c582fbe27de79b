"""A model file, checked once and then opened in SCIP or given as arrays. Every solver gets its model this way."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from cachetools import LRUCache
from pyscipopt import Model

from hemjax.data.errors import naming, require
from hemjax.data.signature import signature
from hemjax.data.solution import VIOLATED
from hemjax.solvers.files.linear_part import LinearPart, columns_of, linear_part, special_constructs
from hemjax.solvers.files.model_text import digest, model_text
from hemjax.solvers.files.reading import first_reading, freeing, load
from hemjax.solvers.files.wrappers import collector_paused

if TYPE_CHECKING:
    from hemjax.data.problem import Problem

CACHE_BYTES = 2**30
_KEPT: LRUCache = LRUCache(CACHE_BYTES, lambda file: file.weight)


class ModelSource:
    """A model that any solver can be given, and against which its answers are checked."""

    constructs = ""  # those that only SCIP takes
    is_lp: bool
    linear_part: LinearPart

    def open_in_scip(self) -> AbstractContextManager[Model]:
        """A fresh, quiet SCIP model with the model's own names, freed on exit."""
        raise NotImplementedError

    def problem(self, user: str) -> Problem:
        """The model as arrays. `user` names who needs them, should the model not fit them."""
        raise NotImplementedError

    @collector_paused()
    def find_fault(self, model: Model) -> str | None:
        """Why the best solution of a solved `open_in_scip` model is wrong, or None."""
        best, part = model.getBestSol(), self.linear_part
        if self.constructs and not model.checkSol(best, printreason=False, original=True):
            return VIOLATED
        values = np.array([model.getSolVal(best, column) for column in columns_of(model)[: len(part.cost)]])
        # SCIP scales and sums a row in its own way, so what it just accepts can be just outside its tolerance here.
        return part.find_fault(values, model.getSolObjVal(best), 1.01 * model.feastol())


class ModelFile(ModelSource):
    """A model file that has been read and found to mean one model."""

    def __init__(self, path: Path, relax: bool) -> None:
        self.path, self._relax = path, relax
        self._text = model_text(path)
        self._plain, model = first_reading(path, self._text, relax)
        self.constructs = "" if self._plain.is_linear else special_constructs(model)
        self.is_lp = not self.constructs and model.getNContVars() == model.getNVars()
        self._unused: Model | None = model  # for the first to need one, so that a solve reads its file once

    @cached_property
    def digest(self) -> str:
        return digest(self._text)

    @cached_property
    def signature(self) -> str:
        """The same for copies, whatever their comments and spacing. If linear, their format and order too."""
        if not self.constructs:
            return signature(self.problem(""))
        return digest((b" " if self._plain.format == "mps" else b"").join(self._plain.text.lstrip(b"*\n").split()))

    @cached_property
    def weight(self) -> int:
        """About the bytes that it takes, with its arrays in both forms."""
        part = self.linear_part
        return 2 * len(self._plain.text) + 24 * len(part.matrix[0]) + 120 * (len(part.cost) + len(part.row_lower))

    @contextmanager
    def open_in_scip(self) -> Iterator[Model]:
        with self._fresh_model() as model:
            if "linear_part" not in vars(self):  # Copying it while it is untouched saves a second reading.
                self.linear_part = linear_part(model)
            yield model

    def problem(self, user: str) -> Problem:
        with naming(self.path):
            require(not self.constructs, f"{user} cannot take its {self.constructs} constraints; only SCIP itself can")
        return self._problem

    def _fresh_model(self) -> AbstractContextManager[Model]:
        model, self._unused = self._unused, None
        return freeing(model or load(self._plain, self._relax))

    @cached_property
    def linear_part(self) -> LinearPart:  # type: ignore[override]
        with self._fresh_model() as model:
            return linear_part(model)

    @cached_property
    def _problem(self) -> Problem:
        return self.linear_part.as_problem()


def read_file(path: Path, *, relax: bool = False, keep: bool = False) -> ModelFile:
    """`keep` holds on to the result for the next call, as a worker does that solves a file many times."""
    if not (keep and path.is_file()):
        return ModelFile(path, relax)
    key = path, relax, path.stat().st_mtime_ns, path.stat().st_size
    file = _KEPT.get(key) or ModelFile(path, relax)
    if file.weight <= CACHE_BYTES:
        _KEPT[key] = file
    return file


def read_problem(path: Path | str, *, relax: bool = False) -> Problem:
    """A linear model file as arrays."""
    return read_file(Path(path), relax=relax).problem("a problem in arrays")


def file_digest(path: Path) -> str:
    """`ModelFile.digest`, without reading the model."""
    return digest(model_text(path))
