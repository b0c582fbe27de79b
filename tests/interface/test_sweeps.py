import pytest

import hemjax
from hemjax.data.storage import read_json
from hemjax.interface import sweeps
from hemjax.interface.cli import run
from hemjax.interface.sweep_file import read_plan

FIXED = """
[fixed]
method = "reorder"
split = "single"
solver = "scip"
relax = true
solves = 96
batch_instances = 1
validate_every = 3
"""


def plan(tmp_path, instances, head, space):
    path = tmp_path / "sweep.toml"
    path.write_text(f'instances = "{instances}"\n{head}\n{FIXED}\n[space]\n{space}\n')
    return path


def test_a_sweep_ranks_stops_a_bad_trial_resumes_and_its_runs_repeat(placements, tmp_path, monkeypatch):
    monkeypatch.setattr(sweeps, "FEWEST_TO_PRUNE", 1)
    file, out = plan(tmp_path, placements, 'score = "iterations"', 'axes = ["columns", "rows"]'), tmp_path / "out"
    best, worst = hemjax.sweep(file, out)
    assert (best.options, best.state, worst.state) == ({"axes": "columns"}, "done", "stopped early")
    assert best.score > 1.2
    assert (out / "ranking.png").exists()

    log = out / "trials.jsonl"
    log.write_bytes(log.read_bytes()[:10])
    assert hemjax.sweep(file, out)[0].scores == best.scores
    first = out / "trial-000" / "seed-0"
    assert run(["repeat", str(first), "--out", str(tmp_path / "again")]) == 0
    assert hemjax.load(tmp_path / "again").fingerprint() == hemjax.load(first).fingerprint()
    assert read_json(tmp_path / "again" / "config.json") == read_json(first / "config.json")
    with pytest.raises(hemjax.InputError, match="another plan"):
        hemjax.sweep(plan(tmp_path, placements, "", 'axes = ["both"]'), out)


def test_tpe_closes_in_where_random_search_does_not(tmp_path):
    def late_misses(search):
        trials, chosen = (
            [],
            read_plan(plan(tmp_path, ".", f'search = "{search}"', "upper_rate = {low = 0.01, high = 1.0}")),
        )
        for number in range(30):
            options = sweeps._propose(chosen, trials)
            assert options == sweeps._propose(chosen, trials)
            trials.append(sweeps.Trial(number, options, scores=[-abs(options["upper_rate"] - 0.9)]))
        return -sum(trial.score for trial in trials[15:])

    assert late_misses("tpe") < 0.7 * late_misses("random")


@pytest.mark.parametrize(
    ("head", "space", "cause"),
    [
        ("", "colour = [1]", "colour is not an option"),
        ("", "width = {low = 1, high = 9}", "a grid needs lists"),
        ('search = "best"', "width = [8]", "search must be one of"),
        ("", "width = [8", "sweep.toml"),
        ("", 'pooling = ["median"]', "pooling must be one of"),
    ],
)
def test_a_bad_plan_is_refused_before_any_training(tmp_path, head, space, cause):
    with pytest.raises(hemjax.InputError, match=cause):
        hemjax.sweep(plan(tmp_path, ".", head, space), tmp_path / "out")
    assert not (tmp_path / "out").exists()
