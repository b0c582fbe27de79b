import numpy as np
import pytest

import hemjax
from hemjax import Arm, Policy, Result
from hemjax.data.progress import Mark
from hemjax.measuring.anytime import gaps_at, primal_integral, time_to_gap

MARKS = (Mark(1, 200, None), Mark(3, 125, 50), Mark(4, 100, 99.5))


def test_the_measures_of_a_known_course():
    result = Result("", "time_limit", 100, seconds=10, progress=MARKS)
    assert primal_integral(result, 100, 10) == pytest.approx(1 + 2 * 0.5 + 0.2)
    assert primal_integral(result, 80, 3.5) == pytest.approx(1 + 2 * 0.6 + 0.5 * 0.36)
    assert time_to_gap(result, 10) == 4
    assert gaps_at(result, np.array([0, 2, 3, 9])) == pytest.approx([1, 1, 0.6, 0.005])


@pytest.mark.parametrize(("status", "expected"), [("time_limit", 10), ("infeasible", 2)])
def test_a_solve_without_a_solution_counts_until_its_verdict_or_the_limit(status, expected):
    result = Result("", status, seconds=2, progress=())
    assert primal_integral(result, None, 10) == time_to_gap(result, 10) == expected


@pytest.mark.parametrize("solver", ["scip", "highs"])
@pytest.mark.parametrize(
    ("family", "sizes"), [("indset", {"nodes": 80, "affinity": 7}), ("lot-sizing", {"items": 4, "periods": 8})]
)
def test_progress_closes_in_on_the_optimum_from_both_sides(solver, family, sizes, tmp_path):
    [path] = hemjax.generate(family, tmp_path, count=1, **sizes)
    result = hemjax.solve(path, solver=solver)
    seconds, objectives, bounds = zip(*result.progress, strict=True)
    assert list(seconds) == sorted(seconds)
    assert np.all(np.diff([result.minimised(one) for one in objectives]) <= 1e-6)
    assert objectives[0] != objectives[-1] == pytest.approx(result.objective)
    proven = [result.minimised(one) for one in bounds if one is not None]
    assert max(proven) <= result.minimised(result.objective) + 1e-6


def test_time_outs_bring_a_second_table_and_a_plot_that_survive_a_resume(tmp_path, capsys):
    hemjax.generate("indset", tmp_path / "data", count=2, nodes=600, affinity=12)
    options = {"time_limit": 0.5, "controls": False, "rivals": [Arm("HiGHS", solver="highs")]}
    policy = Policy.of({"lp/pricing": "s"})
    first, again = (hemjax.evaluate(tmp_path / "data", policy, tmp_path / "out", **options) for _ in range(2))
    assert first.as_json()["rows"] == again.as_json()["rows"]
    assert all(0 < row.anytime["primal_integral"].mean <= 50.001 for row in first.rows.values())
    assert first.rows["stock"].anytime["time_to_gap"].mean == pytest.approx(0.5)
    assert "Primal integral" in capsys.readouterr().out
    assert "The gap over time" in (tmp_path / "out" / "report.html").read_text()
