"""The search's opening: the pilot, then a race of the portfolio."""

from dataclasses import asdict, dataclass, replace
from itertools import count

import numpy as np

from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance
from hemjax.learning.run import Run
from hemjax.measuring.race import race
from hemjax.measuring.trials import CAP, Trials
from hemjax.parts.settings.pilot import Pilot, fly_pilot
from hemjax.solvers.scip.knobs import Candidate, tidy
from hemjax.solvers.scip.portfolio import PORTFOLIO

_FEWEST_HEATS = 4


@dataclass(frozen=True)
class Opening:
    name: str  # of the kind of instance
    trials: Trials
    ranking: list[str]  # of the portfolio's entries
    start: Candidate


def open_search(run: Run, name: str, instances: list[Instance], budget: Budget) -> Opening:
    pilot = Pilot(
        **run.stage(f"{name} pilot", lambda: asdict(fly_pilot(run.runner, instances, run.time_limit, budget)))
    )
    rank = {digest: index for index, digest in enumerate(pilot.order)}
    # Instances that the pilot found quick, but not the quickest, go first.
    ordered = sorted(instances, key=lambda one: abs(rank.get(one.digest, 99) - (len(rank) - 1) / 3))
    draws = count(int(1e6 * run.elapsed()))
    trials = Trials(run.runner, ordered, pilot.measure, pilot.time_limit, pilot.typical, draws=draws)
    return Opening(name, trials, pilot.ranking, tidy(PORTFOLIO[pilot.ranking[0]]))


def with_best_start(run: Run, opening: Opening, budget: Budget) -> Opening:
    raced = run.stage(f"{opening.name} portfolio", lambda: _race_portfolio(run, opening, budget))
    return replace(opening, trials=opening.trials.but(typical=raced["typical"]), start=raced["candidate"])


def _race_portfolio(run: Run, opening: Opening, budget: Budget) -> dict:
    kind, trials, ranking = opening.name, opening.trials, opening.ranking
    # Where runs time out, the pilot's ranking says little, and more entrants count for more than more heats.
    heat = trials.seconds_per_run * (CAP if trials.measure == "time" else 0.7)
    affordable = budget.left * run.runner.pool.workers / (_FEWEST_HEATS * heat)
    entrants = {name: trials.policy(PORTFOLIO[name]) for name in ranking[: max(2, int(affordable))]}
    # An integral hangs on when the first solution turns up, so an entrant can win its first heats by luck.
    defender = ranking[0] if trials.measure == "integral" else None
    standings = race(trials, entrants, budget, heats=40, fewest=_FEWEST_HEATS, defender=defender)
    winner = standings.ranking()[0]
    typical = trials.value_at(float(np.mean(standings.costs[winner] or [0])))
    unit = "s" if trials.measure == "time" else "of primal-dual integral, as most runs time out"
    message = f"Portfolio for {kind}: '{winner}' leads, at about {typical:.3g} {unit}."
    run.report("portfolio", message, kind=kind, winner=winner, typical=typical)
    return {"candidate": tidy(PORTFOLIO[winner]), "typical": max(typical, trials.typical / 10)}
