"""`--method reorder`: the paper's learned order, saved whether or not it wins."""

from functools import partial

import numpy as np

from hemjax.data.architecture import GraphArchitecture
from hemjax.data.errors import require
from hemjax.execution.budget import Budget
from hemjax.learning.named import setting_of, train_named
from hemjax.learning.run import Run
from hemjax.learning.task import SolvingTask
from hemjax.parts.order.clusters import matches_any, read_groups
from hemjax.parts.order.rules import cluster_order
from hemjax.parts.order.task import OrderTask
from hemjax.policy.policy import Kind, Policy
from hemjax.solvers.files.model_file import read_problem
from hemjax.training.config import Settled

VALIDATION_INSTANCES = 32
FIXED_ORDERS = 120
_FIXED_ORDER_SHARE = 0.15


def train_reorder(run: Run) -> Policy:
    base = Policy((Kind({}, run.envelope, deadline=run.time_limit if run.is_for_lps else None),))
    task = OrderTask(setting_of(run, base, VALIDATION_INSTANCES), run.config, architecture_of(run.config))
    if groups := task.architecture.groups:
        first = run.split.training[0]
        cause = f"nothing in its first column matches a name in {first.name}"
        require(matches_any(read_problem(first.path), groups), f"{run.config.cluster_file}: {cause}")
    fixed = run.stage(
        "fixed order", lambda: _best_fixed_order(task, task.architecture, run.budget.share(_FIXED_ORDER_SHARE))
    )
    policy, verdict = train_named(run, task, run.budget)
    return run.save(policy, verdict=verdict, fixed_order=fixed["orders"])


def architecture_of(config: Settled) -> GraphArchitecture:
    groups = read_groups(config.cluster_file) if config.cluster_file else ()
    single = config.split == "single"
    options = {name: getattr(config, name) for name in ("axes", "pooling", "layers", "attention", "encoder")}
    return GraphArchitecture(
        order="scores" if single else "clusters",
        split="blocks" if config.split == "single" else config.split,
        clusters=len({cluster for _, cluster in groups}) + 1 if groups else config.clusters,
        groups=groups,
        width=config.graph_width,
        pointer_width=config.width,
        **options,
    )


def _best_fixed_order(task: SolvingTask, architecture: GraphArchitecture, budget: Budget) -> dict:
    """The rival that needs no network: of many random orders of the clusters, the best by successive halving."""
    setting = task.setting
    rng = np.random.default_rng(setting.seed)
    orders = [[rng.permutation(architecture.clusters).tolist() for _ in range(2)] for _ in range(FIXED_ORDERS)]
    totals, alive, used = np.zeros(len(orders)), list(range(len(orders))), 0
    while len(alive) > 1 and budget.left:
        instances = [setting.training[(used + index) % len(setting.training)] for index in range(1 + used // 2)]
        tickets = {
            task.submit(one, setting.base.with_layout(arranger=rule), one.seed("training")): index
            for index in alive
            for rule in [partial(cluster_order, architecture=architecture, orders=orders[index])]
            for one in instances
        }
        ended = task.runner.gather(list(tickets), budget.share(0.5))
        unfinished = {index for ticket, index in tickets.items() if ticket not in ended}
        if not unfinished.symmetric_difference(alive):
            break
        rewards = np.nan_to_num(task.rewards([rollout.result for rollout in ended.values()]), nan=-np.inf)
        np.add.at(totals, [tickets[ticket] for ticket in ended], rewards)
        ranked = sorted(set(alive) - unfinished, key=lambda index: -totals[index])
        alive, used = ranked[: max(len(ranked) // 2, 1)], used + len(instances)
    return {"orders": orders[alive[0]]}
