"""Ordering an LP as a task for the training loop."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jraph
import numpy as np
from jax import Array

from hemjax.data.architecture import GraphArchitecture
from hemjax.data.layout import Layout
from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance
from hemjax.learning.devices import gradient_of, map_over
from hemjax.learning.optimizer import initialise
from hemjax.learning.task import Group, Schedule, Setting, SolvingTask, unit_spread
from hemjax.losses import leave_one_out, reinforce_loss
from hemjax.models import formulation
from hemjax.models.formulation import SIDES, Clusters
from hemjax.models.hem import Params
from hemjax.parts.order.inference import padded
from hemjax.parts.order.observation import Observation, observe_file
from hemjax.parts.order.rules import replay
from hemjax.policy.policy import Network, Policy
from hemjax.training.config import Settled

SCALING_INSTANCES, SCALING_NODES = 4, 4096
_GRAPH_BYTES = 2**31  # that the learner keeps


class Sampled(NamedTuple):
    instance: Instance
    actions: np.ndarray  # [orders, 2, ...]


class OrderTask(SolvingTask):
    """The learner draws all orders of a batch, and workers replay them. `start` holds weights to carry on from."""

    def __init__(
        self, setting: Setting, config: Settled, architecture: GraphArchitecture, start: Params | None = None
    ) -> None:
        super().__init__(setting)
        self.architecture, self._start = architecture, start or {}
        self._instances, self._orders = config.batch_instances, config.orders
        upper, lower = config.upper_rate, config.lower_rate
        rates = {"scores": upper} if architecture.order == "scores" else dict.fromkeys(("gcnn", *SIDES), lower)
        steps = math.ceil(config.solves / (self._instances * self._orders))
        self.schedule = Schedule(steps, config.validate_every, rates)
        self._seen: dict[str, Observation] = {}

    def policy(self, params: Params) -> Policy:
        return self.setting.base.with_layout(formulation=Network(self.architecture, params))

    def initial_params(self, budget: Budget) -> Params:
        graphs = [seen.graph for seen in self._observe(self.setting.training[:SCALING_INSTANCES])]
        return initial_params(graphs, self.architecture, self.setting.seed) | self._start

    def launch(self, params: Params, step: int) -> Callable[[Budget], list[Group]]:
        chosen, rng = self.draw_instances(self.setting.training, self._instances, step)
        draws = self._draw(params, chosen, rng.integers(2**32, size=(len(chosen), self._orders), dtype=np.uint32))
        tickets = []
        for instance, drawn in zip(chosen, draws, strict=True):
            seed = instance.seed("training", int(rng.integers(2**31)))
            tickets += [self.submit(instance, self._replaying(params, instance, action), seed) for action in drawn]
        self.track(tickets)

        def wait(budget: Budget) -> list[Group]:
            results = [rollout.result for rollout in self.runner.collect(tickets, budget)]
            return [
                Group(self.rewards(results[index * self._orders :][: self._orders]), Sampled(instance, drawn))
                for index, (instance, drawn) in enumerate(zip(chosen, draws, strict=True))
            ]

        return wait

    def gradient(self, params: Params, groups: list[Group]) -> Params:
        advantages = np.asarray(_advantages(np.stack([group.rewards for group in groups])))
        advantages = unit_spread(advantages.ravel()).reshape(advantages.shape)
        states = self._states([group.samples.instance for group in groups])
        examples = [
            (state, group.samples.actions, own) for state, group, own in zip(states, groups, advantages, strict=True)
        ]
        return gradient_of(order_loss, self.architecture, params, examples)

    def arrays(self, groups: list[Group]) -> dict[str, np.ndarray]:
        return {
            "instances": np.array([group.samples.instance.name for group in groups]),
            "actions": np.stack([group.samples.actions for group in groups]),
        }

    def _draw(self, params: Params, instances: list[Instance], seeds: np.ndarray) -> list[np.ndarray]:
        return map_over(
            sample_orders, self.architecture, params, list(zip(self._states(instances), seeds, strict=True))
        )

    def _replaying(self, params: Params, instance: Instance, action: np.ndarray) -> Policy:
        if self.architecture.order == "scores":
            return self.policy(params | {"scores": params["scores"] | {"mean": action}})
        columns, rows = self._observe([instance])[0].expand(action)
        return self.setting.base.with_layout(arranger=partial(replay, layout=Layout(columns, rows)))

    def _states(self, instances: list[Instance]) -> list[Any]:
        if self.architecture.order == "scores":  # Its action does not depend on the instance.
            return [None] * len(instances)
        return [padded(seen, self.architecture) for seen in self._observe(instances)]

    def _observe(self, instances: list[Instance]) -> list[Observation]:
        if sum(array.nbytes for seen in self._seen.values() for array in seen.graph) > _GRAPH_BYTES:
            self._seen = {one.digest: self._seen[one.digest] for one in instances if one.digest in self._seen}
        missing = {one.digest: Path(one.path) for one in instances if one.digest not in self._seen}
        arguments = self.runner.relax, self.architecture
        futures = {
            key: self.runner.pool.submit(observe_file, path, *arguments, file=path) for key, path in missing.items()
        }
        self._seen |= {key: future.result() for key, future in futures.items()}
        return [self._seen[one.digest] for one in instances]


def initial_params(graphs: list, architecture: GraphArchitecture, seed: int) -> Params:
    nodes = np.vstack([graph.nodes for graph in graphs])
    examples = nodes[np.random.default_rng(0).integers(len(nodes), size=SCALING_NODES)]
    return initialise(formulation.init_params, examples, architecture, seed)


State = tuple[jraph.GraphsTuple, Clusters] | None


def sample_orders(architecture: GraphArchitecture, params: Params, example: tuple[State, Array]) -> Array:
    state, seeds = example
    keys = jax.vmap(jax.random.key)(seeds)
    if state is None:
        return jax.vmap(partial(formulation.draw_weights, params))(keys)
    pooled, counts = _pooled(architecture, params, *state)
    return jax.vmap(lambda key: formulation.order_clusters(params, key, pooled, counts, architecture=architecture))(
        keys
    )


def order_loss(architecture: GraphArchitecture, params: Params, example: tuple[State, Array, Array]) -> Array:
    """REINFORCE over one instance's orders, which share one pass of the GCNN."""
    state, actions, advantages = example
    log_prob = partial(formulation.weights_log_prob, params)
    if state is not None:
        log_prob = partial(
            formulation.order_log_prob, params, *_pooled(architecture, params, *state), architecture=architecture
        )
    return jax.vmap(reinforce_loss)(jax.vmap(log_prob)(actions), advantages).sum()


def _pooled(
    architecture: GraphArchitecture, params: Params, graph: jraph.GraphsTuple, clusters: Clusters
) -> tuple[Array, Array]:
    embeddings = formulation.embed(params, graph, architecture=architecture)
    return formulation.pool(embeddings, clusters, architecture=architecture), clusters.counts


_advantages = jax.jit(jax.vmap(leave_one_out))
