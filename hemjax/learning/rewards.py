"""Rewards: from a solve's result to a number, where higher is better."""

import math
from collections.abc import Callable

import numpy as np

from hemjax.data.result import Result
from hemjax.measuring.trials import PERCENT, measured

Reward = Callable[[Result, float], float]
"""It also gets the time limit."""
_FLOOR_SECONDS = 0.05  # Keeps timer noise on trivial solves out of a logarithm.


def time_reward(result: Result, time_limit: float) -> float:
    """Minus the log of time, so that differences are ratios. Time-outs rank by their gap."""
    return -math.log(measured(result, "time", time_limit) * (1 + math.sqrt(result.gap)) + _FLOOR_SECONDS)


def integral_reward(result: Result, time_limit: float) -> float:
    return -math.log(measured(result, "integral", time_limit) + _FLOOR_SECONDS / PERCENT)


def bound_reward(result: Result, time_limit: float) -> float:
    return result.bound_gain


def iterations_reward(result: Result, time_limit: float) -> float:
    """A solve that was cut off counts double. CLP reports no iterations after some of its crash methods."""
    return -math.log(result.iterations * (1 if result.solved else 2)) if result.iterations else math.nan


def lp_time_reward(result: Result, time_limit: float) -> float:
    """An LP may take a millisecond, so there is next to no floor."""
    return -math.log(measured(result, "time", time_limit) + 1e-5)


REWARDS: dict[str, Reward] = {
    "iterations": iterations_reward,
    "time": time_reward,
    "integral": integral_reward,
    "bound": bound_reward,
}


def sample_rewards(results: list[Result], reward: Reward, time_limit: float) -> np.ndarray:
    """Rewards of one instance's samples. A lost one is NaN, and a wrong one ranks below every right one."""
    rewards = np.array([math.nan if result.fault else reward(result, time_limit) for result in results])
    if not np.isnan(rewards).all():
        wrong = [result.fault is not None and result.status != "lost" for result in results]
        rewards[wrong] = np.nanmin(rewards) - max(np.nanmax(rewards) - np.nanmin(rewards), 1e-3)
    return rewards
