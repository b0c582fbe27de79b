from dataclasses import replace

import jax
import numpy as np
import pytest

from hemjax import CutRound, SolveContext
from hemjax.execution.budget import UNLIMITED
from hemjax.learning import devices
from hemjax.learning.gradient import Example, policy_gradient
from hemjax.learning.optimizer import initial_graph_params, make_optimizer, update
from hemjax.learning.reinforce import Trainer
from hemjax.learning.task import Group, Schedule
from hemjax.models import Architecture, GraphArchitecture
from hemjax.parts.cuts import inference
from hemjax.parts.cuts.inference import level_log_probs
from hemjax.parts.cuts.part import Cuts
from hemjax.parts.cuts.selector import Episode
from hemjax.parts.cuts.task import examples_of
from hemjax.parts.order.inference import order_log_probs, padded
from hemjax.parts.order.observation import observe
from hemjax.parts.order.part import Order
from hemjax.policy.clock import Clock

SIZE, BEST_COUNT = 10, 3
ARCHITECTURE = Architecture(width=16)


def cuts_of(rng, size=SIZE):
    features = np.zeros((size, 13), np.float32)
    features[:, 1] = rng.permutation(size) - size / 2
    features[:, 2] = rng.normal(size=size)
    return CutRound(features, np.zeros(4, np.float32), size)


def selector_of(net, noise=None):
    return net.select_function(SolveContext(Clock(), print, noise=noise))


def gradient(log_probs, net, examples):
    return policy_gradient((log_probs, net.architecture, None), net.params, examples, net.params)


class Planted:
    """The best action takes three cuts, in rising order of one feature."""

    schedule = Schedule(steps=350, validate_every=50, rates={"upper": 3e-3, "lower": 5e-3})

    def __init__(self, params):
        self.params = params
        self.part = Cuts(ARCHITECTURE, params)

    def play(self, params, cuts, noise=None):
        if params is not self.part.params:  # A new part copies its weights to the device.
            self.part = Cuts(ARCHITECTURE, params)
        selector = selector_of(self.part, noise)
        order = selector(cuts).order
        left, regret = list(np.sort(cuts.features[:, 1])), 0
        for value in cuts.features[order, 1][:BEST_COUNT]:
            regret += left.index(value)
            left.remove(value)
        return -regret / 5 - 2 * abs(len(order) - BEST_COUNT), Episode(selector.choices)

    def initial_params(self, budget):
        return self.params

    def launch(self, params, step):
        rng, groups = np.random.default_rng(step), []
        for cuts in [cuts_of(rng) for _ in range(4)]:
            noises = [(upper, rng.integers(2**31)) for upper in rng.integers(2**31, size=2) for _ in range(4)]
            rewards, episodes = zip(*(self.play(params, cuts, noise) for noise in noises), strict=True)
            groups.append(Group(np.reshape(rewards, (2, 4)), list(episodes)))
        return lambda budget: groups

    def validate(self, params, budget, seed=10**6):
        rng = np.random.default_rng(seed)
        return np.mean([self.play(params or self.params, cuts_of(rng))[0] for _ in range(30)])

    def gradient(self, params, groups, drawn_by):
        return gradient(level_log_probs, Cuts(ARCHITECTURE, params), examples_of(groups))

    def figures(self, groups):
        return {}

    def abandon(self):
        pass

    def as_record(self):
        return {}


def test_training_finds_a_planted_ratio_and_order(network, tmp_path):
    task = Planted(network(width=16).params)
    best = Trainer(task, tmp_path / "checkpoint", lambda *_, **__: None).train(UNLIMITED).best
    rng = np.random.default_rng(10**7)
    unseen = [cuts_of(rng) for _ in range(40)]
    assert np.mean([task.play(task.params, cuts)[0] == 0 for cuts in unseen]) < 0.1
    assert np.mean([task.play(best, cuts)[0] == 0 for cuts in unseen]) >= 0.9


@pytest.mark.parametrize(("window", "chosen"), [(1, 1), (3, 5)])
def test_over_a_window_one_lucky_validation_does_not_pick_the_weights(network, tmp_path, window, chosen):
    task, scores = Planted(network(width=16).params), iter([0, 9, 0, 5, 6, 7, 1])
    task.schedule = replace(task.schedule, steps=6, validate_every=1, window=window)
    task.validate = lambda params, budget: 0 if params is None else next(scores)
    state = Trainer(task, tmp_path / "checkpoint", lambda *_, **__: None).train(UNLIMITED)
    assert state.progress.best_step == chosen


def test_each_padded_size_compiles_once(network, monkeypatch):
    traces = []
    for module, name in ((inference, "decide"), (inference, "log_probs")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, real=real, name=name, **k: traces.append(name) or real(*a, **k))
    net, rng = network(width=5, attention="dot", encoder="set"), np.random.default_rng(0)
    for seed, size in enumerate([3, 20, 32, 33, 100, 7, 128]):
        selector = selector_of(net, (seed, seed))
        selector(cuts_of(rng, size))
        gradient(level_log_probs, net, [Example(selector.choices[0].padded(), np.ones(2), 1)] * (seed + 1))
    assert traces == ["decide", "log_probs"] * 2


def assert_batching_changes_no_gradient(monkeypatch, *arguments):
    looped = gradient(*arguments)
    monkeypatch.setattr(devices, "is_batched", lambda: True)
    monkeypatch.setattr(devices, "BATCH_SIZES", (1, 2))
    assert max(np.abs(leaf).max() for leaf in jax.tree.leaves(looped)) > 0.01
    batched = gradient(*arguments)
    jax.tree.map(lambda one, other: np.testing.assert_allclose(one, other, rtol=1e-2, atol=1e-3), looped, batched)


def test_the_accelerators_batched_gradient_equals_the_cpus(network, monkeypatch):
    net, rng = network(), np.random.default_rng(0)
    selector = selector_of(net, (1, 2))
    for size in (5, 30, 17):
        selector(cuts_of(rng, size))
    examples = [Example(choice.padded(), rng.normal(size=2), 1) for choice in selector.choices]
    assert_batching_changes_no_gradient(monkeypatch, level_log_probs, net, examples)


def test_the_batched_gradient_of_graphs_equals_the_cpus(placement, monkeypatch):
    architecture = GraphArchitecture(
        axes="columns", clusters=3, width=4, pointer_width=4, attention="dot", encoder="set"
    )
    seen, orders = observe(placement, architecture), np.array([[[2, 0, 1]] * 2, [[0, 1, 2]] * 2])
    examples = [Example((padded(seen, architecture), orders), np.float32([scale, -1]), 1) for scale in (1, 2, 3)]
    net = Order(architecture, initial_graph_params([seen.graph], architecture, 0))
    assert_batching_changes_no_gradient(monkeypatch, order_log_probs, net, examples)


@pytest.mark.parametrize(("value", "moves"), [(1.0, True), (np.nan, False)])
def test_a_gradient_that_is_not_finite_is_skipped(value, moves):
    params, optimizer = {"lower": np.ones(2, "f"), "scaler": np.ones(2, "f")}, make_optimizer({"lower": 0.1})
    after, _ = update(
        optimizer, params, optimizer.init(params), {"lower": np.array([value, 1], "f"), "scaler": np.ones(2, "f")}
    )
    np.testing.assert_allclose(after["lower"], 0.9 if moves else 1, rtol=1e-5)
    np.testing.assert_array_equal(after["scaler"], 1)
