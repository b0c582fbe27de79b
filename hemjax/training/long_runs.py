"""A policy trained on short runs that time out could buy its early gains with a gap that never closes."""

from dataclasses import replace

import numpy as np

from hemjax.learning.run import Run
from hemjax.measuring.comparison import Arm
from hemjax.measuring.gate import Gate
from hemjax.policy.policy import Policy

LONG_RUN = 2.5  # times the validation limit
_GAP_MARGIN = 1.05


def long_run_seconds(run: Run) -> float:
    """Each worker has one run of stock and one of the policy."""
    return 2.1 * LONG_RUN * run.time_limit


def confirm_long_runs(run: Run, gate: Gate, policy: Policy) -> tuple[Policy, str]:
    """Compare final gaps in longer runs. Unless the policy keeps up, stock takes over at the training limit."""
    limit = LONG_RUN * run.time_limit
    longer = replace(gate, instances=gate.instances[: run.runner.pool.workers], seeds=1, time_limit=limit)
    comparison = longer.compare([Arm("policy", policy)], run.budget)
    note = "There was no time for longer runs"
    if comparison.instances:
        stock, own = (float(np.mean([result.gap for result in comparison.flat(arm)])) for arm in ("stock", "policy"))
        note = f"In {len(comparison.instances)} run(s) of {limit:g} s the gap was {own:.2%}, and stock's {stock:.2%}"
        if own <= _GAP_MARGIN * stock and not comparison.disagree("stock", "policy"):
            return policy, f"{note}."
    kinds = tuple(replace(kind, patience=run.time_limit, deadline=run.time_limit) for kind in policy.kinds)
    return policy.but(kinds=kinds), f"{note}, so stock SCIP takes over after {run.time_limit:g} s of each solve."
