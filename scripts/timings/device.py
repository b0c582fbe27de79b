"""Check every network's values and gradients on JAX's default device against one CPU core, and time its training."""

import sys
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import jax
import numpy as np
import tyro

import hemjax
from hemjax.data.generators import load_balancing
from hemjax.data.solution import BASIC, LOWER
from hemjax.execution.budget import UNLIMITED
from hemjax.execution.pool import Pool
from hemjax.learning import devices
from hemjax.learning.gradient import Example, policy_gradient
from hemjax.learning.imitation import Lesson, fit
from hemjax.learning.optimizer import initial_graph_params, initialise
from hemjax.models import Action, Architecture, GraphArchitecture, init_params
from hemjax.parts.branching.part import Branching
from hemjax.parts.branching.teaching import imitation as branching
from hemjax.parts.branching.teaching.teacher import Teacher
from hemjax.parts.cuts import imitation as cuts
from hemjax.parts.cuts.inference import Choice, level_log_probs
from hemjax.parts.order.inference import order_log_probs, padded
from hemjax.parts.order.observation import observe
from hemjax.parts.prediction import network as prediction
from hemjax.parts.prediction.architecture import PredictionArchitecture
from hemjax.parts.prediction.findings import SolutionProbe
from hemjax.parts.prediction.labels import labelled_views
from hemjax.parts.start import network as start
from hemjax.parts.start.labels import Labelled
from hemjax.parts.start.learner import ARCHITECTURE as START
from hemjax.parts.start.observation import observe as observe_start
from hemjax.policy.job import Job
from hemjax.policy.rollout import run_job

TOLERANCE = 1e-3  # of the error's norm over the reference's
_CHECKED = 8  # examples of a supervised network
_TIMING_SECONDS = 1.0
_SMALL = Architecture(width=32, attention="dot", encoder="set", decoder="scores")
RNG = np.random.default_rng(0)


Measured = tuple[Any, Any, float]  # values, gradient, and the seconds of a step


@dataclass(frozen=True)
class Reinforced:
    """A step is the policy gradient of a batch."""

    log_probs: devices.PerExample
    architecture: Hashable
    params: Any
    examples: list[Example]

    def measure(self) -> Measured:
        objective = self.log_probs, self.architecture, None
        step = partial(policy_gradient, objective, self.params, self.examples, self.params)
        values = devices.map_over(
            self.log_probs, self.architecture, self.params, [one.choices for one in self.examples]
        )
        return values, jax.device_get(step()[0]), median_seconds(step)


@dataclass(frozen=True)
class Supervised:
    """A step includes the optimiser's update, and its share of the upload."""

    lesson: Lesson
    params: Any
    examples: list[Any]
    steps: int

    def measure(self) -> Measured:
        arguments = self.lesson.loss, self.lesson.architecture, self.params, self.examples[:_CHECKED]
        gradient, losses = jax.device_get(devices.gradient_and_sums(*arguments))
        steps = self.steps * (10 if devices.is_batched() else 1)
        train = partial(fit, self.lesson, self.params, self.examples, lambda example: example, steps, UNLIMITED)
        train()
        return np.sum(losses), gradient, median_seconds(train) / steps


