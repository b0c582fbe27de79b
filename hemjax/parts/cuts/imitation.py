"""A start by imitation of the look-ahead teacher, since an untrained network is far behind SCIP's own selector.

The teacher adds all of a round's cuts, solves the LP once, and ranks the cuts by their duals.
"""

import numpy as np

from hemjax.data.architecture import Architecture
from hemjax.execution.budget import Budget
from hemjax.learning.optimizer import fit
from hemjax.models import Action
from hemjax.models.hem import Params
from hemjax.parts.cuts.gradient import Example, decision_loss, example_of
from hemjax.parts.cuts.inference import Decision
from hemjax.parts.cuts.observation import Observation

_RATE = 5e-3
_SHARPNESS = 2
_ROUNDS_PER_STEP = 8
_MOST_TAKEN = 0.2


def imitate(
    params: Params, rounds: list[Observation], architecture: Architecture, steps: int, budget: Budget
) -> Params:
    taught = [seen for seen in rounds if seen.worth is not None and seen.worth.any()]

    def draw_batch(rng: np.random.Generator) -> list[Example]:
        return [_lesson(taught[index], rng) for index in rng.integers(len(taught), size=_ROUNDS_PER_STEP)]

    options = {"rates": {"lower": _RATE}, "steps": steps if taught else 0, "budget": budget}
    return fit(decision_loss, architecture, params, draw_batch, **options)  # type: ignore[arg-type]


def _lesson(seen: Observation, rng: np.random.Generator) -> Example:
    """Cuts drawn in proportion to their squared duals: duals are not unique, so their exact order would be noise."""
    assert seen.worth is not None
    useful = np.flatnonzero(seen.worth > 1e-9 * seen.worth.max())
    order = useful[np.argsort(-_SHARPNESS * np.log(seen.worth[useful]) - rng.gumbel(size=len(useful)))]
    order = order[: 1 + int(_MOST_TAKEN * len(seen.worth))].astype(np.int32)
    action = Action(np.float32(0), np.int32(len(order)), order, np.False_)
    return example_of(Decision(seen.features, action), np.array([0, 1 / len(order) / _ROUNDS_PER_STEP]))
