import shutil
from dataclasses import replace

import pytest
from pyscipopt import Model

import hemjax
from hemjax import Arm, Policy
from hemjax.data.storage import append_line, read_lines
from hemjax.execution.budget import UNLIMITED, Budget
from hemjax.measuring.gate import Gate
from hemjax.parts.cuts import learner as cuts_level
from hemjax.parts.settings.opening import open_search, with_best_start
from hemjax.parts.settings.search import Tuner
from hemjax.solvers.scip.knobs import settings_of
from hemjax.solvers.scip.portfolio import PORTFOLIO
from hemjax.training import auto
from hemjax.training.config import TrainConfig
from hemjax.training.folder import open_run
from hemjax.training.long_runs import confirm_long_runs

QUICK = Policy.of(settings_of(PORTFOLIO["no cuts"]))


def spin(cuts, rng):
    sum(range(10**6))


def test_default_training_gives_proven_settings_and_a_set_file(graphs, tmp_path, capsys):
    policy = hemjax.train(graphs, tmp_path, minutes=0.4)
    assert [(part["name"], part["kept"]) for part in policy.training["parts"]] == [("stock", True), ("settings", True)]
    assert "pays back after" in capsys.readouterr().out
    model = Model()
    model.readParams(str(tmp_path / "settings.set"))
    assert {name: model.getParam(name) for name in policy.kinds[0].settings} == policy.kinds[0].settings

    solves = policy.training["solves"]
    assert hemjax.train(graphs, tmp_path, minutes=0.4).training["solves"] == solves
    evaluation = hemjax.evaluate(graphs, tmp_path)
    assert evaluation.held_out
    assert evaluation.rows["policy"].runs == evaluation.rows["policy"].solved == 5
    assert not evaluation.faults


def test_the_gate_keeps_what_wins_and_nothing_else(graphs, tmp_path):
    with open_run(graphs, tmp_path, TrainConfig()) as run:
        run.stage("validation plan", lambda: {"instances": [one.digest for one in run.split.validation], "seeds": 1})
        gate = Gate(run, UNLIMITED)
        slow = Policy(rule=spin)
        assert gate.judge([Arm("slow", slow)], UNLIMITED).policy.is_stock
        verdict = gate.judge([Arm("quick", QUICK), Arm("slow", slow)], UNLIMITED)
        assert [part["kept"] for part in verdict.parts] == [True, True, False]
        assert verdict.policy is QUICK
        # However fast it is, an arm loses if stock's stored optimum is a different one.
        line = next(read_lines(tmp_path / "validation.jsonl"))
        line["result"]["objective"] = line["result"]["bound"] = line["result"]["objective"] + 1
        append_line(tmp_path / "validation.jsonl", line)
        assert gate.judge([Arm("quick", QUICK)], UNLIMITED).policy.is_stock


def test_a_mixed_folder_is_tuned_by_kind_and_cuts_are_refined_in_place(graphs, tmp_path, monkeypatch):
    folder = shutil.copytree(graphs, tmp_path / "mixed")
    hemjax.generate("setcover", folder, count=16, rows=60, columns=100, density=0.1)
    race = cuts_level.race_cuts_level
    monkeypatch.setattr(auto, "_LEAST_CUTS_SECONDS", 0)
    monkeypatch.setattr(auto, "separates", lambda candidate: True)
    monkeypatch.setattr(cuts_level, "race_cuts_level", lambda *arguments: (True, race(*arguments)[1]))
    policy = hemjax.train(folder, tmp_path / "run", minutes=0.9)
    assert [part["name"] for part in policy.training["parts"]] == ["stock", "settings", "choice by kind", "cuts"]
    assert len(policy.kinds) == 2
    assert (tmp_path / "run" / "settings-2.set").exists()
    assert not policy.training["faults"]


def test_a_family_that_times_out_trains_on_the_integral(tmp_path):
    hemjax.generate("indset", tmp_path / "hard", count=8, nodes=500, affinity=12)
    policy = hemjax.train(tmp_path / "hard", tmp_path / "run", minutes=0.35, time_limit=0.6)
    assert policy.training["measure"] == "integral"
    assert any(line["event"] == "search" for line in read_lines(tmp_path / "run" / "metrics.jsonl"))

    with open_run(tmp_path / "hard", tmp_path / "run", TrainConfig(time_limit=0.6)) as run:
        never_closes = Policy.of({"lp/solvefreq": -1, **settings_of(PORTFOLIO["cliques"])})
        guarded, note = confirm_long_runs(run, Gate(run, UNLIMITED), never_closes)
    assert guarded.kinds == (replace(never_closes.kinds[0], patience=0.6, deadline=0.6),)
    assert "takes over" in note


@pytest.mark.parametrize("options", [{"minutes": 0.15}, {"method": "hem", "width": 8, "encoder": "set", "solves": 16}])
def test_a_folder_of_infeasible_unbounded_trivial_and_broken_files_trains(cases, options, tmp_path, caplog):
    policy = hemjax.train(cases, tmp_path, **options)
    assert not policy.training["faults"]
    assert "15_empty.lp" in caplog.text
    assert hemjax.solve(cases / "07_sos_indicator.lp", policy).objective == pytest.approx(12)


def test_a_last_finalist_that_answers_wrongly_gives_way_to_stock(graphs, tmp_path):
    with open_run(graphs, tmp_path, TrainConfig()) as run:
        instances, ample = run.split.training[:3], Budget.of(60)
        run.stage("kind portfolio", lambda: {"candidate": PORTFOLIO["no cuts"], "typical": 0.1})
        tuner = Tuner(run, with_best_start(run, open_search(run, "kind", instances, ample), ample), ample)
        assert tuner.final(Budget.of(1)).candidate
        run.runner.answers.best.update({one.digest: -1e6 for one in instances})
        assert not tuner.final(Budget.of(3)).candidate


def test_with_no_time_the_policy_is_stock_and_says_so(graph, tmp_path, capsys):
    assert hemjax.train(graph.parent, tmp_path, minutes=0.001).is_stock
    assert "the policy is stock SCIP" in capsys.readouterr().out


def test_hems_options_are_refused_for_auto(graphs, tmp_path):
    with pytest.raises(hemjax.InputError, match="option of method hem"):
        hemjax.train(graphs, tmp_path, reward="bound")
