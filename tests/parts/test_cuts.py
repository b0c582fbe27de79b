import json
import signal
import time
from functools import partial

import flax.linen as nn
import numpy as np
import optax
import psutil
import pytest

import hemjax
from hemjax.data.storage import read_lines, read_tensors
from hemjax.parts.cuts.part import Cuts
from hemjax.parts.cuts.rules import look_ahead_cuts, random_cuts
from hemjax.parts.cuts.task import architecture_of
from hemjax.policy.clock import Clock
from hemjax.policy.job import Job
from hemjax.policy.rollout import run_job
from hemjax.training.config import TrainConfig

SMALL = {"method": "hem", "reward": "bound", "width": 16, "attention": "dot", "workers": 2, "time_limit": 20}


def flags(options):
    return [text for name, value in options.items() for text in (f"--{name.replace('_', '-')}", str(value))]


@pytest.fixture(scope="module")
def covers(tmp_path_factory):
    """A training folder, and a function that gives a policy's mean bound gain on unseen instances."""
    folder, sizes = tmp_path_factory.mktemp("covers"), {"count": 40, "rows": 60, "columns": 80, "density": 0.15}
    hemjax.generate("setcover", folder / "training", seed=1, **sizes)
    unseen = hemjax.generate("setcover", folder / "unseen", seed=7, **sizes)

    def gain(policy):
        return np.mean([run_job(Job(path, policy, root_only=True)).result.bound_gain for path in unseen])

    return folder / "training", gain


def test_training_on_scip_raises_the_bound_gain_on_unseen_instances(covers, tmp_path):
    folder, gain = covers
    untrained = hemjax.train(folder, tmp_path / "untrained", **SMALL, upper_rate=1e-12, lower_rate=1e-12, solves=1)
    trained = hemjax.train(folder, tmp_path / "trained", **SMALL, upper_rate=0.01, solves=240)
    assert gain(trained) > 1.02 * gain(untrained) > 0


def test_at_a_fixed_ratio_training_finds_better_cuts_than_chance(covers, tmp_path):
    folder, gain = covers
    options = {"encoder": "set", "ratio": 0.1, "lower_rate": 0.005, "orders": 4, "batch_instances": 2}
    trained = hemjax.train(folder, tmp_path, **SMALL, **options, solves=640, validate_every=20)
    assert gain(trained) > 1.1 * gain(trained.with_part(Cuts(rule=partial(random_cuts, ratio=0.1)))) > 0


def test_samples_that_share_a_root_end_as_if_each_had_run_alone(graph, network):
    policy = hemjax.Policy.of(hemjax.PROTOCOLS["single-round"], network(encoder="set"))
    noises = ((1, 2), (1, 3), (4, 5))
    shared = run_job(Job(graph, policy, seed=3, time_limit=60, siblings=noises)).siblings
    alone = [run_job(Job(graph, policy, seed=3, time_limit=60, noise=noise)) for noise in noises]

    def course(rollout):
        result, [choice] = rollout.result, rollout.reports["cuts"].choices
        return result.status, result.objective, result.nodes, result.iterations, choice.action.order.tolist()

    assert list(map(course, shared)) == list(map(course, alone))
    assert course(shared[0]) != course(shared[1])
    assert all(0 < one.result.policy_seconds < one.result.seconds and not one.result.fault for one in shared)


def wait_for_step(folder, step):
    deadline = time.monotonic() + 120
    while not any(line.get("step") == step for line in read_lines(folder / "metrics.jsonl")):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_killed_or_interrupted_run_resumes_to_the_weights_of_one_that_shared_its_roots(graphs, tmp_path, command):
    options = {**SMALL, "encoder": "set", "solves": 96, "batch_instances": 2, "validate_every": 3}
    hemjax.train(graphs, tmp_path / "whole", **options, share_root=True)
    line = ["train", graphs, "--out", tmp_path / "broken", *flags(options)]
    for step, ending, status in ((2, signal.SIGKILL, -9), (5, signal.SIGINT, 130)):
        process = command(*line, wait=False)
        wait_for_step(tmp_path / "broken", step)
        workers = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(ending)
        assert "Traceback" not in process.communicate(timeout=60)[1]
        assert process.returncode == status
        assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in psutil.wait_procs(workers, timeout=3)[1])
    assert "Resuming" in command(*line).stderr

    whole, broken = (
        read_tensors(tmp_path / run / "checkpoint.safetensors", "checkpoint") for run in ("whole", "broken")
    )
    assert broken[1]["progress"]["step"] == 12
    for name, array in whole[0].items():
        np.testing.assert_array_equal(array, broken[0][name])
    assert json.loads((tmp_path / "broken" / "config.json").read_text())["reward"] == "bound"
    with pytest.raises(hemjax.InputError, match="width was 16, now 8"):
        hemjax.train(graphs, tmp_path / "broken", **{**options, "width": 8})


def test_training_in_every_round_on_the_integral_gives_stocks_answers(graphs, graph, tmp_path):
    options = {**SMALL, "reward": "integral", "protocol": "every-round", "encoder": "set"}
    hemjax.train(graphs, tmp_path, **options, solves=4, batch_instances=1)
    assert [line["step"] for line in read_lines(tmp_path / "metrics.jsonl") if line["event"] == "step"] == [1]
    result = hemjax.solve(graph, tmp_path, safety_net=False)
    assert result.objective == pytest.approx(hemjax.solve(graph).objective)
    assert 0 < result.policy_seconds < result.seconds


