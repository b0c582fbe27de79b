"""Cut selection in SCIP as a task for the training loop."""

import logging
import math
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from itertools import takewhile
from typing import Any

import jax
import numpy as np

from hemjax.data.cuts import CUT_FEATURES, PROGRESS_FEATURES, CutRound
from hemjax.learning.budget import Budget, OutOfTime
from hemjax.learning.config import CutsConfig
from hemjax.learning.imitation import imitate
from hemjax.learning.inference import network_input
from hemjax.learning.instances import Instance
from hemjax.learning.learner import Episode, Group
from hemjax.learning.policy import Network, Policy
from hemjax.learning.rewards import sample_rewards
from hemjax.learning.rollout import Rollout
from hemjax.learning.runner import Runner, Ticket, cancel
from hemjax.models import init_params
from hemjax.models.hem import Params
from hemjax.solvers.answers import Answers

OBSERVED_INSTANCES = 8
# A short search with no cuts gives a solution that no invalid cut has touched, to check the samples' bounds against.
_REFERENCE = Policy.of({"separating/maxroundsroot": 0, "separating/maxrounds": 0, "branching/pscost/priority": 10**6})
_REFERENCE_NODES = 100
log = logging.getLogger(__name__)


class CutTask:
    """Trains a network on top of `base`'s settings."""

    def __init__(
        self,
        runner: Runner,
        base: Policy,
        config: CutsConfig,
        *,
        training: list[Instance],
        validation: list[Instance],
        time_limit: float,
        seed: int,
    ) -> None:
        self._runner, self._base, self._config = runner, base, config
        self._training, self._validation = training, validation
        self._time_limit, self._seed = time_limit, seed
        self._submit = partial(runner.submit, time_limit=time_limit, safety_net=False)
        self._validated: int | None = None
        self._launched: list[Ticket] = []
        self._referenced = set(runner.answers.best)

    def policy(self, params: Params) -> Policy:
        return self._base.with_cuts(network=Network(self._config.architecture, params))

    def initial_params(self, budget: Budget) -> Params:
        """Fresh weights, with features scaled by the cuts that a few training instances offer."""
        tickets = [
            self._submit(instance, self._base, seed=instance.seed("training"), root_only=True, observe=True)
            for instance in self._training[:OBSERVED_INSTANCES]
        ]
        observed = self._runner.gather(tickets, budget.share(0.3))
        rounds = [cuts for rollout in observed.values() for cuts in rollout.observed]
        if not rounds:
            log.warning(
                "SCIP offered no cuts on the %d instance(s) looked at; there is little to learn.", len(observed)
            )
            rounds = [CutRound(np.outer([-1, 1], np.ones(len(CUT_FEATURES))), np.zeros(len(PROGRESS_FEATURES)), 0)]
        architecture = self._config.architecture
        examples = np.vstack([network_input(cuts, architecture) for cuts in rounds])
        # XLA's own generator compiles many times faster than the default one.
        key = jax.random.key(self._seed, impl="unsafe_rbg")
        params = jax.device_get(jax.jit(partial(init_params, architecture=architecture))(key, examples))
        steps = self._config.imitation_steps
        return imitate(params, rounds, architecture, steps, budget.share(0.4)) if steps else params

    def launch(self, params: Params, step: int) -> Callable[[Budget], list[Group]]:
        config, policy = self._config, self.policy(params)
        rng = np.random.default_rng([self._seed, step])
        repeats = len(self._training) < config.batch_instances
        chosen = [self._training[index] for index in rng.choice(len(self._training), config.batch_instances, repeats)]
        references, samples = self._references(chosen), []
        for instance in chosen:
            seed = instance.seed("training", int(rng.integers(2**31)))
            for upper in rng.integers(2**32, size=config.ratios).tolist():
                for lower in rng.integers(2**32, size=config.orders).tolist():
                    samples.append(self._solve(instance, policy, seed, noise=(upper, lower)))
        self._launched = [ticket for ticket in self._launched if not ticket.future.done()] + references + samples

        def wait(budget: Budget) -> list[Group]:
            rollouts = self._runner.collect(references + samples, budget)[len(references) :]
            size = config.ratios * config.orders
            return [self._group(rollouts[start : start + size]) for start in range(0, len(rollouts), size)]

        return wait

    def abandon(self) -> None:
        cancel(self._launched)

    def validate(self, params: Params, budget: Budget) -> float:
        """The mean reward. Weights that give a wrong answer are never the best.

        The first validation settles how many instances they all use: as many as fit into its budget.
        """
        policy, queue, solves = self.policy(params), [], []
        for instance in self._validation[: self._validated]:
            queue += self._references([instance])
            solves.append(self._solve(instance, policy, instance.seed("validation")))
            queue.append(solves[-1])
        rollouts = self._runner.gather(queue, budget)
        results = [rollouts[ticket].result for ticket in takewhile(rollouts.__contains__, solves)]
        if len(results) < (self._validated or 1):
            self._referenced = set(self._runner.answers.best)
            raise OutOfTime
        self._validated = len(results)
        if any(result.fault for result in results):
            return -math.inf
        return float(sample_rewards(results, self._config.reward, self._time_limit).mean())

    def memory(self) -> dict[str, Any]:
        return {"answers": asdict(self._runner.answers), "faults": self._runner.faults, "validated": self._validated}

    def remember(self, memory: dict[str, Any]) -> None:
        self._validated = memory["validated"]
        self._runner.answers.merge(Answers(**memory["answers"]))
        self._runner.faults += [fault for fault in memory["faults"] if fault not in self._runner.faults]
        self._referenced = set(self._runner.answers.best)

    def _solve(self, instance: Instance, policy: Policy, seed: int, noise: tuple[int, int] | None = None) -> Ticket:
        return self._submit(instance, policy, seed=seed, noise=noise, root_only=self._config.reward == "bound")

    def _references(self, instances: list[Instance]) -> list[Ticket]:
        new = {instance.digest: instance for instance in instances if instance.digest not in self._referenced}
        self._referenced.update(new)
        return [
            self._submit(instance, _REFERENCE, seed=instance.seed("training"), node_limit=_REFERENCE_NODES)
            for instance in new.values()
        ]

    def _group(self, rollouts: list[Rollout]) -> Group:
        rewards = sample_rewards([rollout.result for rollout in rollouts], self._config.reward, self._time_limit)
        episodes = [Episode(one.decisions, one.rounds / max(len(one.decisions), 1)) for one in rollouts]
        # With a fixed ratio, all of an instance's samples share it.
        return Group(rewards.reshape(self._config.ratios if self._config.ratio is None else 1, -1), episodes)
