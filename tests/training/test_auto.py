"""The clock counts solves here, so each run does the same work on any machine."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from pyscipopt import Model

import hemjax
from hemjax import Policy
from hemjax.data.storage import read_lines
from hemjax.execution.budget import UNLIMITED, Budget
from hemjax.interface.cli import run as run_command
from hemjax.measuring.gate import Gate
from hemjax.measuring.trials import Trials
from hemjax.parts.cuts.learner import CutsLearner
from hemjax.parts.cuts.options import METHODS
from hemjax.parts.settings.search import Search
from hemjax.solvers.solver import solver_of
from hemjax.training.conclusion import confirm_long_runs
from hemjax.training.config import TrainConfig
from hemjax.training.folder import open_run, read_split
from hemjax.training.gating import open_gate

QUICK = {"parts": ["settings"], "minutes": 0.6, "time_limit": 30}


@pytest.fixture(autouse=True)
def clock(solves_per_minute):
    solves_per_minute(400)


def test_training_gives_proven_settings_that_more_minutes_never_lose(graphs, tmp_path, capsys, solves_per_minute):
    policy = hemjax.train(graphs, tmp_path, **QUICK)
    assert [(part["name"], part["kept"]) for part in policy.training["parts"]] == [("stock", True), ("settings", True)]
    assert "pays back after" in capsys.readouterr().out
    model, parameters = Model(), policy.parts["settings"].for_kind(0)
    model.readParams(str(tmp_path / "settings.set"))
    assert all(model.getParam(name) == value for name, value in parameters.items() if not name.startswith("hemjax/"))
    assert hemjax.train(graphs, tmp_path, **QUICK).training["solves"] == policy.training["solves"]

    solves_per_minute(1)
    longer = hemjax.train(graphs, tmp_path, **QUICK | {"minutes": 0.61})
    assert (longer.fingerprint(), longer.training["parts"]) == (policy.fingerprint(), policy.training["parts"])
    assert "so that stays" in capsys.readouterr().out
    evaluation = hemjax.evaluate(graphs, tmp_path)
    assert (evaluation.held_out, evaluation.rows["policy"].solved, evaluation.faults) == (True, 5, [])


def test_files_may_come_change_and_go_during_a_run_and_between_sittings(graphs, tmp_path, caplog):
    folder = shutil.copytree(graphs, tmp_path / "data")

    def meddle(line):
        if line["event"] == "baseline":
            split = read_split(tmp_path / "run")
            shutil.copy(split.test[0].path, split.validation[0].path)
            Path(split.training[0].path).unlink()
            hemjax.generate("indset", folder, count=3, seed=9, nodes=70, affinity=6)

    policy = hemjax.train(folder, tmp_path / "run", **QUICK, listener=meddle)
    assert ([*policy.parts], policy.training["faults"]) == (["settings"], [])
    policy = hemjax.train(folder, tmp_path / "run", **QUICK | {"minutes": 0.7})
    assert ([*policy.parts], policy.training["faults"]) == (["settings"], [])
    assert "3 file(s) are new since this run began" in caplog.text
    assert "Left out 2 file(s) that have changed or are gone" in caplog.text


def test_the_gate_can_be_passed_when_stock_finished_one_validation_solve_at_first(graphs, tmp_path, monkeypatch):
    planned = Gate.planned

    def after_one_solve(gate, seconds, budget, more_seeds):
        Gate(gate.runner, gate.instances[:1], gate.time_limit, gate.store, "").compare([], UNLIMITED)
        return planned(gate, 600, Budget.of(0), more_seeds)

    monkeypatch.setattr(Gate, "planned", after_one_solve)
    policy = hemjax.train(graphs, tmp_path, **QUICK)
    assert [(part["runs"], part["kept"]) for part in policy.training["parts"]] == [(4, True), (4, True)]


@dataclass(frozen=True)
class Slow(hemjax.ScipPart):
    name = "slow"

    def attach(self, model, solve):
        sum(range(10**6))

    @classmethod
    def learner(cls):
        return SlowLearner


class SlowLearner(hemjax.Learner):
    needs_race = False

    def learn(self, base, budget):
        return Slow()


def test_a_mixed_folder_is_tuned_by_kind_again_after_a_part_joins_and_the_gate_drops_that(graphs, tmp_path):
    folder = shutil.copytree(graphs, tmp_path / "mixed")
    hemjax.generate("setcover", folder, count=16, rows=60, columns=100, density=0.1)
    policy = hemjax.train(folder, tmp_path / "run", **QUICK | {"parts": ["settings", Slow], "minutes": 1})
    assert {part["name"]: part["kept"] for part in policy.training["parts"]} == {
        "stock": True,
        "settings": True,
        "slow": False,
    }
    assert (len(policy.kinds), [*policy.parts], policy.training["faults"]) == (2, ["settings"], [])
    assert (tmp_path / "run" / "settings-2.set").exists()
    searched = {line["kind"] for line in read_lines(tmp_path / "run" / "metrics.jsonl") if line["event"] == "portfolio"}
    assert searched == {"kind 1", "kind 2", "kind 1 with slow", "kind 2 with slow"}


def test_a_cut_selector_is_trained_and_raced_where_cuts_are_applied(graphs, tmp_path, monkeypatch, solves_per_minute):
    solves_per_minute(100)
    monkeypatch.setattr(CutsLearner, "share", 0.8)
    monkeypatch.setitem(METHODS["hem-plus"], "imitation_steps", 10)
    policy = hemjax.train(graphs, tmp_path, parts=["cuts"], minutes=2, time_limit=30)
    assert any("the part cuts gave" in note for note in policy.training["notes"])
    assert any(line["event"] == "step" for line in read_lines(tmp_path / "metrics.jsonl"))
    assert not policy.training["faults"]


def test_a_family_that_times_out_trains_on_the_integral(tmp_path, styles, solves_per_minute):
    solves_per_minute(200)
    hemjax.generate("indset", tmp_path / "hard", count=8, nodes=500, affinity=12)
    policy = hemjax.train(tmp_path / "hard", tmp_path / "run", parts=["settings"], minutes=0.5, time_limit=0.4)
    assert policy.training["measure"] == "integral"
    with open_run(tmp_path / "hard", tmp_path / "run", TrainConfig(parts=["settings"], minutes=9)) as run:
        never_closes = Policy.of({"lp/solvefreq": -1, **styles["cliques"]})
        guarded, note = confirm_long_runs(run, open_gate(run), never_closes)
    assert [(kind.patience, kind.deadline) for kind in guarded.kinds] == [(0.4, 0.4)]
    assert "takes over" in note


@pytest.mark.parametrize("options", [{"minutes": 0.3}, {"method": "hem", "width": 8, "encoder": "set", "solves": 16}])
def test_a_folder_of_infeasible_unbounded_trivial_and_broken_files_trains(cases, options, tmp_path, caplog):
    policy = hemjax.train(cases, tmp_path, **options)
    assert not policy.training["faults"]
    assert "15_empty.lp" in caplog.text
    assert hemjax.solve(cases / "07_sos_indicator.lp", policy).objective == pytest.approx(12)


def test_a_last_finalist_that_answers_wrongly_gives_way_to_stock(graphs, tmp_path):
    space = solver_of("scip").milp_space
    with open_run(graphs, tmp_path, TrainConfig()) as run:
        trials = Trials(run.runner, run.split.training[:3], "time", 30, 1.0)
        search = Search(run, "kind", space, trials, Policy(), {"no cuts": space.starts["no cuts"]}, UNLIMITED)
        assert search.final(Budget.of(1))[0]
        run.runner.answers.best.update({one.digest: -1e6 for one in trials.instances})
        assert not search.final(Budget.of(3))[0]
    assert "with the settings " in run.runner.faults[0]


def test_with_no_time_the_policy_is_stock_and_no_message_claims_a_result(graph, tmp_path, capsys, solves_per_minute):
    solves_per_minute(1)
    assert hemjax.train(graph.parent, tmp_path, minutes=0.001).is_stock
    out, err = capsys.readouterr()
    assert "the policy is stock SCIP. Give it more --minutes" in out
    assert not any(claim in err for claim in ("leads", "won", "looks"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"reward": "bound"}, "option of method hem"),
        ({"parts": ["luck"]}, "no part luck; there are .*memory"),
        ({"parts": ["cuts"], "solver": "highs"}, "cuts is for SCIP, not for highs"),
        ({"method": "hem", "reward": "fame"}, "reward must be one of"),
        ({"method": "reorder", "solver": "highs", "reward": "integral", "relax": True}, "HiGHS does not report"),
        ({"colour": 1}, "colour is not an option"),
    ],
)
def test_options_that_do_not_fit_are_refused_and_leave_no_run(graphs, tmp_path, options, cause):
    with pytest.raises(hemjax.InputError, match=cause):
        hemjax.train(graphs, tmp_path, **options)
    assert not (tmp_path / "config.json").exists()


def test_a_part_of_your_own_works_on_the_command_line_and_in_a_sweep(graphs, tmp_path, capsys):
    example, out = Path(__file__).parents[2] / "examples" / "own_decision.py", str(tmp_path / "run")
    code, file = ["--code", str(example)], str(min(graphs.iterdir()))
    short = ["--solves", "4", "--batch-instances", "1"]
    assert run_command(["train", str(graphs), "--out", out, "--method", "priorities", *short, *code]) == 0
    assert run_command(["solve", file, "--policy", out]) == 2
    assert "--code" in capsys.readouterr().err
    assert run_command(["solve", file, "--policy", out, *code]) == 0
    assert run_command(["evaluate", str(graphs), "--policy", out, "--no-controls", "--rivals", *code]) == 0
    fixed = f'code = ["{example}"]\nmethod = "priorities"\nsolves = 8\nbatch_instances = 1'
    (tmp_path / "sweep.toml").write_text(f'instances = "{graphs}"\n[fixed]\n{fixed}\n[space]\nlower_rate = [0.1]\n')
    [trial] = hemjax.sweep(tmp_path / "sweep.toml", tmp_path / "sweep")
    assert (trial.state, len(trial.scores)) == ("done", 1)
    assert (tmp_path / "sweep" / "trial-000" / "seed-0" / "report.html").exists()