def median_seconds(work: Callable[[], object]) -> float:
    times: list[float] = []
    while sum(times) < _TIMING_SECONDS:
        started = time.perf_counter()
        jax.block_until_ready(work())
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def cut_choices(count: int, most: int) -> list[tuple]:
    """Rounds with 80% to 100% of `most` cuts, of which up to a fifth are taken."""
    sizes = RNG.integers(most * 4 // 5, most, count)
    taken = [np.int32(1 + RNG.integers(size // 5)) for size in sizes]
    return [
        Choice(
            RNG.normal(size=(size, 13)).astype(np.float32),
            Action(np.float32(RNG.normal()), own, RNG.permutation(size).astype(np.int32), np.False_),
        ).padded()
        for size, own in zip(sizes, taken, strict=True)
    ]


def selector(architecture: Architecture, count: int, most: int) -> Reinforced:
    examples = [Example(choice, RNG.normal(size=2), 1 / count) for choice in cut_choices(count, most)]
    params = initialise(init_params, RNG.normal(size=(99, 13)), architecture, 0)
    return Reinforced(level_log_probs, architecture, params, examples)


def imitating_selector() -> Supervised:
    params = initialise(init_params, RNG.normal(size=(99, 13)), _SMALL, 0)
    return Supervised(cuts.lesson_of(_SMALL), params, cut_choices(200, 1000), steps=100)


def reorderer() -> Reinforced:
    architecture = GraphArchitecture()
    seen = observe(load_balancing(RNG).relaxed(), architecture)
    orders = RNG.permuted(np.tile(np.arange(architecture.clusters, dtype=np.int32), (4, 8, 2, 1)), axis=-1)
    examples = [Example((padded(seen, architecture), own), RNG.normal(size=8), 1 / 32) for own in orders]
    return Reinforced(order_log_probs, architecture, initial_graph_params([seen.graph], architecture, 0), examples)


def starter() -> Supervised:
    graph = observe_start(load_balancing(RNG).relaxed(), steps=16)
    has_lower = graph.nodes[:, 1] > 0
    draws = RNG.random((4, len(has_lower)))
    labelled = [Labelled(graph, np.where(has_lower & (own < 0.5), LOWER, BASIC), own > 0.7) for own in draws]
    params = initial_graph_params([graph], START, 0)
    return Supervised(start.lesson_of(START), params, list(map(start.example_of, labelled)), steps=20)


def predictor() -> Supervised:
    """On views of real solves."""
    policy, architecture = hemjax.load("setcover").without("local_search"), PredictionArchitecture()
    with TemporaryDirectory() as folder:
        jobs = [Job(one, policy, probes=(SolutionProbe(),)) for one in hemjax.generate("setcover", folder, count=2)]
        found = {job.path: run_job(job).reports[SolutionProbe.name] for job in jobs}
        views = [view for path, findings in found.items() for view in labelled_views([findings], path, False)]
    params, examples = prediction.fresh_params(architecture, 0), list(map(prediction.example_of, views))
    return Supervised(prediction.lesson_of(architecture), params, examples, steps=40)


def brancher() -> Supervised:
    """The shipped network, on nodes of real solves."""
    policy = hemjax.load("setcover").without("local_search")
    part = policy.parts[Branching.name]
    with TemporaryDirectory() as folder:
        jobs = [Job(path, policy.with_part(Teacher())) for path in hemjax.generate("setcover", Path(folder), count=2)]
        labels = [label for job in jobs for label in run_job(job).reports[Teacher.name]]
    sizes = branching.training_sizes(labels)
    examples = [label.arrays(sizes) for label in labels if label.table.size <= sizes[-1]]
    return Supervised(branching.lesson_of(part.architecture), part.params, examples, steps=100)


CASES: dict[str, tuple[str, Callable[[], Reinforced | Supervised]]] = {
    "hem": ("HEM, 64 rounds of about 900 cuts", partial(selector, Architecture(), 64, 1000)),
    "hem-small": ("HEM, 16 rounds of about 90 cuts", partial(selector, Architecture(), 16, 100)),
    "hem-plus": ("HEM+, 64 rounds of about 900 cuts", partial(selector, _SMALL, 64, 1000)),
    "cut-imitation": ("HEM+ by imitation, 8 such rounds", imitating_selector),
    "order": ("Reordering, 4 load-balancing graphs with 8 orders each", reorderer),
    "start": ("The start, 1 load-balancing graph", starter),
    "branching": ("Branching, 8 set-cover nodes", brancher),
    "prediction": ("Prediction, 1 set-cover graph", predictor),
}


def relative_error(found: Any, reference: Any) -> float:
    one, other = (np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(tree)]) for tree in (found, reference))
    return float(np.linalg.norm(one - other) / np.linalg.norm(other))


def main(cases: tuple[str, ...] = tuple(CASES)) -> None:
    """Exits with status 1 if the device and the CPU disagree. The CPU's turn runs in a worker, beside the device's."""
    print(f"| On {devices.describe_devices()} | One core, ms | Device, ms | Ratio | Error of values | Of gradients |")
    print("|---|---|---|---|---|---|")
    agrees = True
    with Pool(1) as pool:
        for label, build in (CASES[name] for name in cases):
            case = build()
            reference = pool.submit(case.measure)
            (*found, seconds), (*expected, host_seconds) = case.measure(), reference.result()
            errors = list(map(relative_error, found, expected, strict=True))
            agrees &= all(error < TOLERANCE for error in errors)
            times = f"{1000 * host_seconds:.4g} | {1000 * seconds:.3g} | {host_seconds / seconds:.1f}x"
            print(f"| {label} | {times} | {errors[0]:.0e} | {errors[1]:.0e} |", flush=True)
    sys.exit(not agrees)


if __name__ == "__main__":
    tyro.cli(main)
