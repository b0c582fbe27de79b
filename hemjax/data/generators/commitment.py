"""Unit commitment in the tight formulation of Morales-España, Latorre and Ramos (2013), as pglib-uc states it."""

from dataclasses import dataclass

import numpy as np

from hemjax.data.errors import require
from hemjax.data.generators.builder import Builder
from hemjax.data.problem import Problem
from hemjax.data.sizes import require_size

_RESERVE = 0.03  # of the demand
# By type of unit: the most output in MW; the least output and the hourly ramp as shares of that; the least hours up
# and down; and the cost of a MWh, and of a start for each MW.
_TYPES = (
    (350, 0.4, 0.25, 16, 8, 19, 90),  # large steam
    (50, 0.4, 1, 1, 1, 40, 15),  # gas turbine
    (300, 0.45, 0.3, 8, 5, 26, 70),  # combined cycle
    (20, 0.4, 1, 1, 1, 60, 3),  # oil turbine
    (150, 0.4, 0.4, 6, 6, 22, 80),  # medium steam
    (75, 0.4, 0.5, 4, 3, 25, 90),  # small steam
)


@dataclass(frozen=True)
class Unit:
    """A thermal generator. Power is in MW, and time in periods."""

    outputs: np.ndarray  # [points] of the cost curve, from the least output to the most
    costs: np.ndarray  # [points] of a period at each
    start_lags: np.ndarray  # [kinds of start] the least time down for each, from hot to cold
    start_costs: np.ndarray  # [kinds of start]
    ramp_up: float
    ramp_down: float
    start_limit: float  # the most output in the first period of a run
    stop_limit: float  # and in the last
    least_up: int
    least_down: int
    was_on: bool  # ahead of the first period
    held: int  # for how long it had been on, or off
    last_output: float
    must_run: bool = False


@dataclass(frozen=True)
class PowerSystem:
    units: list[Unit]
    demand: np.ndarray  # [periods]
    reserve: np.ndarray  # [periods]
    renewable: np.ndarray  # [2, periods]: the least and the most of all renewable output together


def unit_commitment(rng: np.random.Generator, *, units: int = 20, periods: int = 24, fleet: int = 0) -> Problem:
    """One day of a fleet that is drawn from the seed `fleet`. Demand, wind and fuel prices change from day to day.

    The slow units start out on and could follow the demand by themselves, so every day is feasible.
    """
    require(units >= 1 and periods >= 2 and fleet >= 0, "unit-commitment needs a unit, two periods and a fleet of 0")
    require_size(13 * units * periods, 12 * units * periods, 75 * units * periods)
    hours = np.arange(periods) + rng.uniform(-1, 1)
    shape = 0.68 - 0.13 * np.cos((hours - 4) * np.pi / 12) - 0.05 * np.cos((hours - 3) * np.pi / 6)
    load = np.clip(shape * rng.uniform(0.9, 1.1) + rng.uniform(-0.01, 0.01, periods), 0.5, 0.92)
    fleet_rng, prices = np.random.default_rng(fleet), rng.uniform(0.85, 1.15, len(_TYPES))
    drawn = [_draw_unit(fleet_rng, n % len(_TYPES), prices[n % len(_TYPES)], load[0]) for n in range(units)]
    capacity = sum(unit.outputs[-1] for unit in drawn if unit.was_on)
    wind = np.clip(rng.uniform(0, 0.3) + rng.normal(0, 0.03, periods).cumsum(), 0, 0.4)
    demand, renewable = (capacity * load).round(1), (capacity * np.array([0 * wind, wind])).round(1)
    return commitment_problem(PowerSystem(drawn, demand, (_RESERVE * demand).round(1), renewable))


def _draw_unit(rng: np.random.Generator, kind: int, fuel_price: float, load: float) -> Unit:
    size, least, ramp, up, down, price, start_price = _TYPES[kind]
    size, is_slow = round(size * rng.uniform(0.8, 1.2)), ramp < 1
    shares = np.linspace(least, 1, 4)
    costs = size * price * fuel_price * rng.uniform(0.9, 1.1) * (0.15 + 0.7 * shares + 0.15 * shares**2)
    lags = down * np.arange(1, 4 if is_slow else 2)
    outputs = (size * shares).round(2)
    return Unit(
        outputs=outputs,
        costs=costs.round(2),
        start_lags=lags,
        start_costs=(size * start_price * rng.uniform(0.8, 1.2) * np.sqrt(lags / down)).round(2),
        ramp_up=size * ramp,
        ramp_down=size * ramp,
        start_limit=outputs[0],
        stop_limit=outputs[0],
        least_up=up,
        least_down=down,
        was_on=is_slow,
        held=3 * up,
        last_output=round(size * load, 2) * is_slow,
    )


