import jax
import numpy as np
import pytest
from hemjax.learning.learner import Episode, Group, make_optimizer, update

from hemjax import CutRound
from hemjax.learning import inference, learner
from hemjax.learning.budget import UNLIMITED
from hemjax.learning.config import CutsConfig
from hemjax.learning.cuts.inference import NetworkSelector
from hemjax.learning.policy import Network
from hemjax.learning.reinforce import Trainer

SIZE, BEST_COUNT = 10, 3
CONFIG = CutsConfig(
    width=16, batch_instances=4, ratios=2, orders=4, upper_rate=3e-3, lower_rate=5e-3, solves=16_000, validate_every=50
)


def cuts_of(rng, size=SIZE):
    features = np.zeros((size, 13), np.float32)
    features[:, 1] = rng.permutation(size) - size / 2
    features[:, 2] = rng.normal(size=size)
    return CutRound(features, np.zeros(4, np.float32), size)


class Planted:
    """The best action takes three cuts, in rising order of one feature."""

    def __init__(self, params):
        self.params = params

    def play(self, params, cuts, noise=None):
        selector = NetworkSelector(Network(CONFIG.architecture, params), noise)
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
        for cuts in [cuts_of(rng) for _ in range(CONFIG.batch_instances)]:
            noises = [(upper, rng.integers(2**31)) for upper in rng.integers(2**31, size=2) for _ in range(4)]
            rewards, episodes = zip(*(self.play(params, cuts, noise) for noise in noises), strict=True)
            groups.append(Group(np.reshape(rewards, (2, 4)), list(episodes)))
        return lambda budget: groups

    def validate(self, params, budget, seed=10**6):
        rng = np.random.default_rng(seed)
        return np.mean([self.play(params, cuts_of(rng))[0] for _ in range(30)])

    def abandon(self):
        pass

    def memory(self):
        return {}


def test_training_finds_a_planted_ratio_and_order(network, tmp_path):
    task = Planted(network(width=16).params)
    best = Trainer(task, CONFIG, tmp_path / "checkpoint", lambda *_, **__: None).train(UNLIMITED).best
    rng = np.random.default_rng(10**7)
    unseen = [cuts_of(rng) for _ in range(40)]
    assert np.mean([task.play(task.params, cuts)[0] == 0 for cuts in unseen]) < 0.1
    assert np.mean([task.play(best, cuts)[0] == 0 for cuts in unseen]) >= 0.9


def test_each_padded_size_compiles_once(network, monkeypatch):
    traces = []
    for module, name in ((inference, "decide"), (learner, "log_probs")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, real=real, name=name, **k: traces.append(name) or real(*a, **k))
    net, rng = network(width=5, attention="dot", encoder="set"), np.random.default_rng(0)
    for seed, size in enumerate([3, 20, 32, 33, 100, 7, 128]):
        selector = NetworkSelector(net, (seed, seed))
        selector(cuts_of(rng, size))
        learner.gradient_of(net.params, [(selector.decisions[0], np.ones(2))] * (seed + 1), net.architecture)
    assert traces == ["decide", "log_probs"] * 2


def test_the_accelerators_batched_gradient_equals_the_cpus(network):
    net, rng = network(), np.random.default_rng(0)
    selector = NetworkSelector(net, (1, 2))
    for size in (5, 30, 17):
        selector(cuts_of(rng, size))
    [(batch, count)] = learner.batches([(decision, rng.normal(size=2)) for decision in selector.decisions])
    zero = jax.tree.map(np.zeros_like, net.params)
    gradients = [
        learner.add_gradient(zero, net.params, batch, count, architecture=net.architecture, vectorised=vectorised)
        for vectorised in (False, True)
    ]
    assert np.abs(gradients[0]["lower"]["start"]).max() > 0
    jax.tree.map(lambda one, other: np.testing.assert_allclose(one, other, rtol=1e-3, atol=1e-4), *gradients)


@pytest.mark.parametrize(("value", "moves"), [(1.0, True), (np.nan, False)])
def test_a_gradient_that_is_not_finite_is_skipped(value, moves):
    params, optimizer = {"lower": np.ones(2, "f"), "scaler": np.ones(2, "f")}, make_optimizer(0.1, 0.1)
    after, _ = update(
        optimizer, params, optimizer.init(params), {"lower": np.array([value, 1], "f"), "scaler": np.ones(2, "f")}
    )
    np.testing.assert_allclose(after["lower"], 0.9 if moves else 1, rtol=1e-5)
    np.testing.assert_array_equal(after["scaler"], 1)
