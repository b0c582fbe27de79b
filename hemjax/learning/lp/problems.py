"""Model files as arrays. Reading an LP can take longer than solving it, so a worker keeps the last ones."""

from pathlib import Path

from cachetools import LRUCache
from pyscipopt import Model

from hemjax.data.errors import naming
from hemjax.data.problem import Problem
from hemjax.solvers.arrays import as_problem
from hemjax.solvers.reading import open_model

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
