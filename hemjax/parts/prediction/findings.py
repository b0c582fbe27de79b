"""What training's solves leave behind to learn from. One that stopped early still leaves its solutions."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pyscipopt import SCIP_EVENTTYPE, SCIP_LPSOLSTAT, Model
from pyscipopt.scip import Event

from hemjax.data.problem import Problem
from hemjax.data.storage import flatten, read_tensors, unflatten, write_tensors
from hemjax.policy.part import Handle, ScipPart, SolveContext
from hemjax.solvers.scip.bulk import Columns
from hemjax.solvers.scip.events import Watcher

_MOST_SOLUTIONS = 12  # of one solve
_MOST_INSTANCES, _MOST_SOLVES = 100, 3  # The best solves of each instance are kept.
_MOST_NUMBERS = 10**8


class Findings(NamedTuple):
    """Of one solve. Each array has a line for each finding, and a column for each variable."""

    solutions: np.ndarray  # the best first
    lp_solutions: np.ndarray  # the root's first, if the solve got that far
    fixings: np.ndarray  # of sub-MIPs that took some time, with NaN for a free variable
    lp_seconds: float = math.inf  # that SCIP itself took until its first LP was solved


class SolutionProbe(ScipPart):
    name = "solutions"

    def attach(self, model: Model, solve: SolveContext) -> Handle:
        (reader := _Reader(solve)).include(model)
        return reader

    def read(self, problem: Problem, values: np.ndarray) -> Findings:
        none = np.zeros((0, len(values)))
        return Findings(values[None], none, none, lp_seconds=0.0)


class _Reader(Watcher, Handle):
    events = (SCIP_EVENTTYPE.FIRSTLPSOLVED,)

    def __init__(self, solve: SolveContext) -> None:
        self._solve = solve
        self._lp_solutions: list[np.ndarray] = []
        self._lp_seconds = math.inf

    def eventexec(self, event: Event) -> None:
        if not self._lp_solutions and self.model.getLPSolstat() == SCIP_LPSOLSTAT.OPTIMAL:
            self._lp_solutions.append(Columns.of(self.model).lp_solution())
            self._lp_seconds = self._solve.clock.solving_seconds() - self._solve.clock.policy_seconds

    def report(self) -> Findings | None:
        if not self.model.getNSols():
            return None
        columns, search = Columns.of(self.model), self._solve.search
        found = columns.solutions(_MOST_SOLUTIONS), self._lp_solutions, search.hard_fixings if search else []
        solutions, lp_solutions, fixings = (np.reshape(lines, (-1, len(columns))) for lines in found)
        return Findings(solutions, lp_solutions, fixings, self._lp_seconds)


class FindingsStore:
    """By each instance's digest. It takes no more instances once it holds most of a gigabyte."""

    def __init__(self, path: Path, digests: Iterable[str]) -> None:
        self._path, self._digests = path, set(digests)
        self._kept: dict[str, list[tuple[float, Findings]]] = {}  # each with the cost of its best solution
        stored = unflatten(read_tensors(path, "findings")[0]) if path.exists() else {}
        for digest, solves in stored.items():
            self._kept[digest] = [(float(solve.pop("cost")), Findings(**solve)) for solve in solves.values()]

    def __getitem__(self, digest: str) -> list[Findings]:
        return [findings for _, findings in self._kept.get(digest, ())]

    def wants(self, digest: str) -> bool:
        if digest in self._kept or digest not in self._digests:
            return digest in self._kept
        numbers = sum(np.size(array) for own in self._kept for findings in self[own] for array in findings)
        return len(self._kept) < _MOST_INSTANCES and numbers < _MOST_NUMBERS

    def welcome(self, digests: Iterable[str]) -> None:
        self._digests.update(digests)

    def add(self, digest: str, findings: Findings, cost: float) -> None:
        solves = [(cost, findings), *self._kept.get(digest, ())]
        self._kept[digest] = sorted(solves, key=lambda solve: solve[0])[:_MOST_SOLVES]

    def save(self) -> None:
        tree = {
            digest: {str(place): own._asdict() | {"cost": np.array(cost)} for place, (cost, own) in enumerate(solves)}
            for digest, solves in self._kept.items()
        }
        write_tensors(self._path, "findings", flatten(tree), {})
