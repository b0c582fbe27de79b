"""Ordering a model as a task for the training loop. The learner draws the orders, and workers replay them."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache

from hemjax.data.architecture import GraphArchitecture
from hemjax.data.errors import require
from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance
from hemjax.execution.runner import Ticket
from hemjax.learning.devices import map_over
from hemjax.learning.gradient import Example, group_advantages
from hemjax.learning.optimizer import initial_graph_params
from hemjax.learning.run import Run
from hemjax.learning.task import Group, Task
from hemjax.models.formulation import SIDES
from hemjax.models.hem import Params
from hemjax.parts.order.inference import State, order_log_probs, padded, sample_orders
from hemjax.parts.order.observation import Observation, observe_file
from hemjax.parts.order.part import Order
from hemjax.policy.part import Part
from hemjax.policy.policy import Policy

_SCALING_INSTANCES = 4
_GRAPH_BYTES = 2**31  # that the learner keeps


class Drawn(NamedTuple):
    instance: Instance
    actions: np.ndarray  # [orders, 2, ...]


class OrderTask(Task):
    architecture: GraphArchitecture
    log_probs = staticmethod(order_log_probs)

    def __init__(self, run: Run, base: Policy, options: Any, architecture: GraphArchitecture) -> None:
        self.architecture, self._by_scores = architecture, architecture.order == "scores"
        rates = (
            {"scores": options.upper_rate} if self._by_scores else dict.fromkeys(("gcnn", *SIDES), options.lower_rate)
        )
        super().__init__(run, base, options, rates, options.orders)
        self._seen: LRUCache = LRUCache(
            _GRAPH_BYTES, lambda seen: min(sum(one.nbytes for one in seen.graph), _GRAPH_BYTES)
        )
        self._drawn: dict[Ticket, Drawn] = {}  # by each group's first ticket

    def part(self, params: Params) -> Part:
        return Order(self.architecture, params)

    def initial_params(self, budget: Budget) -> Params:
        graphs = [self._observe(instance).graph for instance in self.training[:_SCALING_INSTANCES]]
        return initial_graph_params(graphs, self.architecture, self.options.seed)

    def sample(self, params: Params, instance: Instance, seed: int, rng: np.random.Generator) -> list[Ticket]:
        seeds = rng.integers(2**32, size=self.group_size, dtype=np.uint32)
        [actions] = map_over(sample_orders, self.architecture, params, [(self._state(instance), seeds)])
        tickets = [self.submit(instance, self._replaying(params, instance, action), seed) for action in actions]
        self._drawn[tickets[0]] = Drawn(instance, actions)
        return tickets

    def group(self, rewards: np.ndarray, tickets: list[Ticket], reports: list[Any]) -> Group:
        return Group(rewards, self._drawn.pop(tickets[0]))

    def examples(self, groups: list[Group]) -> list[Example]:
        advantages = group_advantages([group.rewards for group in groups])
        return [
            Example((self._state(group.samples.instance), group.samples.actions), own, 1 / advantages.size)
            for group, own in zip(groups, advantages, strict=True)
        ]

    def arrays(self, groups: list[Group]) -> dict[str, np.ndarray]:
        return {
            "instances": np.array([group.samples.instance.name for group in groups]),
            "actions": np.stack([group.samples.actions for group in groups]),
        }

    def _replaying(self, params: Params, instance: Instance, action: np.ndarray) -> Policy:
        if self._by_scores:
            return self.policy(params | {"scores": params["scores"] | {"mean": action}})
        layout = self._observe(instance).layout(action)
        return self.base.with_part(Order(rule=lambda problem, rng: layout))

    def _state(self, instance: Instance) -> State:
        return None if self._by_scores else padded(self._observe(instance), self.architecture)

    def _observe(self, instance: Instance) -> Observation:
        if instance.digest not in self._seen:
            found = self.runner.map_files(partial(observe_file, self.architecture), [instance])
            require(found, f"{instance.name}: a worker crashed or ran out of memory building its graph")
            self._seen[instance.digest] = found[0]
        return self._seen[instance.digest]
