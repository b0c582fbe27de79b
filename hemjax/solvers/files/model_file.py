"""Model files as arrays. Reading an LP can take longer than solving it, so a worker keeps the last ones."""

from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path

from cachetools import LRUCache
from pyscipopt import Model

from hemjax.data.errors import naming
from hemjax.data.problem import Problem
from hemjax.data.signature import signature
from hemjax.data.solution import VIOLATED
from hemjax.solvers.files.arrays import as_problem
from hemjax.solvers.files.model_text import digest, model_text
from hemjax.solvers.files.reading import open_model
from hemjax.solvers.scip.traits import is_lp, special_constructs

CACHE_BYTES = 2**30
_CACHE: LRUCache = LRUCache(CACHE_BYTES, lambda problem: 12 * problem.matrix.nnz + 120 * sum(problem.matrix.shape))


def read_problem(path: Path | str, *, relax: bool = False) -> Problem:
    """A linear model file as arrays."""
    with open_model(Path(path), relax=relax) as model:
        return problem_of(model, Path(path), "a problem in arrays")


def problem_of(model: Model, path: Path, user: str) -> Problem:
    with naming(path):
        return as_problem(model, user)


def cached_problem(path: Path, relax: bool) -> Problem:
    problem = find_cached(path, relax)
    return cache_problem(path, relax, read_problem(path, relax=relax)) if problem is None else problem


def find_cached(path: Path, relax: bool) -> Problem | None:
    return _CACHE.get(_key(path, relax))


def cache_problem(path: Path, relax: bool, problem: Problem) -> Problem:
    if _CACHE.getsizeof(problem) <= CACHE_BYTES:
        _CACHE[_key(path, relax)] = problem
    return problem


def _key(path: Path, relax: bool) -> tuple:
    status = path.stat() if path.exists() else None
    return path, relax, status and (status.st_mtime_ns, status.st_size)


class ModelFile:
    """A model file that has been read and found to mean one model."""

    def __init__(self, path: Path, relax: bool) -> None:
        self.path, self._relax, self._text = path, relax, model_text(path)
        self.digest = digest(self._text)
        with self.open_in_scip() as model:
            self.constructs = special_constructs(model)  # those that only SCIP itself takes, as a phrase
            self.is_lp = is_lp(model)
        self._problem: Problem | None = None

    @property
    def signature(self) -> str:
        """The same for copies of a model, whatever their format, comments and order."""
        return self.digest if self.constructs else signature(self.problem(""))

    def open_in_scip(self) -> AbstractContextManager[Model]:
        """A fresh, quiet SCIP model with the file's own names, freed on exit."""
        return open_model(self.path, relax=self._relax, text=self._text)

    def problem(self, user: str) -> Problem:
        """The model as arrays. `user` names who needs them, should the model not fit them."""
        if self._problem is None:
            with self.open_in_scip() as model:
                self._problem = problem_of(model, self.path, user)
        return self._problem

    def find_fault(self, model: Model) -> str | None:
        """Why the best solution of a solved `open_in_scip` model is wrong, or None."""
        return None if model.checkSol(model.getBestSol(), printreason=False, original=True) else VIOLATED


def read_file(path: Path, *, relax: bool = False, keep: bool = False) -> ModelFile:
    """`keep` holds on to the result for the next call, as a worker does that solves a file many times."""
    return _kept(_key(path, relax)) if keep else ModelFile(path, relax)


def file_digest(path: Path) -> str:
    """`ModelFile.digest`, without reading the model."""
    return digest(model_text(path))


@lru_cache(200)
def _kept(key: tuple) -> ModelFile:
    return ModelFile(key[0], key[1])
