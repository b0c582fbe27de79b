import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

import pytest

import hemjax
from hemjax.data.storage import read_json, read_lines, write_json
from hemjax.interface import sweep_file, sweeps
from hemjax.interface.cli import run
from hemjax.training.config import TrainConfig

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

    journal = out / sweeps.JOURNAL
    journal.write_bytes(journal.read_bytes()[:10])
    assert hemjax.sweep(file, out)[0].scores == best.scores
    first = out / "trial-000" / "seed-0"
    assert (first / "report.html").exists()
    assert run(["repeat", str(first), "--out", str(tmp_path / "again")]) == 0
    assert hemjax.load(tmp_path / "again").fingerprint() == hemjax.load(first).fingerprint()
    assert read_json(tmp_path / "again" / "config.json") == read_json(first / "config.json")
    with pytest.raises(hemjax.InputError, match="another plan"):
        hemjax.sweep(plan(tmp_path, placements, "", 'axes = ["both"]'), out)


@pytest.fixture
def scored_by(monkeypatch):
    """Replaces training by a function from a run's options to its score, and returns the options of each run."""

    def install(score):
        calls = []

        def train(instances, folder, **options):
            calls.append(options)
            folder.mkdir(parents=True, exist_ok=True)
            write_json(
                folder / "config.json",
                {"validate_every": 1, "protocol": None, "seed": options["seed"], "reward": str(options.get("reward"))},
            )
            return score(options)

        monkeypatch.setattr(sweeps, "train", train)
        monkeypatch.setattr(sweeps, "_score", lambda plan, fixed, value, *folders: value)
        monkeypatch.setattr(sweeps.plots, "save_figure", lambda *arguments: None)
        return calls

    return install


def in_order(trials):
    return sorted(trials, key=lambda trial: trial.number)


RATE = "upper_rate = {low = 0.01, high = 1.0}"


def test_tpe_closes_in_where_random_search_does_not(graphs, tmp_path, scored_by):
    def late_misses(search):
        trials = hemjax.sweep(plan(tmp_path, graphs, f'search = "{search}"\ntrials = 30', RATE), tmp_path / search)
        return -sum(trial.score for trial in in_order(trials)[15:])

    scored_by(lambda options: -abs(options["upper_rate"] - 0.9))
    assert late_misses("tpe") < 0.7 * late_misses("random")


@pytest.mark.parametrize("trouble", [KeyboardInterrupt, ConnectionError])
def test_an_interrupted_trial_is_taken_up_and_changes_no_draw(graphs, tmp_path, scored_by, trouble):
    def score(options):
        if len(calls) == 7:
            raise trouble
        return options["upper_rate"]

    calls = scored_by(score)
    file = plan(tmp_path, graphs, 'search = "tpe"\ntrials = 9', f"{RATE}\nwidth = [4, 8]")
    with pytest.raises(trouble):
        hemjax.sweep(file, tmp_path / "broken")
    with (tmp_path / "broken" / sweeps.JOURNAL).open("a") as journal:
        journal.write('{"op_code":')
    resumed = hemjax.sweep(file, tmp_path / "broken")
    assert (len(calls), calls[6]["upper_rate"]) == (10, calls[7]["upper_rate"])
    assert resumed == hemjax.sweep(file, tmp_path / "broken") == hemjax.sweep(file, tmp_path / "whole")


def test_a_trial_stops_only_below_the_median_of_three_at_the_same_point(graphs, tmp_path, scored_by):
    def score(options):
        options["listener"]({"event": "validation", "step": 2, "score": 1000})
        return options["width"]

    scored_by(score)
    for prune, states in (("true", ["done"] * 3 + ["stopped early", "done"]), ("false", ["done"] * 5)):
        file = plan(tmp_path, graphs, f"seeds = [0, 1]\nprune = {prune}", "width = [9, 5, 1, 4, 6]")
        assert [trial.state for trial in in_order(hemjax.sweep(file, tmp_path / prune))] == states


