"""Cut selection in SCIP as a task for the training loop."""

import logging
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hemjax.data.architecture import Architecture
from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance
from hemjax.execution.runner import Ticket
from hemjax.learning.devices import is_batched
from hemjax.learning.optimizer import initialise
from hemjax.learning.task import Group, Schedule, Setting, SolvingTask
from hemjax.models import init_params
from hemjax.models.hem import Params
from hemjax.parts.cuts.first_ratio import with_best_ratio
from hemjax.parts.cuts.first_rounds import SEEDS_PER_INSTANCE, FirstRounds, Sample
from hemjax.parts.cuts.gradient import Episode, policy_gradient
from hemjax.parts.cuts.imitation import imitate
from hemjax.parts.cuts.observation import input_width, observe
from hemjax.policy.policy import Network, Policy
from hemjax.training.config import OwnParts, Settled

OBSERVED_INSTANCES, TEACHING_SOLVES = 8, 120
# A short search with no cuts gives a solution that no invalid cut has touched, to check the samples' bounds against.
_REFERENCE = Policy.of({"separating/maxroundsroot": 0, "separating/maxrounds": 0, "branching/pscost/priority": 10**6})
_REFERENCE_NODES = 100
log = logging.getLogger(__name__)


def architecture_of(config: Settled, own: OwnParts | None = None) -> Architecture:
    """The paper's ablations and its baseline SBP are options of the one model."""
    method, own = config.method, own or OwnParts()
    return Architecture(
        width=config.width,
        attention=config.attention,
        encoder=own.encoder or ("alone" if method == "sbp" else config.encoder),  # type: ignore[arg-type]
        ratio=config.ratio,
        sequential=config.protocol == "every-round",
        decoder="scores" if method in ("sbp", "hem-plus") else "pointer",
        context=method == "hem-plus",
        end_token=method == "hem-no-h",
        ordered=method != "hem-ratio-order",
        features=own.features,
    )


