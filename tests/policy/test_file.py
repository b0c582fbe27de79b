import json
import resource
import signal
from dataclasses import replace

import pytest
import safetensors.numpy

import hemjax
from hemjax import InputError, Policy
from hemjax.data.storage import append_line, read_lines, read_tensors
from hemjax.parts.cuts.part import Cuts
from hemjax.parts.cuts.rules import best_cuts
from hemjax.policy.file import SHIPPED
from hemjax.policy.job import Job
from hemjax.policy.rollout import run_job


def test_a_policy_survives_saving(network, tmp_path):
    policy = Policy.of({"lp/pricing": "s", "conflict/enable": False}, network())
    hemjax.save(policy, tmp_path / "p")
    assert hemjax.load(tmp_path / "p").fingerprint() == policy.fingerprint() != policy.without("cuts").fingerprint()


@pytest.mark.parametrize(
    "name", ["limits/gap", "numerics/feastol", "visual/vbcfilename", "lp/checkprimfeas", "misc/allowstrongdualreds"]
)
def test_a_file_can_change_no_tolerance_and_name_no_file(name, tmp_path):
    hemjax.save(Policy.of({name: 1}), tmp_path / "p")
    with pytest.raises(InputError, match=f"may not set {name}"):
        hemjax.load(tmp_path / "p")


@pytest.mark.parametrize(
    ("version", "changes", "cause"),
    [
        ("99", {}, "newer"),
        ("1", {"solver": "cplex"}, "is for cplex"),
        ("1", {"solver": "highs", "parts": {"settings": {"by_kind": [{"solution_file": "x"}]}}}, "may not set"),
        ("1", {"kinds": []}, "damaged"),
        ("1", {"parts": {"cuts": {"rule": {"own": "os.system"}}}}, "trained with os.system"),
        ("1", {"parts": {"mine": {}}}, "no part mine"),
    ],
)
def test_foreign_policies_are_refused(version, changes, cause, tmp_path):
    path = tmp_path / "p"
    hemjax.save(Policy(), path)
    record = json.dumps(read_tensors(path, "policy")[1] | changes)
    safetensors.numpy.save_file({}, path, {"kind": "policy", "format_version": version, "record": record})
    with pytest.raises(InputError, match=cause):
        hemjax.load(path)


def test_a_cut_off_or_missing_policy_is_refused(network, tmp_path):
    path = tmp_path / "p"
    hemjax.save(Policy([network()]), path)
    path.write_bytes(path.read_bytes()[:-10])
    for source, cause in ((path, "damaged"), (tmp_path, "holds no"), ("nonesuch", "no such")):
        with pytest.raises(InputError, match=cause):
            hemjax.load(source)


def test_a_failed_write_leaves_the_last_good_policy(network, tmp_path):
    path, large = tmp_path / "p", Policy([network()])
    hemjax.save(Policy.of({"lp/pricing": "s"}), path)
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            hemjax.save(large, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert hemjax.load(path).parts["settings"].for_kind(0) == {"lp/pricing": "s"}
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("content", [b"{", b'{"a": 1}\n{"a'])
def test_a_line_cut_short_is_dropped(content, tmp_path):
    path = tmp_path / "log"
    path.write_bytes(content)
    before = list(read_lines(path))
    append_line(path, {"a": 2})
    assert list(read_lines(path)) == [*before, {"a": 2}]


@pytest.mark.parametrize("name", ["setcover", "indset", "auctions", "knapsack", "general"])
def test_shipped_policies_take_on_their_family_and_keep_its_answers(name, tmp_path):
    assert (SHIPPED / f"{name}.safetensors").exists()
    [path] = hemjax.generate("knapsack" if name == "general" else name, tmp_path, count=1, seed=3)
    result = hemjax.solve(
        path, hemjax.load(name).but(kinds=[replace(kind, patience=None) for kind in hemjax.load(name).kinds])
    )
    assert (result.status, result.fallback) == ("optimal", None)
    quick = {"mip_pscost_minreliable": 0, "mip_heuristic_run_rens": False, "mip_heuristic_run_rins": False}
    assert result.objective == pytest.approx(hemjax.solve(path, Policy.of(quick, solver="highs")).objective)


def test_a_policy_with_a_lost_tensor_or_a_flipped_bit_is_refused(network, tmp_path):
    path = tmp_path / "p"
    hemjax.save(Policy([network()]), path)
    whole, arrays = path.read_bytes(), safetensors.numpy.load_file(path)
    with safetensors.safe_open(path, "numpy") as stored:
        metadata = stored.metadata()
    del arrays["cuts/params/lower/start"]
    for content in (whole[:-4] + bytes([whole[-4] ^ 1]) + whole[-3:], safetensors.numpy.save(arrays, metadata)):
        path.write_bytes(content)
        with pytest.raises(InputError, match="p: the file is damaged"):
            hemjax.load(path)


def test_the_shipped_selector_gains_more_bound_than_the_efficacy_rule(tmp_path):
    policy, paths = hemjax.load("indset-bound"), hemjax.generate("indset", tmp_path, count=3, seed=3)
    own, rule = (
        sum(run_job(Job(path, one, root_only=True)).result.bound_gain for path in paths)
        for one in (policy, policy.with_part(Cuts(rule=best_cuts)))
    )
    assert own > 1.2 * rule > 0
