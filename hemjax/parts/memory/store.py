"""The lessons of training solves, from which a policy's memory is made."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from hemjax.data.result import Result
from hemjax.data.storage import flatten, read_tensors, unflatten, write_tensors
from hemjax.parts.memory.part import LEAST_SHARED, Lesson, Memory, Use

MOST_INSTANCES = 30
_LEAST_CORRELATION = 0.15


class Notebook:
    """Each instance's best solution and latest pseudocosts, for the variables of the first instance that it saw."""

    def __init__(self, path: Path, digests: Iterable[str]) -> None:
        self._path, self._digests = path, set(digests)
        self._names: tuple[str, ...] = ()
        self._pages: dict[str, dict[str, np.ndarray]] = {}
        if path.exists():
            arrays, record = read_tensors(path, "notebook")
            self._names, self._pages = tuple(record["names"]), unflatten(arrays)

    def __len__(self) -> int:
        return len(self._pages)

    def __contains__(self, digest: str) -> bool:
        return digest in self._pages

    def wants(self, digest: str) -> bool:
        return digest in self._digests and (digest in self or len(self) < MOST_INSTANCES)

    def add(self, digest: str, lesson: Lesson, result: Result) -> None:
        self._names = self._names or lesson.names
        places = {name: index for index, name in enumerate(lesson.names)}
        columns = np.array([places.get(name, -1) for name in self._names])
        if np.sum(columns >= 0) < LEAST_SHARED * max(len(self._names), len(lesson.names)):
            self._digests.discard(digest)
            return
        solution, pseudocosts = (np.where(columns >= 0, part[..., columns], np.nan) for part in lesson[1:])
        page = self._pages.setdefault(digest, {"cost": np.array(np.inf), "pseudocosts": pseudocosts})
        page["pseudocosts"] = np.where(np.isnan(pseudocosts), page["pseudocosts"], pseudocosts)
        if result.objective is not None and result.minimised(result.objective) < page["cost"]:
            page |= {"cost": np.array(result.minimised(result.objective)), "solution": solution}

    def memory(self, use: Use, without: str | None = None) -> Memory:
        """To try a memory on a training instance, leave that instance out."""
        pages, size = [page for digest, page in sorted(self._pages.items()) if digest != without], len(self._names)
        solutions = np.reshape([page["solution"] for page in pages if "solution" in page and use.starts], (-1, size))
        seen = np.reshape([page["pseudocosts"] for page in pages if use.pseudocosts], (-1, 2, size))
        counts = np.sum(~np.isnan(seen), axis=0)
        return Memory(self._names, solutions, np.nansum(seen, axis=0) / np.where(counts, counts, np.nan), use)

    def is_unrelated(self) -> bool:
        """Whether the solutions show that the variables share their names only, as in most generated families."""
        solutions = np.nan_to_num(self.memory(Use(starts=True)).solutions) if self._pages else []
        varied = [solution for solution in solutions if np.ptp(solution)]
        return len(varied) > 2 and np.corrcoef(varied)[np.triu_indices(len(varied), 1)].mean() < _LEAST_CORRELATION

    def save(self) -> None:
        write_tensors(self._path, "notebook", flatten(self._pages), {"names": self._names})