class CutTask(SolvingTask):
    def __init__(self, setting: Setting, config: Settled, architecture: Architecture) -> None:
        super().__init__(setting)
        self.architecture, self._config = architecture, config
        self._instances, self._ratios, self._orders = config.batch_instances, config.ratios, config.orders
        self.group_size = self._ratios * self._orders
        steps = math.ceil(config.solves / (self._instances * self.group_size))
        rates = {"upper": config.upper_rate, "lower": config.lower_rate}
        self.schedule = Schedule(steps, config.validate_every, rates)
        self._root_only = config.reward == "bound"
        self._referencing: dict[str, Ticket] = {}
        self._first_rounds = FirstRounds(self.runner, architecture, self._observe)

    def policy(self, params: Params) -> Policy:
        return self.setting.base.with_cuts(network=Network(self.architecture, params))

    def initial_params(self, budget: Budget) -> Params:
        """Fresh weights, with features scaled by the cuts that training instances offer, then any head start."""
        steps, training = self._config.imitation_steps, self.setting.training
        solves = [(one, one.seed("training", draw)) for draw in range(4 if steps else 1) for one in training]
        tickets = [
            self._observe(*solve, bool(steps)) for solve in solves[: TEACHING_SOLVES if steps else OBSERVED_INSTANCES]
        ]
        observed = self.runner.gather(tickets, budget.share(0.25))
        rounds = [seen for rollout in observed.values() for seen in rollout.observed]
        examples = [seen.features for seen in rounds]
        if not rounds:
            log.warning(
                "SCIP offered no cuts on the %d instance(s) looked at; there is little to learn.", len(observed)
            )
            examples = [np.outer([-1, 1], np.ones(input_width(self.architecture)))]
        params = initialise(init_params, np.vstack(examples), self.architecture, self.setting.seed)
        if not steps:
            return params
        params = imitate(params, rounds, self.architecture, steps, budget.share(0.3))
        return with_best_ratio(self, params, budget.share(0.6)) if self.architecture.has_upper_level else params

    def launch(self, params: Params, step: int) -> Callable[[Budget], list[Group]]:
        chosen, rng = self.draw_instances(self.setting.training, self._instances, step)
        references = [ticket for instance in chosen for ticket in self._reference(instance)]
        tickets = self.submit_samples(params, chosen, rng)
        self.track(references + tickets)

        def wait(budget: Budget) -> list[Group]:
            rollouts, size = self.runner.collect(references + tickets, budget)[len(references) :], self.group_size
            rewards = [
                self.rewards([one.result for one in rollouts[start:][:size]]) for start in range(0, len(rollouts), size)
            ]
            episodes = [Episode(one.decisions, one.rounds / max(len(one.decisions), 1)) for one in rollouts]
            # With no upper level, all of an instance's samples are each other's baseline.
            rows = self._ratios if self.architecture.has_upper_level else 1
            samples = self.samples_of(tickets, episodes)
            return [Group(own.reshape(rows, -1), samples[index * size :][:size]) for index, own in enumerate(rewards)]

        return wait

    def submit_samples(self, params: Params, instances: list[Instance], rng: np.random.Generator) -> list[Ticket]:
        on_device = is_batched() and not self.architecture.sequential
        samples = []
        for instance in instances:
            seed = instance.seed("training", int(rng.integers(SEEDS_PER_INSTANCE if on_device else 2**31)))
            for upper in rng.integers(2**32, size=self._ratios).tolist():
                samples += [
                    Sample(instance, seed, (upper, lower)) for lower in rng.integers(2**32, size=self._orders).tolist()
                ]
        drawn, policy = self._first_rounds.decide(params, samples) if on_device else {}, self.policy(params)
        return [
            self.solve(instance, policy, seed, noise=noise, replay=drawn.get(index))
            for index, (instance, seed, noise) in enumerate(samples)
        ]

    def samples_of(self, tickets: list[Ticket], episodes: list[Episode]) -> list:
        return episodes

    def gradient(self, params: Params, groups: list[Group]) -> Params:
        return policy_gradient(params, groups, self.architecture)

    def arrays(self, groups: list[Group]) -> dict[str, np.ndarray]:
        episodes = [episode for group in groups for episode in group.samples]
        decisions = [decision for episode in episodes for decision in episode.decisions]
        actions, width = [decision.action for decision in decisions], input_width(self.architecture)
        return {
            "episodes": np.repeat(np.arange(len(episodes)), [len(episode.decisions) for episode in episodes]),
            "sizes": np.array([len(decision.features) for decision in decisions], int),
            "features": np.vstack([np.zeros((0, width), np.float32), *(decision.features for decision in decisions)]),
            "orders": np.concatenate([np.zeros(0, int), *(action.order for action in actions)]),
            **{name: np.array([getattr(action, name) for action in actions]) for name in ("z", "taken", "stop")},
        }

    def solve(self, instance: Instance, policy: Policy, seed: int, **options: Any) -> Ticket:
        return self.submit(instance, policy, seed, root_only=self._root_only, **options)

    def validation_tickets(self, instance: Instance, policy: Policy) -> list[Ticket]:
        return [*self._reference(instance), self.solve(instance, policy, instance.seed("validation"))]

    def _observe(self, instance: Instance, seed: int, teach: bool = False) -> Ticket:
        watch = partial(observe, architecture=self.architecture, teach=teach)
        return self.submit(instance, self.setting.base, seed, root_only=True, observe=watch)

    def _reference(self, instance: Instance) -> list[Ticket]:
        earlier = self._referencing.get(instance.digest)
        if instance.digest in self.runner.answers.best or (earlier is not None and not earlier.future.cancelled()):
            return []
        ticket = self.submit(instance, _REFERENCE, instance.seed("training"), node_limit=_REFERENCE_NODES)
        self._referencing[instance.digest] = ticket
        return [ticket]
