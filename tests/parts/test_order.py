import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import hemjax
from hemjax import Policy
from hemjax.data.layout import shuffled
from hemjax.data.storage import read_json
from hemjax.execution.instances import inspect_file
from hemjax.interface.cli import run
from hemjax.parts.order.learner import OrderLearner
from hemjax.parts.start import network as start
from hemjax.policy.safety_net import OVERDUE, Kind
from hemjax.training.config import TrainConfig
from hemjax.training.folder import open_run

with (Path(__file__).parents[1] / "cases" / "expected.csv").open() as table:
    LINEAR = [
        case
        for case in csv.DictReader(table)
        if case["refusal_allowed"] == "no" and case["status"] != "error" and "sos" not in case["file"]
    ]
QUICK = {"method": "reorder", "relax": True, "width": 16, "graph_width": 8, "attention": "dot", "encoder": "set"}


@pytest.fixture(scope="module")
def learned(placements, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    options = {"split": "structure", "clusters": 8, "lower_rate": 0.01, "solves": 1600, "save_rollouts": True}
    hemjax.train(placements, out, **QUICK, solver="clp", **options)
    return out


def test_the_learned_order_needs_fewer_iterations_than_random_ones_on_unseen_instances(placements, learned):
    evaluation = hemjax.evaluate(placements, learned, seeds=3)
    assert {"stock, other seed", "random order", "random cluster order", "best fixed order"} < evaluation.rows.keys()
    assert evaluation.held_out
    assert not evaluation.faults
    assert evaluation.comparison.speedup("random cluster order", "policy", "iterations").ratio > 1.03
    saved = np.load(learned / "rollouts" / "step-000001.npz")
    assert (saved["rewards"].shape, saved["actions"].shape) == ((4, 8), (4, 8, 2, 8))


def test_scores_learn_a_finer_order(placements, tmp_path):
    hemjax.train(placements, tmp_path, **QUICK, solver="scip", split="single", solves=640)
    assert hemjax.evaluate(placements, tmp_path, controls=False).rows["policy"].fewer_iterations.ratio > 1.2


def test_auto_on_lps_gives_each_part_a_turn_and_resumes(placements, tmp_path, capsys, monkeypatch, solves_per_minute):
    solves_per_minute(400)
    monkeypatch.setattr(start, "MOST_STEPS", 20)
    policy = hemjax.train(placements, tmp_path, relax=True, minutes=4)
    assert "settings" in policy.parts
    notes = " ".join(policy.training["notes"])
    assert "the part start gave" in notes
    assert "the part order gave" in notes or "no order is learned" in notes
    assert (policy.solver, policy.training["faults"]) == ("highs", [])
    assert "stock HiGHS" in capsys.readouterr().out
    assert hemjax.train(placements, tmp_path, relax=True, minutes=4).fingerprint() == policy.fingerprint()


@pytest.mark.parametrize("solver", ["scip", "highs"])
def test_a_folder_of_odd_milps_trains_an_order(cases, solver, tmp_path):
    policy = hemjax.train(cases, tmp_path, **QUICK | {"relax": False}, solver=solver, split="single", solves=32)
    assert not policy.training["faults"]
    assert hemjax.solve(cases / "01_max_constant_cuts.mps", policy, safety_net=False).objective == pytest.approx(138)


@pytest.mark.parametrize("case", LINEAR, ids=lambda case: case["file"])
def test_a_reordered_file_is_the_same_model(cases, case, tmp_path):
    out = tmp_path / "out.mps"
    hemjax.reorder(cases / case["file"], out, Policy(arranger=shuffled))
    before, after = hemjax.read_problem(cases / case["file"]), hemjax.read_problem(out)
    order = read_json(tmp_path / "out.mps.permutation.json")
    assert list(after.column_names) == [before.column_names[index].replace("$x", "_$x") for index in order["columns"]]
    np.testing.assert_array_equal(after.matrix.toarray(), before.matrix.toarray()[order["rows"]][:, order["columns"]])
    for solver in ("scip", "highs"):
        result = hemjax.solve(out, solver=solver)
        assert result.status == case["status"]
        assert result.objective == (pytest.approx(float(case["objective"])) if case["objective"] else None)


def test_reorder_draws_the_matrix_and_never_replaces_its_input(placements, learned, tmp_path):
    path = Path(shutil.copy(min(placements.iterdir()), tmp_path))
    (tmp_path / "link.mps").symlink_to(path)
    content, policy = path.read_bytes(), ["--policy", str(learned)]
    assert [run(["reorder", str(path), str(out), *policy]) for out in (path, tmp_path / "link.mps")] == [2, 2]
    assert run(["reorder", str(path), str(tmp_path / "new.mps"), *policy, "--plot", str(tmp_path / "new.png")]) == 0
    assert path.read_bytes() == content != (tmp_path / "new.mps").read_bytes()
    assert (tmp_path / "new.png").read_bytes().startswith(b"\x89PNG")


def test_variability_tells_order_from_seed(placements, tmp_path, capsys):
    line = ["variability", str(min(placements.iterdir())), "--relax", "--solver", "clp", "--json", "--draws", "4"]
    assert run([*line, "--plot", str(tmp_path / "plot.svg")]) == 0
    runs = json.loads(capsys.readouterr().out)["runs"]
    assert [len({one["iterations"] for one in runs[varied]}) > 1 for varied in ("seed alone", "columns")] == [
        False,
        True,
    ]
    assert "seed alone" in (tmp_path / "plot.svg").read_text()


def test_the_safety_net_hands_an_lp_to_stock(placement, cases):
    shipped = hemjax.load("item-placement-lp")
    assert hemjax.solve(placement, shipped).fallback is None
    milp = hemjax.solve(cases / "01_max_constant_cuts.mps", shipped)
    assert milp.objective == pytest.approx(138)
    assert "settings are for LPs" in milp.fallback
    hasty = hemjax.solve(placement, shipped.but(kinds=(Kind(deadline=1e-6),)))
    assert (hasty.status, hasty.fallback) == ("optimal", OVERDUE)


def test_a_json_solution_holds_duals_and_basis(cases, tmp_path):
    result = hemjax.solve(cases / "02_ranges_pure_lp.mps", solution=tmp_path / "best.json")
    saved = read_json(tmp_path / "best.json")
    assert (saved["values"], saved["duals"]) == (result.values, result.duals.tolist())
    assert (saved["basis"]["columns"] + saved["basis"]["rows"]).count("basic") == len(saved["duals"])


def test_an_experts_clusters_travel_with_the_policy_and_have_to_match(placements, tmp_path):
    file = tmp_path / "groups.csv"
    file.write_text("first,place_*_0\n")
    with pytest.raises(hemjax.InputError, match="nothing in its first column matches"):
        hemjax.train(placements, tmp_path / "swapped", **QUICK, cluster_file=file)
    file.write_text("place_*_0,first\n")
    hemjax.train(placements, tmp_path / "run", **QUICK, cluster_file=file, axes="columns", solves=32)
    file.unlink()
    names = hemjax.reorder(min(placements.iterdir()), tmp_path / "out.mps", tmp_path / "run").after.column_names
    assert [f"place_{item}_0" for item in range(63)] in (names[:63], names[-63:])


@pytest.mark.parametrize("trivial", [1, 9])
def test_validation_lps_that_need_no_iteration_do_not_cost_the_trained_weights(placements, tmp_path, trivial):
    folder = shutil.copytree(placements, tmp_path / "data")
    config = TrainConfig(**QUICK, split="single", solves=128, validate_every=1)
    with open_run(folder, tmp_path / "run", config) as opened:
        for number in range(trivial):
            (tmp_path / f"{number}.lp").write_text(f"min\n x\nst\n c: x >= {number + 1}\nend\n")
            opened.split.validation[number] = inspect_file(tmp_path, tmp_path / f"{number}.lp", True)
        policy = OrderLearner(opened).train_named()
    assert policy.training["chosen_step"] > 0
    assert np.any(policy.parts["order"].params["scores"]["mean"])
