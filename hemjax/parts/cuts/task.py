"""Cut selection in SCIP as a task for the training loop, under the hierarchical policy gradient."""

import logging
from copy import deepcopy
from functools import partial
from typing import Any

import jax
import numpy as np

from hemjax.data.architecture import Architecture
from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance
from hemjax.execution.runner import Ticket, sibling_tickets
from hemjax.learning.gradient import Example, unit_spread
from hemjax.learning.optimizer import initialise
from hemjax.learning.run import Run
from hemjax.learning.task import Group, Task
from hemjax.losses import hierarchical_advantages
from hemjax.measuring.race import race
from hemjax.models import init_params
from hemjax.models.hem import Params
from hemjax.parts.cuts.imitation import imitate
from hemjax.parts.cuts.inference import Choice, level_log_probs
from hemjax.parts.cuts.observation import CutObserver, input_width, observe
from hemjax.parts.cuts.part import Cuts
from hemjax.parts.cuts.selector import Episode
from hemjax.policy.part import Part
from hemjax.policy.policy import Policy

_OBSERVED_INSTANCES, _TEACHING_SOLVES = 8, 120
# A short search with no cuts gives a solution that no invalid cut has touched, to check the samples' bounds against.
_REFERENCE = {"separating/maxroundsroot": 0, "separating/maxrounds": 0, "branching/pscost/priority": 10**6}
_REFERENCE_NODES = 100
_FIRST_MEANS = (-3.5, -1.1, -0.3, 0.5, 3.0)  # of z: none, 10%, 35%, 73% and all of the cuts
_RATIO_HEATS = 24

log = logging.getLogger(__name__)


def architecture_of(options: Any) -> Architecture:
    """The paper's ablations and its baseline SBP are options of the one model."""
    method = options.method
    return Architecture(
        **{name: getattr(options, name) for name in ("width", "attention", "ratio", "decoder", "features")},
        encoder="alone" if method == "sbp" and isinstance(options.encoder, str) else options.encoder,
        sequential=options.protocol == "every-round",
        context=method == "hem-plus",
        end_token=method == "hem-no-h",
        ordered=method != "hem-ratio-order",
    )


def examples_of(groups: list[Group]) -> list[Example]:
    """A group has rewards [ratios, orders], and its episodes row by row."""
    advantages = unit_spread(
        np.stack(_advantages(np.stack([group.rewards for group in groups])), axis=-1).reshape(-1, 2)
    )
    episodes = [episode for group in groups for episode in group.samples]
    return [
        Example(choice.padded(), advantage, episode.weight / len(episodes))
        for episode, advantage in zip(episodes, advantages, strict=True)
        for choice in episode.choices
    ]


class CutTask(Task):
    architecture: Architecture
    log_probs = staticmethod(level_log_probs)

    def __init__(self, run: Run, base: Policy, options: Any) -> None:
        rates = {"upper": options.upper_rate, "lower": options.lower_rate}
        super().__init__(run, base, options, rates, options.ratios * options.orders)
        self.architecture = architecture_of(options)
        self._references: dict[str, Ticket] = {}

    def part(self, params: Params) -> Part:
        return Cuts(self.architecture, params)

    def initial_params(self, budget: Budget) -> Params:
        """Fresh weights, with features scaled by the cuts that training instances offer, then any head start."""
        steps = self.options.imitation_steps
        watching = self.base.with_part(CutObserver(partial(observe, architecture=self.architecture, teach=bool(steps))))
        solves = [(one, one.seed("training", draw)) for draw in range(4 if steps else 1) for one in self.training]
        solves = solves[: _TEACHING_SOLVES if steps else _OBSERVED_INSTANCES]
        ended = self.runner.gather(
            [self.submit(one, watching, seed, root_only=True) for one, seed in solves], budget.share(0.25)
        )
        rounds = [seen for rollout in ended.values() for seen in rollout.reports.get(CutObserver.name) or ()]
        examples = [seen.features for seen in rounds]
        if not rounds:
            log.warning("SCIP offered no cuts on the %d instance(s) looked at; there is little to learn.", len(ended))
            examples = [np.outer([-1, 1], np.ones(input_width(self.architecture)))]
        params = initialise(init_params, np.vstack(examples), self.architecture, self.options.seed)
        if not steps:
            return params
        params = imitate(params, rounds, self.architecture, steps, budget.share(0.3))
        return self._with_best_ratio(params, budget.share(0.6)) if self.architecture.has_upper_level else params

    def preliminaries(self, instance: Instance) -> list[Ticket]:
        earlier = self._references.get(instance.digest)
        if instance.digest in self.runner.answers.best or (earlier is not None and not earlier.future.cancelled()):
            return []
        options = {"node_limit": _REFERENCE_NODES, "root_only": False}
        self._references[instance.digest] = self.submit(
            instance, Policy.of(_REFERENCE), instance.seed("training"), **options
        )
        return [self._references[instance.digest]]

    def sample(self, params: Params, instance: Instance, seed: int, rng: np.random.Generator) -> list[Ticket]:
        noises = [
            (upper, lower)
            for upper in rng.integers(2**32, size=self.options.ratios).tolist()
            for lower in rng.integers(2**32, size=self.options.orders).tolist()
        ]
        if self.options.share_root and not self.architecture.sequential:
            return sibling_tickets(self.submit(instance, self.policy(params), seed, siblings=tuple(noises)))
        return [self.submit(instance, self.policy(params), seed, noise=noise) for noise in noises]

    def group(self, rewards: np.ndarray, tickets: list[Ticket], reports: list[Any]) -> Group:
        """With no upper level, all of an instance's samples are each other's baseline."""
        rows = self.options.ratios if self.architecture.has_upper_level else 1
        return Group(rewards.reshape(rows, -1), [report or Episode([]) for report in reports])

    def examples(self, groups: list[Group]) -> list[Example]:
        return examples_of(groups)

    def figures(self, groups: list[Group]) -> dict[str, float]:
        shares = [
            one.action.taken / max(len(one.features) - self.architecture.end_token, 1) for one in _choices(groups)
        ]
        return {"ratio": float(np.mean(shares))} if shares else {}

    def arrays(self, groups: list[Group]) -> dict[str, np.ndarray]:
        counts, choices = [len(episode.choices) for group in groups for episode in group.samples], _choices(groups)
        actions, width = [choice.action for choice in choices], input_width(self.architecture)
        return {
            "episodes": np.repeat(np.arange(len(counts)), counts),
            "sizes": np.array([len(choice.features) for choice in choices], int),
            "features": np.vstack([np.zeros((0, width), np.float32), *(choice.features for choice in choices)]),
            "orders": np.concatenate([np.zeros(0, int), *(action.order[: action.taken] for action in actions)]),
            **{name: np.array([getattr(action, name) for action in actions]) for name in ("z", "taken", "stop")},
        }

    def _with_best_ratio(self, params: Params, budget: Budget) -> Params:
        """The best share of the cuts is often none or all, which small steps reach late. So a few shares race."""
        candidates = {str(mean): deepcopy(params) for mean in _FIRST_MEANS}
        for mean, candidate in candidates.items():
            candidate["upper"]["output"]["bias"] = np.array([float(mean), 0, 0], np.float32)
        standings = race(
            self.trials(), {name: self.policy(one) for name, one in candidates.items()}, budget, heats=_RATIO_HEATS
        )
        return candidates[standings.ranking()[0]] if standings.heats else params


def _choices(groups: list[Group]) -> list[Choice]:
    return [choice for group in groups for episode in group.samples for choice in episode.choices]


_advantages = jax.jit(jax.vmap(hierarchical_advantages))
