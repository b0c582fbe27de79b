import importlib
import sys

import numpy as np
import pytest
from pyscipopt import SCIP_PARAMSETTING, Model

import hemjax
from hemjax import Arm, Policy
from hemjax.data.storage import read_lines
from hemjax.interface.summaries import evaluation_verdict
from hemjax.parts.cuts.rules import best_cuts
from hemjax.policy.attachment import Attachment


def test_evaluation_stores_each_run_and_resumes(tmp_path, capsys):
    hemjax.generate("indset", tmp_path / "data", count=3, nodes=50)
    policy, store = Policy.of({"conflict/enable": False}, rule=best_cuts), tmp_path / "out" / "runs.jsonl"
    options = {"seeds": 2, "rivals": [Arm("HiGHS", solver="highs")]}
    first = hemjax.evaluate(tmp_path / "data", policy, tmp_path / "out", **options)
    assert list(first.rows) == ["stock", "stock, other seed", "settings alone", "random cuts", "HiGHS", "policy"]
    assert all(row.solved == 6 and not row.wrong for row in first.rows.values())
    assert "settings alone" in capsys.readouterr().out

    runs = list(read_lines(store))
    seeds, means = {}, {}
    for arm in ("stock", "stock, other seed", "policy"):
        seeds[arm] = {run["seed"] for run in runs if run["arm"] == arm}
        means[arm] = np.expm1(np.mean([np.log1p(run["result"]["seconds"]) for run in runs if run["arm"] == arm]))
    assert seeds["stock"] == seeds["policy"] != seeds["stock, other seed"]
    assert first.speedup.ratio == pytest.approx(means["stock"] / means["policy"])

    store.write_bytes(store.read_bytes()[:-20])
    hemjax.evaluate(tmp_path / "data", policy, tmp_path / "out", **options)
    again = list(read_lines(store))
    assert (again[:-1], again[-1]["key"]) == (runs[:-1], runs[-1]["key"])


def test_time_outs_count_at_the_limit_and_switch_to_the_integral(tmp_path):
    hemjax.generate("indset", tmp_path, count=2, nodes=600, affinity=12)
    evaluation = hemjax.evaluate(tmp_path, Policy.of({"lp/pricing": "s"}), time_limit=0.2, controls=False)
    assert evaluation.measure == "integral"
    assert (evaluation.rows["stock"].solved, evaluation.rows["stock"].seconds) == (0, pytest.approx(0.2))


def test_compiling_does_not_shorten_a_run_that_times_out(tmp_path, network):
    [path] = hemjax.generate("indset", tmp_path, count=1, nodes=300, affinity=12)
    model = Model()
    model.hideOutput()
    model.readProblem(str(path))
    model.setParams({"limits/time": 2, **hemjax.PROTOCOLS["single-round"], "presolving/maxrounds": 0})
    model.setHeuristics(SCIP_PARAMSETTING.OFF)
    attached = Attachment(
        model, Policy([network(width=6, encoder="set")]), safety_net=False, is_guest=False, note=print
    )
    model.optimize()
    assert attached.setup_seconds > 0
    assert 2 < model.getParam("limits/time") <= model.getSolvingTime()


def test_where_solves_time_out_highs_is_rated_by_its_integral_too(tmp_path):
    hemjax.generate("indset", tmp_path, count=2, nodes=600, affinity=12)
    options = {"time_limit": 0.2, "controls": False, "rivals": [Arm("HiGHS", solver="highs")]}
    evaluation = hemjax.evaluate(tmp_path, Policy.of({"lp/pricing": "s"}), **options)
    assert (evaluation.measure, evaluation.rows["HiGHS"].measure) == ("integral", "integral")
    assert all(0 < one.integral <= 100 * one.seconds + 1e-9 for one in evaluation.comparison.flat("HiGHS"))
    assert hemjax.evaluate(tmp_path, None, solver="highs", time_limit=0.2, controls=False).measure == "integral"


def test_further_measures_are_reported_for_every_arm(graph, styles):
    def doubled(result):
        return 2 * result.nodes

    rows = hemjax.evaluate(graph.parent, Policy.of(styles["no cuts"]), measures=["nodes", "root_bound", doubled]).rows
    own, stock = rows["policy"].measures, rows["stock"].measures
    assert own["doubled"] == 2 * own["nodes"] > 2
    assert own["root_bound"] > stock["root_bound"] >= hemjax.solve(graph).objective - 1e-6


def test_a_training_file_with_a_comment_added_is_not_held_out(graph, tmp_path):
    policy = hemjax.train(graph.parent, tmp_path / "run", minutes=0.001)
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "new.mps").write_text(graph.read_text().replace("\nCOLUMNS", "\n* a note\nCOLUMNS"))
    assert not hemjax.evaluate(tmp_path / "data", policy, controls=False).held_out


RULE = """
import hemjax
SHARE = {share}
def count(cuts):
    return int(SHARE * len(cuts.features)) {more}
def rule(cuts, rng):
    return hemjax.Selection(range(count(cuts)))
"""


def test_where_solves_time_out_the_verdict_gives_both_integrals_and_the_final_gaps(tmp_path):
    hemjax.generate("setcover", tmp_path, count=2, rows=1000, columns=1000)
    evaluation = hemjax.evaluate(tmp_path, Policy.of({"lp/pricing": "s"}), time_limit=0.3, controls=False, rivals=[])
    primal, gap = evaluation.rows["policy"].anytime["primal_integral"].speedup, evaluation.rows["stock"].gap
    for figure in (f"{primal} in primal integral", f"ratio is {evaluation.speedup}", f"stock's {gap:.2%}"):
        assert figure in evaluation_verdict(evaluation)


def test_results_are_reused_only_until_the_users_code_is_edited(tmp_path, monkeypatch):
    hemjax.generate("indset", tmp_path / "data", count=1, nodes=50)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    stored = []
    for share, more in ((0.5, ""), (0.5, "# a comment"), (0.25, ""), (0.25, "// 2")):
        (tmp_path / "my_rules.py").write_text(RULE.format(share=share, more=more))
        monkeypatch.delitem(sys.modules, "my_rules", raising=False)
        policy = Policy(rule=importlib.import_module("my_rules").rule)
        hemjax.evaluate(tmp_path / "data", policy, tmp_path / "out", controls=False, rivals=[], workers=1)
        stored.append(len(list(read_lines(tmp_path / "out" / "runs.jsonl"))))
    assert stored == [2, 2, 3, 4]
