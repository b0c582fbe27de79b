"""Hand-written cut selection rules."""

from collections.abc import Callable

import numpy as np

from hemjax.parts.cuts.rounds import CutRound, Selection

Rule = Callable[[CutRound, np.random.Generator], Selection | None]


def no_cuts(cuts: CutRound, rng: np.random.Generator) -> Selection:
    return Selection([])


def random_cuts(cuts: CutRound, rng: np.random.Generator, *, ratio: float | None = 0.2) -> Selection:
    """Random cuts in a random order. With no ratio, that is random too."""
    return _top(rng.random(len(cuts.features)), rng.random() if ratio is None else ratio, cuts.limit)


def best_cuts(cuts: CutRound, rng: np.random.Generator, *, by: str = "efficacy", ratio: float = 0.2) -> Selection:
    """The cuts with the largest value of one feature."""
    return _top(cuts.feature(by), ratio, cuts.limit)


def shuffled_best_cuts(
    cuts: CutRound, rng: np.random.Generator, *, by: str = "normalised_violation", ratio: float = 0.2
) -> Selection:
    """A fixed subset in a random order."""
    return Selection(rng.permutation(best_cuts(cuts, rng, by=by, ratio=ratio).order))


def look_ahead_cuts(cuts: CutRound, rng: np.random.Generator, *, ratio: float = 0.2) -> Selection:
    """The cuts with the largest duals once all are added. It costs an LP solve, and is the teacher for imitation."""
    return _top(cuts.view.look_ahead() + 1e-12 * cuts.feature("efficacy"), ratio, cuts.limit)


def _top(scores: np.ndarray, ratio: float, limit: int) -> Selection:
    return Selection(np.argsort(-scores, kind="stable")[: min(int(len(scores) * ratio + 1e-9), limit)])
