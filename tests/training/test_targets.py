import shutil

import pytest

import hemjax
from hemjax import Policy, Result
from hemjax.data.likeness import envelope_of, problem_traits
from hemjax.data.progress import Mark
from hemjax.data.storage import read_lines
from hemjax.execution.instances import Instance, split
from hemjax.parts.local_search.part import LocalSearch
from hemjax.parts.prediction.part import Prediction
from hemjax.policy.safety_net import Kind, admit
from hemjax.training.first_look import expected_seconds
from hemjax.training.targets import joined, separated

QUICK = {"parts": ["settings"], "minutes": 1.2, "time_limit": 30}


@pytest.fixture(scope="module")
def targets(tmp_path_factory):
    """Too large for the safety net of a policy that knows only `graphs`."""
    folder = tmp_path_factory.mktemp("targets")
    hemjax.generate("indset", folder, count=10, seed=3, nodes=420, affinity=2)
    return folder


def kind_of(path):
    return Kind(envelope_of([problem_traits(hemjax.read_problem(path))]))


def test_a_joined_policy_acts_on_each_size_as_its_own_policy_does(graphs, targets, styles):
    files = min(graphs.iterdir()), min(targets.iterdir())
    small = Policy.of(styles["no cuts"], LocalSearch(), kinds=[kind_of(files[0])], training={"verdict": "small"})
    large = Policy([Prediction()], kinds=[kind_of(files[1])], training={"verdict": "large"})
    both = joined(small, large)
    assert [[*both.parts_for(kind)] for kind in (0, 1)] == [["settings", "local_search"], ["settings", "prediction"]]
    assert hemjax.solve(files[0], both).iterations == hemjax.solve(files[0], small).iterations
    assert (hemjax.solve(files[1], both).fallback, bool(hemjax.solve(files[1], small).fallback)) == (None, True)
    for again, own in zip(separated(both), (small, large), strict=True):
        assert (again.fingerprint(), again.training["verdict"]) == (own.fingerprint(), own.training["verdict"])


@pytest.mark.parametrize(("sizes", "kind"), [((100, 100), 0), ((150, 200), 1)])
def test_an_instance_between_two_sizes_goes_to_the_nearer(sizes, kind, tmp_path):
    def traits(rows, columns):
        [path] = hemjax.generate("setcover", tmp_path / f"{rows}", count=1, rows=rows, columns=columns, density=0.1)
        return problem_traits(hemjax.read_problem(path))

    kinds = [Kind(envelope_of([traits(*own)])) for own in ((50, 100), (200, 200))]
    assert admit(kinds, lambda: traits(*sizes), 4, safety_net=True).kind == kind


def test_targets_get_a_gate_and_a_kind_of_their_own_and_can_be_added_later(
    graphs, targets, tmp_path, capsys, solves_per_minute
):
    solves_per_minute(300)
    policy = hemjax.train(graphs, tmp_path / "both", target=targets, **QUICK)
    assert "on the targets" in capsys.readouterr().out
    assert (len(policy.kinds), policy.training["faults"], len(policy.training["seen"])) == (2, [], 2 * (19 + 10))
    assert str(targets).encode() not in (tmp_path / "both" / "policy.safetensors").read_bytes()
    assert hemjax.solve(min(targets.iterdir()), policy).fallback is None
    assert "the targets" in (tmp_path / "both" / "report.html").read_text()

    hemjax.save(small := separated(policy)[0], tmp_path / "small")
    added = hemjax.train(
        graphs, tmp_path / "added", target=targets, start_from=tmp_path / "small", **QUICK | {"minutes": 0.3}
    )
    assert (len(added.kinds), separated(added)[0].fingerprint()) == (2, small.fingerprint())

    solves_per_minute(1)
    for out, options in (("both", {"target": targets, "minutes": 1.21}), ("next", {"start_from": tmp_path / "both"})):
        assert hemjax.train(graphs, tmp_path / out, **QUICK | options).fingerprint() == policy.fingerprint()


def test_a_policy_to_start_from_is_judged_on_instances_that_it_has_not_seen():
    instances = [Instance(name, "", name, []) for name in map(str, range(40))]
    seen = {one.digest for one in instances[:20]}
    parts = split(instances, 0, seen)
    assert (len(parts.training), len(parts.validation), len(parts.test)) == (30, 6, 4)
    assert seen.isdisjoint(one.digest for one in parts.validation + parts.test)


def test_targets_and_starts_that_cannot_serve_are_refused(graphs, tmp_path):
    copied = shutil.copytree(graphs, tmp_path / "copied")
    for options, cause in (
        ({"target": tmp_path / "none"}, "no such folder"),
        ({"target": copied}, "keep the two folders apart"),
        ({"target": copied, "method": "hem"}, "target is an option of method auto"),
        ({"start_from": "item-placement-lp"}, "for another solver"),
        ({"start_from": "nothing"}, "no such run folder"),
    ):
        with pytest.raises(hemjax.InputError, match=cause):
            hemjax.train(graphs, tmp_path / "run", **options)
        assert not (tmp_path / "run" / "config.json").exists()


@pytest.mark.parametrize(
    ("bounds", "seconds"), [((90, 95), 20), ((97, 98), 40), ((90, 90), 3600), ((None, None), 3600)]
)
def test_a_solves_length_is_forecast_from_how_its_gap_closes(bounds, seconds):
    progress = Mark(1, 100, bounds[0]), Mark(8, 100, bounds[1])
    assert expected_seconds(Result("", "time_limit", progress=progress), 10) == pytest.approx(seconds)


def test_a_limit_that_would_swallow_the_run_is_cut_and_the_user_hears_of_it_first(tmp_path, solves_per_minute):
    solves_per_minute(200)
    hemjax.generate("indset", tmp_path / "hard", count=6, nodes=600, affinity=14)
    policy = hemjax.train(tmp_path / "hard", tmp_path / "run", parts=["settings"], minutes=0.2, time_limit=1000)
    forecast = list(read_lines(tmp_path / "run" / "metrics.jsonl"))[1]
    assert (forecast["event"], forecast["solves"]) == ("forecast", 2)
    assert policy.training["config"]["time_limit"] < 1
    assert policy.training["solves"] > 10