@pytest.mark.parametrize("method", ["sbp", "hem-plus"])
def test_the_scoring_methods_learn_better_cuts_than_chance(covers, method, tmp_path):
    folder, gain = covers
    options = {"solves": 480} if method == "sbp" else {"solves": 16, "imitation_steps": 100}
    trained = hemjax.train(folder, tmp_path, method=method, reward="bound", ratio=0.1, **options)
    chance = gain(trained.with_part(Cuts(rule=partial(random_cuts, ratio=0.1))))
    assert gain(trained.with_part(Cuts(rule=partial(look_ahead_cuts, ratio=0.1)))) > gain(trained) > 1.1 * chance > 0


def test_the_ablations_are_options_of_the_one_model(network):
    cuts = hemjax.CutRound(np.random.default_rng(0).normal(size=(20, 13)).astype(np.float32), np.zeros(4), 20)

    def orders(method):
        architecture = architecture_of(TrainConfig(method=method, width=8, encoder="set"))
        net = network(**vars(architecture))
        assert "upper" not in net.params
        return [
            net.select_function(hemjax.SolveContext(Clock(), print, noise=(0, seed)))(cuts).order.tolist()
            for seed in range(12)
        ]

    fixed = orders("hem-ratio")
    assert {len(order) for order in fixed} == {4}
    assert orders("hem-ratio-order") == [sorted(order) for order in fixed] != fixed
    ended = orders("hem-no-h")
    assert len({len(order) for order in ended}) > 3
    assert all(len(set(order) & set(range(20))) == len(order) for order in ended)


def test_an_exception_in_your_own_reward_reaches_you(graphs, tmp_path):
    def my_reward(result, time_limit):
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine") as raised:
        hemjax.train(graphs, tmp_path, **SMALL | {"reward": my_reward}, encoder="set")
    assert raised.traceback[-1].name == "my_reward"


def test_an_end_token_counts_only_where_it_was_drawn(network):
    net, features = network(end_token=True, encoder="set"), np.random.default_rng(0).normal(size=(4, 13)).astype("f")

    def chance(order, taken):
        action = hemjax.models.Action(np.float32(0), np.int32(taken), np.array(order), np.False_)
        return np.exp(hemjax.models.log_probs(net.params, features, 4, action, architecture=net.architecture).lower)

    # With a limit of one cut, the outcomes are the end token at once, or one of the three cuts and no further draw.
    assert chance([3, 0, 0, 0], 0) + sum(chance([cut, 0, 0, 0], 1) for cut in range(3)) == pytest.approx(1, abs=1e-5)


class Deep(nn.Module):
    width: int
    layers: int = 1

    @nn.compact
    def __call__(self, items, size):
        for _ in range(self.layers):
            items = nn.tanh(nn.Dense(self.width)(items))
        return items, (items[0], items[0])


def exploring(sample):
    return hemjax.losses.ppo_loss(sample) - 0.01 * sample.entropy


def test_a_loss_an_optimiser_a_decoder_and_a_configured_encoder_of_your_own_train_and_load(graphs, tmp_path):
    encoder, decoder = partial(Deep, layers=2), partial(hemjax.models.ScoreNetwork, encoder="alone")
    options = SMALL | {"encoder": encoder, "decoder": decoder, "solves": 32, "epochs": 2, "loss": exploring}
    trained = hemjax.train(graphs, tmp_path, **options, optimizer=optax.sgd(0.1, momentum=0.9))
    assert set(trained.parts["cuts"].params["upper"]["reader"]) == {"Dense_0", "Dense_1"}
    assert hemjax.load(tmp_path, parts=[encoder, decoder]).fingerprint() == trained.fingerprint()
    with pytest.raises(hemjax.InputError, match=r"trained with Deep\(layers=2\)"):
        hemjax.load(tmp_path, parts=[Deep, decoder])
    arrays = read_tensors(tmp_path / "checkpoint.safetensors", "checkpoint")[0]
    weights, moments = (
        sum(one.size for name, one in arrays.items() if name.startswith(tree)) for tree in ("params", "optimizer")
    )
    assert 0.8 * weights < moments < 1.2 * weights  # Adam would keep two numbers for each weight.
    lines = list(read_lines(tmp_path / "metrics.jsonl"))
    step = next(line for line in lines if line["event"] == "step")
    assert step["loss"] == pytest.approx(-0.01 * step["entropy"], abs=1e-3)  # At a ratio of 1 the advantages cancel.
    assert 0 < step["ratio"] < 1
    assert (
        min(step["entropy"], step["gradient_norm"], next(line for line in lines if "baseline" in line)["baseline"]) > 0
    )
    with pytest.raises(hemjax.InputError, match="GradientTransformationExtraArgs was edited"):
        hemjax.train(graphs, tmp_path, **options, optimizer=optax.sgd(0.2, momentum=0.9))


def test_two_lambda_features_load_as_themselves(network, tmp_path):
    first, second = (lambda cuts: cuts.feature("support")), (lambda cuts: cuts.feature("efficacy"))
    hemjax.save(hemjax.Policy([network(features=(first, second))]), tmp_path / "p")
    for given in ([first, second], [second, first]):
        features = hemjax.load(tmp_path / "p", parts=given).parts["cuts"].architecture.features
        assert [feature.target for feature in features] == [first, second]
    with pytest.raises(hemjax.InputError, match="trained with <lambda>"):
        hemjax.load(tmp_path / "p", parts=[first])