def commitment_problem(system: PowerSystem) -> Problem:
    model, periods = Builder(), system.demand.shape
    demand = model.rows("demand", periods, lower=system.demand, upper=system.demand)
    reserve = model.rows("reserve", periods, lower=system.reserve)
    model.add(demand, model.columns("renewable", periods, lower=system.renewable[0], upper=system.renewable[1]))
    for number, unit in enumerate(system.units):
        on, start, stop = _add_schedule(model, unit, number, *periods)
        _add_kinds_of_start(model, unit, number, start, stop)
        above_least, spare = _add_output(model, unit, number, on, start, stop)
        model.add(demand, above_least)
        model.add(demand, on, unit.outputs[0])
        model.add(reserve, spare)
    return model.problem()


def _add_schedule(model: Builder, unit: Unit, number: int, periods: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns for being on, starting and stopping."""
    shape, first = (periods,), np.arange(periods) == 0
    is_bound = np.arange(periods) < (unit.least_up if unit.was_on else unit.least_down) - unit.held
    lower, upper = (is_bound & unit.was_on) | unit.must_run, ~is_bound | unit.was_on
    on = model.columns(f"on_{number}", shape, cost=unit.costs[0], lower=lower, upper=upper, integer=True)
    start = model.columns(f"start_{number}", shape, upper=1, integer=True)
    stop = model.columns(f"stop_{number}", shape, upper=~first | (unit.last_output <= unit.stop_limit), integer=True)
    switch = model.rows(f"switch_{number}", shape, lower=first * unit.was_on, upper=first * unit.was_on)
    for rows, columns, sign in ((switch, on, 1), (switch[1:], on[:-1], -1), (switch, start, -1), (switch, stop, 1)):
        model.add(rows, columns, sign)
    for name, events, least, sign in (("up", start, unit.least_up, -1), ("down", stop, unit.least_down, 1)):
        windows = np.lib.stride_tricks.sliding_window_view(events, min(max(least, 1), periods))
        rows = model.rows(f"stay_{name}_{number}", (len(windows),), upper=max(sign, 0))
        model.add(rows[:, None], windows)
        model.add(rows, on[-len(windows) :], sign)
    return on, start, stop


def _add_kinds_of_start(model: Builder, unit: Unit, number: int, start: np.ndarray, stop: np.ndarray) -> None:
    """Each kind but the coldest needs a stop in its window of time."""
    times, ends = np.arange(1, len(start) + 1), np.append(unit.start_lags[1:], 0)[:, None]
    is_too_late = (times > ends - (0 if unit.was_on else unit.held)) & (times < ends)
    costs = unit.start_costs[:, None]
    kinds = model.columns(f"start_kind_{number}", is_too_late.shape, cost=costs, upper=~is_too_late, integer=True)
    chosen = model.rows(f"choose_start_{number}", start.shape, lower=0, upper=0)
    model.add(chosen, kinds)
    model.add(chosen, start, -1)
    for kind, (lag, end) in enumerate(zip(unit.start_lags, unit.start_lags[1:], strict=False)):
        late = np.arange(end - 1, len(start))
        rows = model.rows(f"allow_start_{number}_{kind}", late.shape, upper=0)
        model.add(rows, kinds[kind, late])
        model.add(rows[:, None], stop[late[:, None] - np.arange(lag, end)], -1)


def _add_output(
    model: Builder, unit: Unit, number: int, on: np.ndarray, start: np.ndarray, stop: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The columns for the output above the least, and for the reserve."""
    least, most, shape = unit.outputs[0], unit.outputs[-1], on.shape
    above, spare = model.columns(f"output_{number}", shape), model.columns(f"spare_{number}", shape)
    costs = (unit.costs - unit.costs[0])[:, None]
    weights = model.columns(f"weight_{number}", (len(costs), *shape), cost=costs, upper=1)
    for name, total, factors in (("curve", above, (unit.outputs - least)[:, None]), ("weights", on, 1)):
        rows = model.rows(f"{name}_{number}", shape, lower=0, upper=0)
        model.add(rows, weights, factors)
        model.add(rows, total, -1)
    for name, events, limit in (("start", start, unit.start_limit), ("stop", stop[1:], unit.stop_limit)):
        rows = model.rows(f"{name}_limit_{number}", events.shape, upper=0)
        for columns, factor in ((above, 1), (spare, 1), (on, least - most), (events, max(most - limit, 0))):
            model.add(rows, columns[: len(rows)], factor)
    before = (np.arange(len(on)) == 0) * unit.was_on * (unit.last_output - least)
    rise = model.rows(f"ramp_up_{number}", shape, upper=unit.ramp_up + before)
    fall = model.rows(f"ramp_down_{number}", shape, upper=unit.ramp_down - before)
    for rows, sign in ((rise, 1), (fall, -1)):
        model.add(rows, above, sign)
        model.add(rows[1:], above[:-1], -sign)
    model.add(rise, spare)
    return above, spare
