"""A start by imitation of the look-ahead teacher, since an untrained network is far behind SCIP's own selector.

The teacher adds all of a round's cuts, solves the LP once, and ranks the cuts by their duals.
"""

from functools import partial

import numpy as np
from jax import Array

from hemjax.data.architecture import Architecture
from hemjax.execution.budget import Budget
from hemjax.learning.imitation import Lesson, fit
from hemjax.models import Action
from hemjax.models.hem import Params
from hemjax.parts.cuts.inference import Choice, level_log_probs
from hemjax.parts.cuts.observation import Observation

_RATE = 5e-3
_SHARPNESS = 2
_ROUNDS_PER_STEP = 8
_DRAWS_PER_ROUND = 16  # An accelerator makes each example once, so a round is listed this often.
_MOST_TAKEN = 0.2


def imitate(
    params: Params, rounds: list[Observation], architecture: Architecture, steps: int, budget: Budget
) -> Params:
    taught = [seen for seen in rounds if seen.worth is not None and seen.worth.any()]
    example_of = partial(_example, rng=np.random.default_rng(0))
    return fit(lesson_of(architecture), params, taught * _DRAWS_PER_ROUND, example_of, steps, budget)


def lesson_of(architecture: Architecture) -> Lesson:
    return Lesson(_loss, architecture, (("lower", _RATE),), _ROUNDS_PER_STEP)


def _example(seen: Observation, rng: np.random.Generator) -> tuple:
    """Cuts drawn in proportion to their squared duals: duals are not unique, so their exact order would be noise."""
    assert seen.worth is not None
    useful = np.flatnonzero(seen.worth > 1e-9 * seen.worth.max())
    order = useful[np.argsort(-_SHARPNESS * np.log(seen.worth[useful]) - rng.gumbel(size=len(useful)))]
    order = order[: 1 + int(_MOST_TAKEN * len(seen.worth))].astype(np.int32)
    action = Action(np.float32(0), np.int32(len(order)), order, np.False_)
    return Choice(seen.features, action).padded()


def _loss(architecture: Architecture, params: Params, choice: tuple) -> Array:
    """The lower level's cross-entropy, per cut taken."""
    return -level_log_probs(architecture, params, choice)[1] / choice[2].taken / _ROUNDS_PER_STEP
