import gzip
import json
from itertools import groupby, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hemjax
from hemjax.data.generators import unit_commitment


def unit(least, most, price, **changes):
    return {
        "must_run": 0,
        "ramp_up_limit": most,
        "ramp_down_limit": most,
        "ramp_startup_limit": most,
        "ramp_shutdown_limit": most,
        "time_up_minimum": 1,
        "time_down_minimum": 1,
        "power_output_t0": 0,
        "unit_on_t0": 0,
        "time_up_t0": 0,
        "time_down_t0": 9,
        "startup": [{"lag": 1, "cost": 0}],
        "piecewise_production": [{"mw": mw, "cost": price * mw} for mw in (least, most)],
        **changes,
    }


def solve_day(folder, demand, own, reserves=None):
    """The unit `own` beside a dear one that can do anything."""
    day = {
        "time_periods": len(demand),
        "demand": demand,
        "reserves": reserves or [0] * len(demand),
        "thermal_generators": {"own": own, "dear": unit(0, 100, 10)},
        "renewable_generators": {},
    }
    (folder / "day.json.gz").write_bytes(gzip.compress(json.dumps(day).encode()))
    [path] = hemjax.generate("unit-commitment", folder / "built", days=folder)
    return hemjax.solve(path)


@pytest.mark.parametrize("seed", range(8))
def test_the_optimum_is_the_cheapest_schedule_that_keeps_the_rules(seed, tmp_path):
    rng = np.random.default_rng(seed)
    demand, (up, down, held) = rng.choice([5, 22, 30, 60], 9), rng.integers(1, 4, 3).tolist()
    starts = [{"lag": down, "cost": 30}, {"lag": down + 2, "cost": 250}]

    def cost(schedule):
        runs = [(is_on, len(list(run))) for is_on, run in groupby([0] * held + list(schedule))]
        is_too_brief = any(length < (up if is_on else down) for is_on, length in runs[:-1])
        if is_too_brief or any(demand[np.array(schedule) > 0] < 20):
            return np.inf
        made = np.minimum(demand, 40) @ schedule
        starting = sum(30 if length < down + 2 else 250 for is_on, length in runs[:-1] if not is_on)
        return made + 10 * (demand.sum() - made) + starting

    own = unit(20, 40, 1, time_up_minimum=up, time_down_minimum=down, time_down_t0=held, startup=starts)
    best = min(map(cost, product((0, 1), repeat=len(demand))))
    assert solve_day(tmp_path, demand.tolist(), own).objective == pytest.approx(best)


def test_output_keeps_to_its_ramps_and_its_limits_at_a_start_and_a_stop(tmp_path):
    own = unit(10, 90, 1, ramp_up_limit=20, ramp_down_limit=30, ramp_startup_limit=15, ramp_shutdown_limit=12)
    values = solve_day(tmp_path, [90] * 6 + [0], own).values
    assert [10 + values[f"output_0_{period}"] for period in range(6)] == pytest.approx([15, 35, 55, 72, 42, 12])


def test_reserve_is_capacity_that_is_not_used(tmp_path):
    for reserve, status in ((90, "optimal"), (91, "infeasible")):
        (folder := tmp_path / status).mkdir()
        assert solve_day(folder, [60, 60], unit(10, 50, 1), reserves=[reserve, 0]).status == status


@given(st.integers(0, 999), st.integers(1, 7), st.integers(2, 26))
def test_every_random_day_is_feasible_with_the_slow_units_alone(seed, units, periods):
    problem = unit_commitment(np.random.default_rng(seed), units=units, periods=periods, fleet=seed)
    for index, name in enumerate(problem.names()[0]):
        if name.startswith("on_"):
            problem.lower[index] = problem.upper[index] = int(name.split("_")[1]) % 6 not in (1, 3)
    assert hemjax.solve(problem, relax=True).status == "optimal"


@pytest.mark.parametrize(("text", "cause"), [("{", "not a usable day"), ('{"demand": [1]}', "no 'time_periods'")])
def test_a_file_that_is_no_day_is_named(text, cause, tmp_path):
    (tmp_path / "monday.json").write_text(text)
    with pytest.raises(hemjax.InputError, match=f"monday.json: .*{cause}"):
        hemjax.generate("unit-commitment", tmp_path, days=tmp_path)
