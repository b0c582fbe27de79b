import jax
import numpy as np
import pytest

from hemjax import CutRound
from hemjax.execution.budget import UNLIMITED
from hemjax.learning import devices
from hemjax.learning.optimizer import make_optimizer, update
from hemjax.learning.reinforce import Trainer
from hemjax.learning.task import Group, Schedule
from hemjax.models import Architecture, GraphArchitecture
from hemjax.parts.cuts import gradient, inference
from hemjax.parts.cuts.gradient import Episode, decision_loss, example_of, policy_gradient
from hemjax.parts.cuts.inference import NetworkSelector
from hemjax.parts.order.inference import padded
from hemjax.parts.order.observation import observe
from hemjax.parts.order.task import initial_params, order_loss
from hemjax.policy.policy import Network

SIZE, BEST_COUNT = 10, 3
ARCHITECTURE = Architecture(width=16)


def cuts_of(rng, size=SIZE):
    features = np.zeros((size, 13), np.float32)
    features[:, 1] = rng.permutation(size) - size / 2
    features[:, 2] = rng.normal(size=size)
    return CutRound(features, np.zeros(4, np.float32), size)


class Planted:
    """The best action takes three cuts, in rising order of one feature."""

    schedule = Schedule(steps=500, validate_every=50, rates={"upper": 3e-3, "lower": 5e-3})

    def __init__(self, params):
        self.params = params

    def play(self, params, cuts, noise=None):
        selector = NetworkSelector(Network(ARCHITECTURE, params), noise)
        order = selector(cuts).order
        left, regret = list(np.sort(cuts.features[:, 1])), 0
        for value in cuts.features[order, 1][:BEST_COUNT]:
            regret += left.index(value)
            left.remove(value)
        return -regret / 5 - 2 * abs(len(order) - BEST_COUNT), Episode(selector.decisions)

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
        return np.mean([self.play(params, cuts_of(rng))[0] for _ in range(30)])

    def gradient(self, params, groups):
        return policy_gradient(params, groups, ARCHITECTURE)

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


def test_each_padded_size_compiles_once(network, monkeypatch):
    traces = []
    for module, name in ((inference, "decide"), (gradient, "log_probs")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, real=real, name=name, **k: traces.append(name) or real(*a, **k))
    net, rng = network(width=5, attention="dot", encoder="set"), np.random.default_rng(0)
    for seed, size in enumerate([3, 20, 32, 33, 100, 7, 128]):
        selector = NetworkSelector(net, (seed, seed))
        selector(cuts_of(rng, size))
        examples = [example_of(selector.decisions[0], np.ones(2))] * (seed + 1)
        devices.gradient_of(decision_loss, net.architecture, net.params, examples)
    assert traces == ["decide", "log_probs"] * 2


def assert_batching_changes_no_gradient(monkeypatch, *arguments):
    looped = devices.gradient_of(*arguments)
    monkeypatch.setattr(devices, "is_batched", lambda: True)
    monkeypatch.setattr(devices, "LARGEST_BATCH", 2)
    assert max(np.abs(leaf).max() for leaf in jax.tree.leaves(looped)) > 0.01
    batched = devices.gradient_of(*arguments)
    jax.tree.map(lambda one, other: np.testing.assert_allclose(one, other, rtol=1e-2, atol=1e-3), looped, batched)


def test_the_accelerators_batched_gradient_equals_the_cpus(network, monkeypatch):
    net, rng = network(), np.random.default_rng(0)
    selector = NetworkSelector(net, (1, 2))
    for size in (5, 30, 17):
        selector(cuts_of(rng, size))
    examples = [example_of(decision, rng.normal(size=2)) for decision in selector.decisions]
    assert_batching_changes_no_gradient(monkeypatch, decision_loss, net.architecture, net.params, examples)


def test_the_batched_gradient_of_graphs_equals_the_cpus(placement, monkeypatch):
    architecture = GraphArchitecture(
        axes="columns", clusters=3, width=4, pointer_width=4, attention="dot", encoder="set"
    )
    seen, orders = observe(placement, architecture), np.array([[[2, 0, 1]] * 2, [[0, 1, 2]] * 2])
    examples = [(padded(seen, architecture), orders, np.float32([scale, -1])) for scale in (1, 2, 3)]
    params = initial_params([seen.graph], architecture, 0)
    assert_batching_changes_no_gradient(monkeypatch, order_loss, architecture, params, examples)


def test_a_replayed_decision_is_used_only_for_the_cuts_that_it_was_drawn_for(network):
    net, rng = network(ratio=0.5, encoder="set"), np.random.default_rng(0)
    cuts, other, drawing = cuts_of(rng), cuts_of(rng), NetworkSelector(net, (1, 2))
    drawn = drawing(cuts).order.tolist()

    def choose(cuts, replay):
        return NetworkSelector(net, (3, 4), replay=replay)(cuts).order.tolist()

    assert choose(cuts, drawing.decisions[0]) == drawn != choose(cuts, None)
    assert choose(other, drawing.decisions[0]) == choose(other, None)


@pytest.mark.parametrize(("value", "moves"), [(1.0, True), (np.nan, False)])
def test_a_gradient_that_is_not_finite_is_skipped(value, moves):
    params, optimizer = {"lower": np.ones(2, "f"), "scaler": np.ones(2, "f")}, make_optimizer({"lower": 0.1})
    after, _ = update(
        optimizer, params, optimizer.init(params), {"lower": np.array([value, 1], "f"), "scaler": np.ones(2, "f")}
    )
    np.testing.assert_allclose(after["lower"], 0.9 if moves else 1, rtol=1e-5)
    np.testing.assert_array_equal(after["scaler"], 1)
