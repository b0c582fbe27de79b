"""Rewards, and the measures that they share with evaluation."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from hemjax.data.result import Result

Measure = Literal["time", "integral"]
_FLOOR_SECONDS = 0.05  # Keeps timer noise on trivial solves out of a logarithm.


def measured(result: Result, measure: Measure, time_limit: float) -> float:
    """Seconds, or the primal-dual integral in seconds at a gap of 100%. A run with no answer counts at the limit."""
    if result.status == "lost":
        return time_limit
    if measure == "integral":
        return result.integral / 100
    return result.seconds if result.solved else time_limit


def time_reward(result: Result, time_limit: float) -> float:
    """Minus the log of time, so that differences are ratios. Time-outs rank by their gap."""
    return -math.log(measured(result, "time", time_limit) * (1 + math.sqrt(result.gap)) + _FLOOR_SECONDS)


def integral_reward(result: Result, time_limit: float) -> float:
    return -math.log(measured(result, "integral", time_limit) + _FLOOR_SECONDS / 100)


def bound_reward(result: Result, time_limit: float) -> float:
    return result.bound_gain


REWARDS: dict[str, Callable[[Result, float], float]] = {
    "time": time_reward,
    "integral": integral_reward,
    "bound": bound_reward,
}


def sample_rewards(results: list[Result], reward: str, time_limit: float) -> np.ndarray:
    """Rewards of one instance's samples. A lost one is NaN, and a wrong one ranks below every right one."""
    rewards = np.array([math.nan if result.fault else REWARDS[reward](result, time_limit) for result in results])
    if not np.isnan(rewards).all():
        wrong = [result.fault is not None and result.status != "lost" for result in results]
        rewards[wrong] = np.nanmin(rewards) - max(np.nanmax(rewards) - np.nanmin(rewards), 1e-3)
    return rewards
