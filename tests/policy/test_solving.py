import json
import stat
from dataclasses import replace

import pytest

import hemjax
from hemjax import Policy
from hemjax.data.layout import shuffled
from hemjax.interface.cli import run
from hemjax.policy import solving
from hemjax.policy.safety_net import Kind


@pytest.fixture
def spoil(monkeypatch):
    """Makes the first solves fail their check, and lists the jobs."""

    def use(count):
        jobs, run_job = [], solving.run_job

        def spoiled(job):
            rollout = run_job(job)
            jobs.append(job)
            return (
                replace(rollout, result=replace(rollout.result, fault="it is off")) if len(jobs) <= count else rollout
            )

        monkeypatch.setattr(solving, "run_job", spoiled)
        return jobs

    return use


@pytest.mark.parametrize("spoiled", [1, 2])
def test_a_failed_check_is_solved_again_also_after_the_safety_net_has_fired(graph, spoil, spoiled):
    optimum, jobs = hemjax.solve(graph).objective, spoil(spoiled)
    result = hemjax.solve(graph, Policy.of({"lp/pricing": "s"}, kinds=[Kind(None, 1e-9, 1e-9)]))
    assert (result.fault, result.objective) == (None, pytest.approx(optimum))
    assert "it is off" in result.fallback
    assert [(job.policy.is_stock, job.careful) for job in jobs] == [(False, False), (True, False), (True, True)][
        : spoiled + 1
    ]


def test_an_answer_that_stays_wrong_says_so_writes_no_solution_and_fails_the_command(cases, spoil, tmp_path, capsys):
    spoil(99)
    assert run(["solve", str(cases / "01_max_constant_cuts.mps"), "--solution", str(tmp_path / "best.sol")]) == 1
    assert "NOT TO BE TRUSTED: it is off" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["04_integer_infeasible.lp", "05_unbounded.lp"])
@pytest.mark.parametrize("suffix", ["sol", "json"])
def test_yesterdays_solution_does_not_outlive_a_solve_that_has_none(cases, tmp_path, name, suffix):
    path = tmp_path / f"best.{suffix}"
    hemjax.solve(cases / "01_max_constant_cuts.mps", solution=path)
    assert "138" in path.read_text()
    hemjax.solve(cases / name, solution=path)
    assert not path.exists()


def test_a_rewritten_file_keeps_its_permissions_and_a_link_to_it(cases, tmp_path):
    model = cases / "01_max_constant_cuts.mps"
    writers = {
        "best.sol": lambda path: hemjax.solve(model, solution=path),
        "out.mps": lambda path: hemjax.reorder(model, path, Policy(arranger=shuffled)),
        "policy": lambda path: hemjax.save(Policy(), path),
    }
    for name, write in writers.items():
        (private := tmp_path / name).touch(0o600)
        (link := tmp_path / f"link-{name}").symlink_to(private)
        write(link)
        assert (link.is_symlink(), stat.S_IMODE(private.stat().st_mode)) == (True, 0o600)
        assert private.stat().st_size


def test_json_holds_no_number_that_json_lacks():
    result = hemjax.Result("f", "time_limit", float("inf"), integral=float("nan"))
    assert json.loads(json.dumps(result.as_json(), allow_nan=False))["objective"] is None


@pytest.mark.parametrize(
    ("solver", "name"), [(None, "limits/gap"), ("highs", "mip_rel_gap"), ("gurobi", "OptimalityTol")]
)
def test_a_policy_made_in_code_can_change_no_gap_or_tolerance(cases, solver, name):
    with pytest.raises(hemjax.InputError, match=f"may not set {name}"):
        hemjax.solve(cases / "02_ranges_pure_lp.mps", Policy.of({name: 0.01}, solver=solver))
