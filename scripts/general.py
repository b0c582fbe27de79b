"""Learning one policy for all models: which economies to start a solve with.

Every run draws its economies at random, whatever earlier runs showed. So one set of runs serves all the folds of a
cross-validation: each fits its own policy to the runs of its own instances.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from hemjax.data.storage import append_line, read_lines
from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance
from hemjax.execution.runner import Runner, Ticket
from hemjax.measuring.statistics import SHIFT
from hemjax.parts.settings.part import Settings
from hemjax.policy.policy import Policy
from hemjax.solvers.knobs import OFF, Candidate, Value
from hemjax.solvers.scip.knobs import DIVING, NEIGHBOURHOOD
from hemjax.solvers.scip.parameters import TAILING_OFF
from hemjax.solvers.scip.solver import SOLVER

SPRINT, LONG = 2.0, 20.0  # seconds after which SCIP goes back to its own effort
LIMIT = 15.0  # An instance that its first run does not solve in this time is not trained on.
_CAP, _CUT_OFF_PENALTY = 3.0, 1.5
_NOISE, _OWN_DEVIATION, _SHARED_DEVIATION = 0.35, 0.05, 0.03  # of log time
_PRIOR_RUNS = 4


ECONOMIES: dict[str, Candidate] = {
    "cuts tail off": {TAILING_OFF: "0.02"},
    "few stalled rounds": {"separating/maxstallroundsroot": "3"},
    "short aggregations": {"separating/aggregation/maxaggrsroot": "2", "separating/aggregation/maxtriesroot": "200"},
    "few aggregation rounds": {"separating/aggregation/maxroundsroot": "10"},
    "few cuts a round": {"separating/maxcutsroot": "150"},
    "root cuts only": {f"separating/{name}": "root" for name in ("gomory", "aggregation", "zerohalf")},
    "one round a node": {"separating/maxrounds": "1", "separating/poolfreq": "0"},
    "no restarts": {"presolving/maxrestarts": "0"},
    "brief strong branching": {"branching": "brief"},
    "plain strong branching": {"branching/relpscost/maxproprounds": "0", "branching/relpscost/maxlookahead": "2"},
    "no neighbourhood search": {f"heuristics/{name}": OFF for name in NEIGHBOURHOOD if name != "rens"},
    "no RENS": {"heuristics/rens": OFF},
    "no diving": {f"heuristics/{name}": OFF for name in DIVING},
    "no rapid learning": {"separating/rapidlearning": OFF},
    "no conflict analysis": {"conflict/enable": "False"},
    "no probing": {"propagating/probing/maxprerounds": "0"},
    "light presolve": {"presolvers": OFF, "pairwise presolve": OFF},
    "up branch first": {"nodeselection/childsel": "u"},
}


def policy_of(seconds: Mapping[str, float]) -> Policy:
    """`seconds` says how long each economy lasts."""
    settings: dict[str, Value] = {"timing/statistictiming": False}
    expiry: dict[str, float] = {}
    for name, lasts in seconds.items():
        settings |= SOLVER.milp_space.parameters(ECONOMIES[name])
        expiry |= dict.fromkeys(SOLVER.milp_space.parameters(ECONOMIES[name]), lasts)
    return Policy([Settings((settings,), expiry)])


def explore(runner: Runner, instances: list[Instance], journal: Path, minutes: float) -> list[dict]:
    """Run until `journal` holds that many minutes on all workers. Slow instances get fewer runs."""
    lines = list(read_lines(journal))
    budget = Budget.of(60 * minutes - sum(line["spent"] for line in lines) / runner.pool.workers)
    rng, times = np.random.default_rng(len(lines)), defaultdict(list)
    for line in lines:
        times[line["instance"]].append(line["seconds"])

    def schedule() -> Iterator[Instance]:
        yield from [one for one in instances if one.digest not in times]
        while quick := [one for one in instances if times.get(one.digest, [math.inf])[0] <= LIMIT]:
            yield min(quick, key=lambda one: len(times[one.digest]) * math.sqrt(np.median(times[one.digest]) + SHIFT))

    def submit(one: Instance) -> Ticket:
        share = rng.beta(2, 2)  # One economy gains too little to see, so runs also differ in how many they take.
        names = [name for name in ECONOMIES if rng.random() < share]
        limit = _CAP * (np.median(times[one.digest]) + SHIFT) if one.digest in times else LIMIT
        policy, seed = policy_of(dict.fromkeys(names, math.inf)), one.seed("training", int(rng.integers(2**31)))
        drawn[ticket := runner.submit(one, policy, seed=seed, time_limit=min(limit, 2 * LIMIT))] = names
        return ticket

    drawn: dict[Ticket, list[str]] = {}
    for ticket, rollout in runner.as_completed(map(submit, schedule()), budget):
        result = runner.checked(ticket, rollout).result
        seconds = result.seconds if result.solved and not result.fault else _CUT_OFF_PENALTY * ticket.job.time_limit  # type: ignore[operator]
        line = {"instance": ticket.instance.digest, "economies": drawn.pop(ticket), "seconds": seconds}
        lines.append(line | {"spent": result.seconds, "fault": result.fault})
        append_line(journal, lines[-1])
        times[ticket.instance.digest].append(seconds)
    return lines


def effects(lines: list[dict], *, quick: bool) -> dict[str, tuple[float, float]]:
    """Each economy's effect on log time and its standard error, by regression within instances.

    The instances are those that a sprint solves, or the others. The effects are shrunk towards their common mean.
    """
    by_instance = defaultdict(list)
    for line in lines:
        by_instance[line["instance"]].append(line)
    prior = np.eye(len(ECONOMIES)) * _OWN_DEVIATION**2 + _SHARED_DEVIATION**2
    precision, moment = np.linalg.inv(prior), np.zeros(len(ECONOMIES))
    for runs in by_instance.values():
        if quick != (np.median([run["seconds"] for run in runs]) <= SPRINT):
            continue
        costs = np.log([run["seconds"] + SHIFT for run in runs])
        taken = np.array([[name in run["economies"] for name in ECONOMIES] for run in runs], float)
        design = taken - taken.mean(axis=0)
        variance = (len(runs) * costs.var() + _PRIOR_RUNS * _NOISE**2) / (len(runs) - 1 + _PRIOR_RUNS)
        precision += design.T @ design / variance
        moment += design.T @ costs / variance
    covariance = np.linalg.inv(precision)
    return dict(zip(ECONOMIES, zip(covariance @ moment, np.sqrt(np.diag(covariance)), strict=True), strict=True))


def fit(lines: list[dict]) -> Policy:
    """Stock is the safer guess for a slow instance, so an economy outlasts the sprint only if its gain shows."""
    sprint = [name for name, (effect, _) in effects(lines, quick=True).items() if effect < 0]
    lasting = [name for name, (effect, error) in effects(lines, quick=False).items() if effect < -error]
    lasting = [name for name in lasting if name != "no restarts"]  # The sprint ends with one.
    return policy_of(dict.fromkeys(sprint, SPRINT) | dict.fromkeys(lasting, LONG))
