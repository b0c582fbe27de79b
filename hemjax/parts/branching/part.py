"""The part `branching`: a small network that chooses the variable to branch on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from pyscipopt import Model

from hemjax.data.storage import flatten, unflatten
from hemjax.parts.branching.architecture import LINEAR, BranchingArchitecture
from hemjax.parts.branching.rule import KNOBS, NetworkRule
from hemjax.parts.branching.scorer import Scorer
from hemjax.policy.part import Handle, Part, ScipPart, SolveContext
from hemjax.solvers.knobs import Knob


@dataclass(frozen=True, eq=False)
class Branching(ScipPart):
    name, turn, replaces = "branching", 20, "branching"

    architecture: BranchingArchitecture
    params: dict[str, Any] = field(repr=False)
    linear_params: dict[str, Any] = field(default_factory=dict, repr=False)  # a control, fitted to the same labels

    @cached_property
    def flat_params(self) -> np.ndarray:
        """The weights in one vector, which JAX takes in faster than a tree of many."""
        return np.concatenate([array.ravel() for _, array in sorted(flatten(self.params).items())])

    def unflattened(self, vector: Any) -> dict[str, Any]:
        """The inverse of `flat_params`."""
        names, arrays = zip(*sorted(flatten(self.params).items()), strict=True)
        ends = np.cumsum([array.size for array in arrays])
        pieces = (vector[end - array.size : end].reshape(array.shape) for end, array in zip(ends, arrays, strict=True))
        return unflatten(dict(zip(names, pieces, strict=True)))

    def describe(self) -> str:
        return "a linear branching rule" if self.architecture.linear else "a learned branching rule"

    def attach(self, model: Model, solve: SolveContext) -> Handle:
        rule = NetworkRule(Scorer(self, solve), solve)
        rule.include(model)
        return rule

    def knobs(self) -> dict[str, Knob]:
        return KNOBS

    def controls(self, training: dict[str, Any]) -> dict[str, Part]:
        return {"linear branching": Branching(LINEAR, self.linear_params)} if self.linear_params else {}


PART = Branching
