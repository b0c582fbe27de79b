"""The cuts level of `--method auto`: a small network that acts in every round, on top of tuned settings."""

from hemjax.learning.budget import Budget
from hemjax.learning.config import CutsConfig
from hemjax.learning.cut_task import CutTask
from hemjax.learning.policy import Network, Policy
from hemjax.learning.reinforce import Trainer
from hemjax.learning.run import CHECKPOINT_FILE, Run
from hemjax.learning.search.race import race
from hemjax.learning.search.trials import Trials

_TRAINING_SHARE = 0.7
_CHOOSING_INSTANCES = 6


def train_cuts_level(run: Run, base: Policy, trials: Trials, budget: Budget) -> Network:
    """Train, or take up from the checkpoint. The validation instances are kept for the gate."""
    config = CutsConfig(
        reward=trials.measure,
        protocol="every-round",
        attention="dot",
        encoder="set",
        width=32,
        imitation_steps=60,
        batch_instances=2,
        upper_rate=1e-2,
        lower_rate=2e-3,
    )
    task = CutTask(
        run.runner,
        base,
        config,
        training=trials.instances,
        validation=trials.instances[:_CHOOSING_INSTANCES],
        time_limit=trials.ceiling,
        seed=run.config.seed,
    )
    state = Trainer(task, config, run.folder / CHECKPOINT_FILE, run.report).train(budget.share(_TRAINING_SHARE))
    return Network(config.architecture, state.best)


def is_promising(base: Policy, network: Network, trials: Trials, budget: Budget) -> bool:
    """Whether the network leads SCIP's own selector in a race on training instances."""
    entrants = {"settings": base, "cuts": base.with_cuts(network=network)}
    return race(trials.but(instances=trials.instances[::-1]), entrants, budget, heats=40).ranking()[0] == "cuts"
