"""Training and evaluation with their progress and tables, as the commands and the Python functions offer them."""

import os
from typing import Any

from hemjax.interface.messages import messages_shown
from hemjax.interface.tables import print_evaluation, print_training
from hemjax.learning import evaluation, training
from hemjax.learning.policy import Policy
from hemjax.learning.policy_file import PolicySource


def train(instances: str | os.PathLike, out: str | os.PathLike, *, quiet: bool = False, **options: Any) -> Policy:
    """Train a policy on a folder of instances, or resume the run in `out`. The options are `hemjax train`'s."""
    with messages_shown(quiet):
        policy = training.train(instances, out, **options)
    if not quiet:
        print_training(policy)
    return policy


def evaluate(
    instances: str | os.PathLike,
    policy: PolicySource,
    out: str | os.PathLike | None = None,
    *,
    quiet: bool = False,
    **options: Any,
) -> evaluation.Evaluation:
    """Compare a policy with stock SCIP, resuming from `out`. The options are `hemjax evaluate`'s, and `rivals`."""
    with messages_shown(quiet):
        result = evaluation.evaluate(instances, policy, out, **options)
    if not quiet:
        print_evaluation(result)
    return result
