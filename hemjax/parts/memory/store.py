"""The entries that training solves leave, from which a memory is made."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pyscipopt import Model

from hemjax.data.problem import Problem
from hemjax.data.result import Result
from hemjax.data.storage import flatten, read_tensors, unflatten, write_tensors
from hemjax.parts.memory.part import Memory, MemoryUse
from hemjax.parts.memory.pseudocosts import read_pseudocosts
from hemjax.parts.memory.variables import LEAST_SHARED, integer_variables
from hemjax.policy.part import Handle, ScipPart, SolveContext

MOST_INSTANCES, MOST_VARIABLES = 30, 200_000
_LEAST_CORRELATION = 0.15


class Entry(NamedTuple):
    """From one solve, for its integer variables. NaN is unknown."""

    names: tuple[str, ...]
    solution: np.ndarray  # [variables]
    pseudocosts: np.ndarray  # [2, variables]


class EntryProbe(ScipPart):
    name = "memory entry"

    def attach(self, model: Model, solve: SolveContext) -> Handle:
        return _EntryReader(model)

    def read(self, problem: Problem, values: np.ndarray) -> Entry | None:
        names = tuple(compress(problem.names()[0], problem.is_integer))
        entry = Entry(names, values[problem.is_integer].round(), np.full((2, len(names)), np.nan))
        return entry if 0 < len(names) <= MOST_VARIABLES else None


@dataclass
class _EntryReader(Handle):
    model: Model

    def report(self) -> Entry | None:
        model, variables = self.model, integer_variables(self.model)
        if not 0 < len(variables) <= MOST_VARIABLES:
            return None
        best = model.getBestSol() if model.getNSols() else None
        solution = np.round([np.nan if best is None else best[variable] for variable in variables.values()])
        return Entry(tuple(variables), solution, read_pseudocosts(model, list(variables.values())))


class MemoryStore:
    """Each instance's best solution and latest pseudocosts, for the variables of the first instance that it saw."""

    def __init__(self, path: Path, digests: Iterable[str]) -> None:
        self._path, self._digests = path, set(digests)
        self.misfits = 0  # instances whose variables have other names
        self._names: tuple[str, ...] = ()
        self._kept: dict[str, dict[str, np.ndarray]] = {}
        if path.exists():
            arrays, record = read_tensors(path, "notebook")
            self._names, self._kept = tuple(record["names"]), unflatten(arrays)

    def __len__(self) -> int:
        return len(self._kept)

    def __contains__(self, digest: str) -> bool:
        return digest in self._kept

    def wants(self, digest: str) -> bool:
        return digest in self._digests and (digest in self or len(self) < MOST_INSTANCES)

    def add(self, digest: str, entry: Entry, result: Result) -> None:
        self._names = self._names or entry.names
        places = {name: index for index, name in enumerate(entry.names)}
        columns = np.array([places.get(name, -1) for name in self._names])
        if np.sum(columns >= 0) < LEAST_SHARED * max(len(self._names), len(entry.names)):
            self._digests.discard(digest)
            self.misfits += 1
            return
        solution, pseudocosts = (np.where(columns >= 0, part[..., columns], np.nan) for part in entry[1:])
        kept = self._kept.setdefault(digest, {"cost": np.array(np.inf), "pseudocosts": pseudocosts})
        kept["pseudocosts"] = np.where(np.isnan(pseudocosts), kept["pseudocosts"], pseudocosts)
        if result.objective is not None and result.minimised(result.objective) < kept["cost"]:
            kept |= {"cost": np.array(result.minimised(result.objective)), "solution": solution}

    def memory(self, use: MemoryUse, without: str | None = None) -> Memory:
        """To try a memory on a training instance, leave that instance out."""
        entries, size = [kept for digest, kept in sorted(self._kept.items()) if digest != without], len(self._names)
        solutions = np.reshape([kept["solution"] for kept in entries if "solution" in kept and use.starts], (-1, size))
        seen = np.reshape([kept["pseudocosts"] for kept in entries if use.pseudocosts], (-1, 2, size))
        counts = np.sum(~np.isnan(seen), axis=0)
        return Memory(self._names, solutions, np.nansum(seen, axis=0) / np.where(counts, counts, np.nan), use)

    def is_unrelated(self) -> bool:
        """Whether the solutions show that the variables share their names only, as in most generated families."""
        solutions = np.nan_to_num(self.memory(MemoryUse(starts=True)).solutions) if self._kept else []
        varied = [solution for solution in solutions if np.ptp(solution)]
        return len(varied) > 2 and np.corrcoef(varied)[np.triu_indices(len(varied), 1)].mean() < _LEAST_CORRELATION

    def save(self) -> None:
        write_tensors(self._path, "notebook", flatten(self._kept), {"names": self._names})
