import numpy as np
import pytest
from pyscipopt import Model

import hemjax
from hemjax import Arm, Policy
from hemjax.data.storage import read_lines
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
    attached = Attachment(model, Policy(network=network(width=6, encoder="set")), safety_net=False, owns_limit=True)
    model.optimize()
    assert attached.selector.first_bound is not None
    assert 2 < model.getParam("limits/time") <= model.getSolvingTime()
