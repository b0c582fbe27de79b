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
    assert (policy.solver, [*policy.parts]) == ("scip", ["settings"])
    assert hemjax.evaluate(stored / "data", policy, stored / "evaluation", rivals=[]).rows["policy"].solved == 3
    assert (stored / "evaluation" / "runs.jsonl").read_bytes() == before


def test_more_minutes_carry_an_old_run_on_and_keep_its_policy_or_a_better_one(stored, solves_per_minute):
    solves_per_minute(300)
    policy = hemjax.train(stored / "data", stored / "auto", minutes=0.5)
    assert "settings" in policy.parts
    assert policy.training["config"]["minutes"] == 0.5


@pytest.mark.parametrize("stored", ["format-3"], indirect=True)
@pytest.mark.parametrize(
    ("name", "parts", "options"),
    [
        ("memory", ["settings", "memory"], {}),
        ("lp", ["settings", "start", "order"], {"relax": True, "controls": False}),
    ],
)
def test_old_policies_open_as_parts_with_their_results(stored, name, parts, options):
    policy, store = hemjax.load(stored / f"{name}.safetensors"), stored / f"{name}-evaluation" / "runs.jsonl"
    before = store.read_bytes()
    assert list(policy.parts) == parts
    assert hemjax.evaluate(stored / "data", policy, store.parent, rivals=[], **options).rows["policy"].solved == 3
    assert store.read_bytes() == before
    hemjax.save(policy, stored / "again")
    assert hemjax.load(stored / "again").fingerprint() == policy.fingerprint()


@pytest.mark.parametrize("stored", ["format-3"], indirect=True)
def test_an_old_network_that_gave_both_start_and_order_decides_as_it_did(stored):
    path, policy = min((stored / "data").iterdir()), hemjax.load(stored / "lp.safetensors")
    assert hemjax.reorder(path, stored / "out.mps", policy, relax=True).columns[:8].tolist() == [
        9,
        37,
        44,
        10,
        57,
        17,
        40,
        22,
    ]
    assert hemjax.solve(path, policy.without("start"), relax=True).objective == pytest.approx(29.857142857)
