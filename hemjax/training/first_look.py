"""A few stock solves at the start of a run. They tell the user what to expect, and fit the time limit to the family."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from hemjax.data.result import Result
from hemjax.learning.run import Run
from hemjax.measuring.anytime import gaps_at
from hemjax.measuring.gate import Gate

_LONGEST_LOOK, _LOOK_SHARE = 20.0, 0.08  # seconds, and of the run
_FEWEST_ROUNDS = 15  # of solves that time out, which the run must have room for whatever limit it was given
_AMPLE_SOLVES = 200  # as long as stock's. With so many, every part gets a fair try.
_HOUR = 3600.0


def take_first_look(run: Run, gate: Gate) -> dict[str, Any]:
    """Gives the `time_limit` for the run, and whether solves seem to outlast it, in `times_out`."""
    seconds = min(run.time_limit, _LONGEST_LOOK, _LOOK_SHARE * run.planned_seconds)
    look = replace(gate, instances=gate.instances[: run.runner.pool.workers], time_limit=seconds)
    results = look.compare([], run.budget).flat("stock")
    if not results:
        return {"time_limit": run.time_limit, "times_out": False}
    expected = float(np.median([expected_seconds(result, seconds) for result in results]))
    is_long, limit = not any(result.solved for result in results), run.time_limit
    if is_long and expected > limit and run.config.time_limit is None:
        limit /= 2  # Where none ends, twice as many runs of half the length tell more.
    if not all(result.solved for result in results):
        limit = max(min(limit, run.planned_seconds / _FEWEST_ROUNDS), seconds)
    sentences = [_pace(run, results, seconds, expected), _prospect(run, expected)]
    sentences += [f"Solves now stop after {limit:.3g} s."] * (limit != run.time_limit)
    run.report("forecast", " ".join(sentences), expected_seconds=expected)
    return {"time_limit": limit, "times_out": is_long and expected > limit}


def expected_seconds(result: Result, limit: float) -> float:
    """Up to an hour, if each doubling of the time closes as much of the gap as the last one did."""
    if result.solved:
        return result.seconds
    halfway, final = gaps_at(result, np.array([limit / 2, limit])).tolist()
    doublings = final / (halfway - final) if halfway > final else math.inf
    return min(limit * 2 ** min(doublings, 30), _HOUR)


def _pace(run: Run, results: list[Result], seconds: float, expected: float) -> str:
    if expected <= seconds:
        return f"A solve by {run.stock_name} seems to take about {_duration(expected)}."
    gap = float(np.median([result.gap for result in results]))
    state = f"a gap of {gap:.1%}" if gap < 1 else "no gap to go by yet"
    outlook = f", and at its pace needs {_duration(expected)}" if gap < 1 else ""
    return f"After {seconds:.3g} s {run.stock_name} had {state}{outlook}."


def _prospect(run: Run, expected: float) -> str:
    worker_seconds = run.planned_seconds * run.runner.pool.workers
    if worker_seconds >= _AMPLE_SOLVES * expected:
        return "The run has time to try every part."
    needed = _AMPLE_SOLVES * expected / run.runner.pool.workers
    runs = max(worker_seconds / min(expected, run.time_limit / 2), 1)
    aim = "choose among starting points for the settings"
    if run.runner.backend == "scip":
        aim += ", and to learn from the solutions found"
    advice = "" if run.smaller else ", or smaller instances with these as --target"
    return (
        f"The run has time for about {runs:.0f} short solves, enough to {aim}. "
        f"Trying every part on whole solves may take {_duration(needed)}{advice}."
    )


def _duration(seconds: float) -> str:
    if seconds >= _HOUR:
        return "an hour or more" if seconds < 2 * _HOUR else f"{seconds / _HOUR:.0f} hours or more"
    return f"{seconds:.2g} s" if seconds < 100 else f"{seconds / 60:.0f} minutes"
