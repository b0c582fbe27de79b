"""SCIP or HiGHS? Each enters with its best starting point, since stock speed says little of the speed once tuned."""

import math
from typing import Any

import numpy as np

from hemjax.execution.budget import Budget
from hemjax.learning.run import Run
from hemjax.measuring.race import race
from hemjax.measuring.short_runs import rank_by_short_runs
from hemjax.measuring.statistics import shifted_geometric_mean
from hemjax.measuring.trials import Trials
from hemjax.policy.policy import Policy
from hemjax.solvers.solver import MEASURE_NAMES, NAMES, Backend, Measure, solver_of

_SCIP_SHARE, _HIGHS_SHARE, _RACE_SHARE = 0.12, 0.05, 0.08  # of the run, at most
_HOPELESS = 3.0  # HiGHS's short runs end at this many times SCIP's time.
_HEATS, _FEWEST_HEATS = 16, 3
# The lead that HiGHS needs. SCIP has more knobs and more parts to gain from, above all where solves time out.
_LEADS: dict[Measure, float] = {"time": 1.15, "integral": 2.0}


def starts_of(backend: Backend) -> dict[str, Policy]:
    """By the names that the settings search has for them."""
    space = solver_of(backend).milp_space
    starts = {**space.starts, "stock": {}}
    return {name: Policy.of(space.parameters(start), solver=backend) for name, start in starts.items()}


def choose_solver(run: Run, times_out: bool) -> dict[str, Any]:
    """Gives the `solver`, a `note` that says why, and each solver's starting points in the `rankings`."""
    trials = Trials(run.runner, run.split.training, "time", run.time_limit, run.time_limit / 2, run.draws)
    scip, highs, limit = starts_of("scip"), starts_of("highs"), run.time_limit / 2

    def share(fraction: float) -> Budget:
        return Budget.of(min(fraction * run.planned_seconds, run.budget.left))

    by_scip = rank_by_short_runs(trials, scip, limit, share(_SCIP_SHARE))
    by_highs = rank_by_short_runs(trials, highs, min(max(_HOPELESS * by_scip.seconds, 0.1), limit), share(_HIGHS_SHARE))
    budget, seconds = share(_RACE_SHARE), min(by_scip.seconds, by_highs.seconds)
    if seconds < math.inf:
        trials = trials.but(typical=max(seconds, 1e-3))
    elif times_out:
        affordable = budget.left * run.runner.pool.workers / (2 * _FEWEST_HEATS + 1)
        trials = trials.but(measure="integral", time_limit=min(affordable, run.time_limit), typical=affordable / 10)
    entrants = {"SCIP": scip[by_scip.names[0]], "HiGHS": highs[by_highs.names[0]]}
    # Solvers differ far more from one instance to the next than settings do, so neither drops out early.
    standings = race(trials, entrants, budget, heats=_HEATS, survivors=1.0)
    solver: Backend = "scip"
    note = f"Chose SCIP, as {'a run failed' if standings.wrong else 'no time was left'} in the race with HiGHS."
    if standings.heats and not standings.wrong:
        values = (np.array([trials.value_at(cost) for cost in standings.costs[name]]) for name in entrants)
        scip_mean, highs_mean = (shifted_geometric_mean(own, trials.typical) for own in values)
        lead = scip_mean / max(highs_mean, 1e-9)
        solver = "highs" if lead >= _LEADS[trials.measure] else "scip"
        figure = f"{lead:.2f}x over SCIP in {MEASURE_NAMES[trials.measure]}, each with its best starting point"
        note = f"Chose {NAMES[solver]}. On {standings.heats} training instance(s), HiGHS gave {figure}."
    rankings = {"scip": by_scip.names, "highs": by_highs.names}
    return {"solver": solver, "note": note, "rankings": rankings}
