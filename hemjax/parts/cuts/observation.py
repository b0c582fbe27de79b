"""What a cut-selection network sees of a round. Workers build it without loading JAX."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from pyscipopt import Model

from hemjax.data.architecture import Architecture
from hemjax.parts.cuts.context import CONTEXT_FEATURES, context_features
from hemjax.parts.cuts.rounds import CUT_FEATURES, PROGRESS_FEATURES, CutRound
from hemjax.parts.cuts.selector import CutSelector
from hemjax.policy.part import ScipPart, SolveContext


@dataclass(frozen=True, eq=False)
class CutObserver(ScipPart):
    """Reports what `watch` makes of each round, and leaves the choice to SCIP."""

    name = "cut observer"

    watch: Callable[[CutRound], Any]

    def attach(self, model: Model, solve: SolveContext) -> None:
        seen = solve.samples.setdefault(self.name, [])
        CutSelector(lambda cuts: seen.append(self.watch(cuts)), solve).include(model)


class Observation(NamedTuple):
    features: np.ndarray  # [items, features]
    limit: int
    worth: np.ndarray | None  # [cuts] by the look-ahead teacher


def network_input(cuts: CutRound, architecture: Architecture) -> np.ndarray:
    """[items, features]. The items are the cuts and, for a network that has one, an end token of ones."""
    columns = [cuts.features]
    if architecture.sequential:
        columns.append(np.tile(cuts.progress, (len(cuts.features), 1)))
    if architecture.context:
        columns.append(context_features(cuts))
    columns += [
        np.asarray(feature(cuts), np.float32).reshape(len(cuts.features), 1) for feature in architecture.features
    ]
    items = np.hstack(columns) if len(columns) > 1 else cuts.features
    return np.vstack([items, np.ones_like(items[:1])]) if architecture.end_token else items


def input_width(architecture: Architecture) -> int:
    optional = architecture.sequential * len(PROGRESS_FEATURES) + architecture.context * len(CONTEXT_FEATURES)
    return len(CUT_FEATURES) + optional + len(architecture.features)


def observe(cuts: CutRound, *, architecture: Architecture, teach: bool = False) -> Observation:
    features = network_input(cuts, architecture)
    return Observation(features, cuts.limit, cuts.view.look_ahead() if teach else None)
