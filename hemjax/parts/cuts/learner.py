"""The cuts level of `--method auto`: a small network that acts in every round, on top of tuned settings."""

import math

import numpy as np

from hemjax.execution.budget import Budget
from hemjax.learning.reinforce import Trainer
from hemjax.learning.rewards import REWARDS
from hemjax.learning.run import CHECKPOINT_FILE, Run
from hemjax.learning.task import Setting
from hemjax.measuring.race import race
from hemjax.measuring.trials import Trials
from hemjax.parts.cuts.task import CutTask, architecture_of
from hemjax.policy.policy import Network, Policy
from hemjax.training.config import MethodConfig

_TRAINING_SHARE = 0.7
_CHOOSING_INSTANCES = 6


def train_cuts_level(run: Run, base: Policy, trials: Trials, budget: Budget) -> Network:
    """Train, or take up from the checkpoint. The validation instances are kept for the gate."""
    config = MethodConfig(method="hem-plus", reward=trials.measure, protocol="every-round", batch_instances=2)
    instances, reward = trials.instances, REWARDS[trials.measure]
    setting = Setting(
        run.runner, base, instances, instances[:_CHOOSING_INSTANCES], trials.ceiling, reward, run.config.seed
    )
    task = CutTask(setting, config, architecture_of(config))
    state = Trainer(task, run.folder / f"cuts-{CHECKPOINT_FILE}", run.report).train(budget.share(_TRAINING_SHARE))
    return Network(task.architecture, state.best)


def race_cuts_level(base: Policy, network: Network, trials: Trials, budget: Budget) -> tuple[bool, str]:
    """Whether the network leads SCIP's own selector on training instances, and a sentence that says by how much."""
    entrants = {"settings": base, "cuts": base.with_cuts(network=network)}
    standings = race(trials.but(instances=trials.instances[::-1]), entrants, budget, heats=40)
    winner, loser = [*standings.ranking(), *standings.dropped]
    lag, error = standings.dropped.get(loser) or standings.lag(loser, winner)
    if math.isinf(error):
        return False, "There was no time to test the learned cut selector, so it is left out."
    gain, low, high = np.exp((lag if winner == "cuts" else -lag) + 1.96 * error * np.array([0, -1, 1]))
    outcome = "went on to the gate" if winner == "cuts" else "is left out"
    figure = f"{gain:.2f}x [{low:.2f}, {high:.2f}]"
    note = f"In capped runs on training instances the learned cut selector gave {figure}, and {outcome}."
    return winner == "cuts", note
