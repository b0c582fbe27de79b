"""What the adapters share: a policy with the options for its solves, and the figures that follow from a solution."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from hemjax.data.errors import require
from hemjax.data.problem import Problem
from hemjax.data.result import Result
from hemjax.policy.file import PolicySource, load
from hemjax.policy.job import require_gap_and_threads
from hemjax.policy.policy import Policy
from hemjax.policy.solving import solve

_OPTIONS = ("gap", "time_limit", "threads", "solver", "seed", "safety_net", "relax", "log")


class Answer(NamedTuple):
    result: Result
    values: np.ndarray | None  # [columns]
    reduced_costs: np.ndarray | None  # [columns] of an LP. Its duals are in the result.


@dataclass(frozen=True)
class Terms:
    policy: Policy | None
    options: Mapping[str, Any] = field(default_factory=dict)  # of `hemjax.solve`

    @classmethod
    def of(cls, policy: PolicySource) -> Terms:
        return cls(None if policy is None else load(policy))

    @property
    def needs_names(self) -> bool:
        """Only a memory reads them, and some libraries are slow to make them."""
        policies = [self.policy, self.policy.on_scip()] if self.policy else []
        return any("memory" in policy.parts for policy in policies)

    def with_options(self, options: Mapping[str, Any], aliases: Mapping[str, str]) -> Terms:
        """`aliases` gives our name for each of the library's. None is no choice."""
        for name in options:
            known = ", ".join([*_OPTIONS, *aliases])
            require(name in _OPTIONS or name in aliases, f"{name} is not an option here; there are {known}")
        chosen = {aliases.get(name, name): value for name, value in options.items() if value is not None}
        require_gap_and_threads(chosen.get("gap"), chosen.get("threads", 1))
        return replace(self, options={**self.options, **chosen})

    def solve(self, problem: Problem, start: Mapping[int, float] | None = None) -> Answer:
        """`start` is by column. An answer that fails its checks is an error, as the libraries have no flag for it."""
        if not len(problem.cost):  # The user has fixed every variable.
            return Answer(Result("problem", "optimal", problem.offset, bound=problem.offset), problem.cost, None)
        names = problem.names()[0]
        first = {names[column]: value for column, value in start.items()} if start and not problem.is_lp else None
        result = solve(problem, self.policy, start=first, **self.options)
        require(result.fault is None, f"the answer cannot be trusted: {result.fault}")
        values = None if result.values is None else np.fromiter(result.values.values(), float)
        return Answer(result, values, None if result.duals is None else problem.cost - result.duals @ problem.matrix)
