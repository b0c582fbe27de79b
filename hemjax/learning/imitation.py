"""A start for the pointer network by imitation, since an untrained one is far behind SCIP's own selector."""

from functools import partial

import jax
import numpy as np

from hemjax.data.architecture import Architecture
from hemjax.data.cuts import CutRound
from hemjax.learning.budget import Budget
from hemjax.learning.inference import Decision, network_input
from hemjax.learning.learner import gradient_of, make_optimizer, update
from hemjax.models import Action
from hemjax.models.hem import Params

_RATE = 1e-2
_ROUNDS_PER_STEP = 8
_MOST_CUTS = 128


def imitate(params: Params, rounds: list[CutRound], architecture: Architecture, steps: int, budget: Budget) -> Params:
    """Raise the probability of the better half of each round, ranked by the score of SCIP's hybrid selector."""
    rng = np.random.default_rng(0)
    lessons = [_lesson(cuts, architecture, rng) for cuts in rounds if len(cuts.features) > 1]
    optimizer = make_optimizer(_RATE, _RATE)
    state, step = jax.jit(optimizer.init)(params), jax.jit(partial(update, optimizer))
    for _ in range(steps if lessons else 0):
        if not budget.left:
            break
        batch = [lessons[index] for index in rng.integers(len(lessons), size=_ROUNDS_PER_STEP)]
        examples = [(lesson, np.array([0, 1 / len(lesson.action.order)])) for lesson in batch]
        params, state = jax.device_get(step(params, state, gradient_of(params, examples, architecture)))
    return params


def _lesson(cuts: CutRound, architecture: Architecture, rng: np.random.Generator) -> Decision:
    shown = np.sort(rng.permutation(len(cuts.features))[:_MOST_CUTS])
    scores = cuts.feature("efficacy") + 0.1 * (cuts.feature("objective_parallelism") + cuts.feature("integer_support"))
    order = np.argsort(-scores[shown], kind="stable")[: len(shown) // 2].astype(np.int32)
    action = Action(np.float32(0), np.int32(len(order)), order, np.False_)
    return Decision(network_input(cuts, architecture)[shown], action)
