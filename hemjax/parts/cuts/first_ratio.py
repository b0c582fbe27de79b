"""A start for the upper level. The best share of the cuts is often none or all, which small steps reach late."""

from copy import deepcopy
from itertools import cycle, islice
from typing import TYPE_CHECKING

import numpy as np

from hemjax.execution.budget import Budget
from hemjax.models.hem import Params

if TYPE_CHECKING:
    from hemjax.parts.cuts.task import CutTask

MEANS = (-3.5, -1.1, -0.3, 0.5, 3.0)  # of z: none, 10%, 35%, 73% and all of the cuts
HEATS = 24


def with_best_ratio(task: "CutTask", params: Params, budget: Budget) -> Params:
    """Try a few fixed shares on the same training instances and seeds."""
    candidates = [deepcopy(params) for _ in MEANS]
    for candidate, mean in zip(candidates, MEANS, strict=True):
        candidate["upper"]["output"]["bias"] = np.array([mean, 0, 0], np.float32)
    heats = [
        [task.solve(instance, task.policy(candidate), instance.seed("training", heat)) for candidate in candidates]
        for heat, instance in enumerate(islice(cycle(task.setting.training), HEATS))
    ]
    ended = task.runner.gather([ticket for heat in heats for ticket in heat], budget)
    rewards = [task.rewards([ended[ticket].result for ticket in heat]) for heat in heats if ended.keys() >= set(heat)]
    totals = np.sum([heat for heat in rewards if np.isfinite(heat).all()], axis=0)
    return candidates[int(np.argmax(totals))] if np.ndim(totals) else params
