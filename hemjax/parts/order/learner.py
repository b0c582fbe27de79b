"""Learning an order: in `auto` a score for each column and row, or the paper's method as `reorder`."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from hemjax.data.architecture import GraphArchitecture
from hemjax.data.errors import require
from hemjax.execution.budget import Budget
from hemjax.learning.learner import NetworkLearner
from hemjax.measuring.race import race
from hemjax.parts.order.clusters import cluster_order, matches_any, read_groups
from hemjax.parts.order.part import Order
from hemjax.policy.part import Part
from hemjax.policy.policy import Policy
from hemjax.solvers.files.model_file import read_problem

if TYPE_CHECKING:
    from hemjax.learning.task import Task

_AUTO_SOLVES = 4000
_FIXED_ORDERS, _FIXED_ORDER_SHARE = 120, 0.15


class OrderLearner(NetworkLearner):
    name, share, validation_instances = "order", 0.6, 32

    def learn(self, base: Policy, budget: Budget) -> Part | None:
        if any(part.does_the_solving for part in base.parts.values()):
            self.run.notes.append("The solver has next to nothing left to do, so no order is learned.")
            return None
        return super().learn(base, budget)

    def auto_options(self) -> Any:
        return self.run.config.for_method(
            "reorder", reward="time", split="single", solves=_AUTO_SOLVES, batch_instances=2
        )

    def checkpoint_name(self, base: Policy) -> str:
        return "order-with-start" if "start" in base.parts else "order"

    def task(self, base: Policy, options: Any) -> Task:
        from hemjax.parts.order.task import OrderTask

        # After a predicted start, the chance of being basic is one more feature.
        return OrderTask(self.run, base, options, replace(architecture_of(options), start="start" in base.parts))

    def train_and_save(self, task: Task, **outcome: Any) -> Policy:
        run, architecture = self.run, architecture_of(self.run.config)
        if architecture.groups:
            first = run.split.training[0]
            cause = f"nothing in its first column matches a name in {first.name}"
            require(
                matches_any(read_problem(run.runner.file_of(first)), architecture.groups),
                f"{run.config.cluster_file}: {cause}",
            )
        fixed = run.stage(
            "fixed order", lambda: _best_fixed_order(task, architecture, run.budget.share(_FIXED_ORDER_SHARE))
        )
        return super().train_and_save(task, fixed_order=fixed["orders"])


def architecture_of(options: Any) -> GraphArchitecture:
    groups, single = read_groups(options.cluster_file) if options.cluster_file else (), options.split == "single"
    return GraphArchitecture(
        **{name: getattr(options, name) for name in ("axes", "pooling", "layers", "attention", "encoder")},
        order="scores" if single else "clusters",
        split="blocks" if single else options.split,
        clusters=len({cluster for _, cluster in groups}) + 1 if groups else options.clusters,
        groups=groups,
        width=options.graph_width,
        pointer_width=options.width,
    )


def _best_fixed_order(task: Task, architecture: GraphArchitecture, budget: Budget) -> dict:
    """The rival that needs no network: of many random orders of the clusters, the best by successive halving."""
    rng = np.random.default_rng(task.options.seed)
    orders = [[rng.permutation(architecture.clusters).tolist() for _ in range(2)] for _ in range(_FIXED_ORDERS)]
    rules = (partial(cluster_order, architecture=architecture, orders=own) for own in orders)
    entrants = {str(index): task.base.with_part(Order(rule=rule)) for index, rule in enumerate(rules)}
    standings = race(task.trials(), entrants, budget, heats=_FIXED_ORDERS, survivors=0.5)
    return {"orders": orders[int(standings.ranking()[0])] if standings.heats else None, "starved": not standings.heats}


LEARNER = OrderLearner
