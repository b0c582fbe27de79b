"""Files that earlier formats wrote. Their instances are generated again here."""

import shutil
from pathlib import Path

import pytest

import hemjax
from hemjax.data.storage import read_lines, read_tensors


@pytest.fixture(params=["format-1", "format-2", "format-3"])
def stored(request, tmp_path):
    shutil.copytree(Path(__file__).parent / request.param, tmp_path, dirs_exist_ok=True)
    hemjax.generate("indset", tmp_path / "data", count=3, nodes=70, affinity=6)
    for path in tmp_path.rglob("*.json"):
        path.write_text(path.read_text().replace("FOLDER", str(tmp_path)))
    return tmp_path


def test_a_network_loads_and_its_checkpoint_trains_on(stored):
    options = {"method": "hem", "reward": "bound", "width": 4, "attention": "dot", "encoder": "set", "solves": 48}
    path = min((stored / "data").iterdir())
    assert hemjax.solve(path, stored / "hem").objective == pytest.approx(hemjax.solve(path).objective)
    assert read_tensors(stored / "hem" / "checkpoint.safetensors", "checkpoint")[1]["progress"]["step"] == 1
    hemjax.train(stored / "data", stored / "hem", minutes=20, **options)
    assert [line["step"] for line in read_lines(stored / "hem" / "metrics.jsonl") if line["event"] == "step"] == [
        1,
        2,
        3,
    ]


def test_settings_and_their_stored_results_open_whole(stored):
    before = (stored / "evaluation" / "runs.jsonl").read_bytes()
    policy = hemjax.train(stored / "data", stored / "auto", minutes=0.12)
    assert (policy.solver, policy.has_settings) == ("scip", True)
    assert hemjax.evaluate(stored / "data", policy, stored / "evaluation").rows["policy"].solved == 3
    assert (stored / "evaluation" / "runs.jsonl").read_bytes() == before
