"""Reading a day of a real power system from the JSON format of pglib-uc (GitHub: power-grid-lib/pglib-uc)."""

import gzip
import json
from pathlib import Path
from typing import Any

import numpy as np

from hemjax.data.errors import InputError, naming
from hemjax.data.generators.commitment import PowerSystem, Unit, commitment_problem
from hemjax.data.problem import Problem

SUFFIXES = (".json", ".json.gz")


def read_day(path: Path) -> Problem:
    with naming(path), (gzip.open if path.suffix == ".gz" else open)(path, "rb") as stream:
        try:
            return commitment_problem(_system(json.load(stream))).checked()
        except KeyError as error:
            raise InputError(f"not a day of pglib-uc, as it has no {error}") from None
        except (ValueError, TypeError, AttributeError, IndexError, EOFError, gzip.BadGzipFile) as error:
            raise InputError(f"not a usable day of pglib-uc ({error})") from None


def _system(day: dict[str, Any]) -> PowerSystem:
    demand, renewable = np.array(day["demand"], float), np.zeros((2, day["time_periods"]))
    for plant in day["renewable_generators"].values():
        renewable += [plant["power_output_minimum"], plant["power_output_maximum"]]
    units = [_unit(record) for record in day["thermal_generators"].values()]
    return PowerSystem(units, demand, np.array(day["reserves"], float), renewable)


def _unit(record: dict[str, Any]) -> Unit:
    curve, starts, was_on = record["piecewise_production"], record["startup"], bool(record["unit_on_t0"])
    return Unit(
        outputs=np.array([point["mw"] for point in curve], float),
        costs=np.array([point["cost"] for point in curve], float),
        start_lags=np.array([start["lag"] for start in starts], int),
        start_costs=np.array([start["cost"] for start in starts], float),
        ramp_up=record["ramp_up_limit"],
        ramp_down=record["ramp_down_limit"],
        start_limit=record["ramp_startup_limit"],
        stop_limit=record["ramp_shutdown_limit"],
        least_up=record["time_up_minimum"],
        least_down=record["time_down_minimum"],
        was_on=was_on,
        held=record["time_up_t0" if was_on else "time_down_t0"],
        last_output=record["power_output_t0"] * was_on,
        must_run=bool(record["must_run"]),
    )