def test_keywords_and_lists_reach_train_as_they_are(graphs, tmp_path, scored_by, monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class Config(TrainConfig):
        code: tuple = ()
        parts: tuple = ()

    monkeypatch.setattr(sweep_file, "TrainConfig", Config)
    calls, features = scored_by(lambda options: 1), [abs]
    file = plan(tmp_path, graphs, 'search = "tpe"\ntrials = 8', 'parts = [["settings"], ["settings", "cuts"]]')
    file.write_text(file.read_text().replace("[fixed]", '[fixed]\ncode = ["mine.py"]'))
    hemjax.sweep(file, tmp_path / "out", features=features)
    assert all(call["features"] is features and call["code"] == [str(tmp_path / "mine.py")] for call in calls)
    assert {tuple(call["parts"]) for call in calls} == {("settings",), ("settings", "cuts")}
    with pytest.raises(hemjax.InputError, match="itself sets parts"):
        hemjax.sweep(file, tmp_path / "out", parts=["cuts"])


def test_own_code_trains_in_a_sweep(graphs, tmp_path):
    def gain(result, time_limit):
        return 7 + result.bound_gain

    def constant(cuts):
        return [1.0] * len(cuts.features)

    file, lines = tmp_path / "sweep.toml", []
    file.write_text(f'instances = "{graphs}"\nscore = "bound"\n[space]\nwidth = [4]\n')
    options = {"method": "hem", "attention": "dot", "encoder": "set", "solves": 4, "batch_instances": 1}
    [trial] = hemjax.sweep(file, tmp_path / "out", reward=gain, features=[constant], listener=lines.append, **options)
    assert (trial.state, trial.score > 0) == ("done", True)
    assert [7 <= line["reward"] <= 8 for line in lines if line["event"] == "step"] == [True]


def test_a_failed_trial_is_a_warning_and_all_of_them_an_error(graphs, tmp_path, scored_by, caplog):
    file, out = plan(tmp_path, graphs, "", "width = [4, 8]"), tmp_path / "out"
    scored_by(lambda options: {}[options["width"]])
    with pytest.raises(hemjax.InputError, match="every trial failed; the first: KeyError: 4"):
        hemjax.sweep(file, out)
    caplog.clear()
    scored_by(lambda options: {8: 2.0}[options["width"]])
    assert [(trial.state, trial.score) for trial in hemjax.sweep(file, out)] == [("done", 2), ("KeyError: 4", None)]
    assert [one.message for one in caplog.records if one.levelname == "WARNING"] == ["Trial 1 failed: KeyError: 4"]


def test_a_cluster_out_of_reach_costs_no_trial(graphs, tmp_path, scored_by):
    file, out = plan(tmp_path, graphs, "", "width = [4, 8]"), tmp_path / "out"
    with pytest.raises(hemjax.InputError, match=r"^nonesuch://"):
        hemjax.sweep(file, out, scheduler="nonesuch://127.0.0.1")
    scored_by(lambda options: 1)
    assert [trial.state for trial in hemjax.sweep(file, out)] == ["done", "done"]


def test_a_sweep_of_format_3_opens_whole_and_carries_on(tmp_path):
    """It was interrupted in its seventh trial."""
    out = shutil.copytree(Path(__file__).parents[1] / "format-3" / "sweep", tmp_path / "sweep")
    hemjax.generate("indset", tmp_path / "data", count=3, nodes=70, affinity=6)
    for path in out.rglob("*.json"):
        path.write_text(path.read_text().replace("FOLDER", str(tmp_path)))
    begun = read_json(out / "trial-006" / "seed-0" / "config.json")
    *earlier, last = in_order(hemjax.sweep(out / "sweep.toml", out))
    assert [asdict(trial) for trial in earlier] == list(read_lines(out / "trials.jsonl"))
    assert (last.options, last.state) == ({"lower_rate": begun["lower_rate"], "ratios": 2}, "done")

    (out / "sweep.toml").write_text((out / "sweep.toml").read_text().replace("trials = 7", "trials = 8"))
    *same, new = in_order(hemjax.sweep(out / "sweep.toml", out))
    assert (same, new.number) == ([*earlier, last], 7)


@pytest.mark.parametrize(
    ("head", "space", "cause"),
    [
        ("", "colour = [1]", "colour is not an option"),
        ("", "width = {low = 1, high = 9}", "a grid needs lists"),
        ('search = "best"', "width = [8]", "search must be one of"),
        ('search = "tpe"', "width = {low = 8}", "has low and high"),
        ('search = "tpe"', "width = {low = 8, high = 4}", "sweep.toml"),
        ("", "width = [8", "sweep.toml"),
        ("", 'pooling = ["median"]', "pooling must be one of"),
    ],
)
def test_a_bad_plan_is_refused_before_any_training(tmp_path, head, space, cause):
    with pytest.raises(hemjax.InputError, match=cause):
        hemjax.sweep(plan(tmp_path, ".", head, space), tmp_path / "out")
    assert not (tmp_path / "out").exists()
