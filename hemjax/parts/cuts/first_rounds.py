"""Sampling first-round decisions on the learner's device. SCIP repeats itself for a seed, so each is observed once."""

from collections.abc import Callable
from typing import NamedTuple

from cachetools import LRUCache

from hemjax.data.architecture import Architecture
from hemjax.execution.instances import Instance
from hemjax.execution.runner import Runner, Ticket
from hemjax.learning.devices import map_over
from hemjax.models.hem import Params
from hemjax.parts.cuts.inference import Decision, act, state_of, trimmed
from hemjax.parts.cuts.observation import Observation

SEEDS_PER_INSTANCE = 16
_BYTES = 2**30


class Sample(NamedTuple):
    instance: Instance
    seed: int  # the solver's
    noise: tuple[int, int]  # for the network's two levels


class FirstRounds:
    def __init__(self, runner: Runner, architecture: Architecture, observe: Callable[[Instance, int], Ticket]) -> None:
        self._runner, self._architecture, self._observe = runner, architecture, observe
        self._seen: LRUCache = LRUCache(_BYTES, lambda seen: seen[0].features.nbytes if seen else 1)

    def decide(self, params: Params, samples: list[Sample]) -> dict[int, Decision]:
        """By the sample's index. A sample on which SCIP offers no cuts has none."""
        unseen = {(one.digest, seed): one for one, seed, _ in samples if (one.digest, seed) not in self._seen}
        tickets = [self._observe(instance, seed) for (_, seed), instance in unseen.items()]
        for key, rollout in zip(unseen, self._runner.collect(tickets), strict=True):
            self._seen[key] = rollout.observed[:1]
        rounds: dict[int, Observation] = {
            index: seen
            for index, (one, seed, _) in enumerate(samples)
            for seen in self._seen.get((one.digest, seed), ())
        }
        states = [state_of(seen.features, seen.limit, samples[index].noise) for index, seen in rounds.items()]
        actions = map_over(act, self._architecture, params, states)
        return {
            index: Decision(rounds[index].features, trimmed(one)) for index, one in zip(rounds, actions, strict=True)
        }
