"""Training a policy on a folder of instances."""

import os
from pathlib import Path
from typing import Any

from hemjax.learning.config import TrainConfig
from hemjax.learning.policy import Policy
from hemjax.learning.policy_file import POLICY_FILE, load
from hemjax.learning.run import Run, open_run


def train(instances: str | os.PathLike, out: str | os.PathLike, **options: Any) -> Policy:
    """Train, or resume the run in `out`. The options are the fields of `TrainConfig`."""
    with open_run(Path(instances), Path(out), TrainConfig(**options)) as run:
        if finished := _finished_policy(run):
            return finished
        if run.config.method == "hem":
            from hemjax.learning.hem import train_hem as method  # JAX loads only where a network is trained.
        else:
            from hemjax.learning.auto import train_auto as method
        policy = method(run)
        run.report("end", f"Saved the policy in {run.folder}.")
        return policy


def _finished_policy(run: Run) -> Policy | None:
    """A run that has ended goes on only if it is given more minutes."""
    if not (run.folder / POLICY_FILE).exists():
        return None
    policy = load(run.folder)
    ended = "verdict" in policy.training and policy.training["config"]["minutes"] >= run.config.minutes
    return policy if ended else None
