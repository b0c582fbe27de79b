"""Planning a run's gate: on which instances and seeds, and how much time it will need."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hemjax.learning.run import Run
from hemjax.measuring.gate import CLEAR_GAIN, FIRST_LOOK, Gate
from hemjax.training.conclusion import long_run_seconds
from hemjax.training.first_look import take_first_look

_STOCK_SHARE = 0.12  # of the whole run
_MOST_FOR_GATE = 0.45  # of the whole run
_MEAN_OVER_TYPICAL = 2.5  # Solve times have a long tail.


def _whole_gate(run: Run) -> Gate:
    store, occasion = run.folder / "validation.jsonl", f"{run.config.minutes:g}"
    return Gate(run.runner, run.split.validation, run.time_limit, store, occasion)


def first_look(run: Run) -> dict[str, Any]:
    look = run.stage("first look", partial(take_first_look, run, _whole_gate(run)), each_budget=True)
    run.time_limit = look["time_limit"]
    return look


def open_gate(run: Run) -> Gate:
    look = first_look(run)
    gate = _whole_gate(run)

    def plan() -> dict:
        own = narrowed(run, gate) if look["times_out"] else gate
        planned = own.planned(_STOCK_SHARE * run.planned_seconds, run.budget.share(_STOCK_SHARE), not look["times_out"])
        sizes = f"{len(planned.instances)} instance(s) with {planned.seeds} seed(s)"
        run.report("baseline", f"The policy will be validated against {run.stock_name} on {sizes}.")
        return {
            "digests": [one.digest for one in planned.instances],
            "seeds": planned.seeds,
            "time_limit": planned.time_limit,
        }

    return gate.with_plan(**run.stage("validation plan", plan, each_budget=True))


def narrowed(run: Run, gate: Gate) -> Gate:
    """For solves that time out, where every arm costs as much as stock does."""
    most = max(FIRST_LOOK, run.runner.pool.workers)
    return replace(gate, instances=gate.instances[:most], spare=gate.spare[: max(most - len(gate.instances), 0)])


def gate_seconds(run: Run, gate: Gate, parts: int, stock_times: np.ndarray, has_holder: bool) -> float:
    """The gate runs the policy, the policy without each part, and any holder."""
    trials, stock_mean, parts = run.trials, float(stock_times.mean()), max(parts, 1)
    stock = gate.wall_seconds(stock_mean)
    if trials.times_out:
        # A lone part has stock run again beside it. Several are judged apart in short runs, if those fit.
        needed = (1 + has_holder) * 1.3 * stock + long_run_seconds(run)
        each = gate.wall_seconds(trials.time_limit)
        can_judge_apart = parts > 1 and needed + (parts + 1) * each <= _MOST_FOR_GATE * run.planned_seconds
        needed += 2 * parts * each if can_judge_apart else stock
    else:
        per_solve, arms = min(_MEAN_OVER_TYPICAL * trials.typical, 1.1 * stock_mean), parts + has_holder
        needed = arms * (gate.widened() if arms > 1 else gate).wall_seconds(per_solve)
        if parts > 1:  # Without its main part the policy is about as slow as stock, which the first look shows.
            needed += stock * min(FIRST_LOOK / len(gate.instances), 1)
        if np.median(stock_times) < 2 * CLEAR_GAIN * trials.typical:
            needed += stock  # A gain that may not be clear has stock run again beside it.
        needed += gate.stock_seconds_to_come()
    return min(needed + 0.02 * run.budget.left, _MOST_FOR_GATE * run.planned_seconds, 0.8 * run.budget.left)
