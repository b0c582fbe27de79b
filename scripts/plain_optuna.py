"""The peer: Optuna as a user would apply it, with TPE and median pruning over twenty common settings."""

import time
from pathlib import Path

import numpy as np
import optuna
from pyscipopt import SCIP_PARAMSETTING, Model

from hemjax.execution.instances import scan, split
from hemjax.execution.pool import Pool
from hemjax.measuring.trials import measured
from hemjax.policy.job import Job
from hemjax.policy.policy import Policy
from hemjax.policy.rollout import run_job
from hemjax.solvers.knobs import Parameters, Value

INSTANCES = 6
PRESETS = {"heuristics": Model.setHeuristics, "presolving": Model.setPresolve, "separating": Model.setSeparating}
PARAMETERS: dict[str, list[Value]] = {
    "separating/gomory/freq": [10, 0, -1],
    "separating/aggregation/freq": [10, 0, -1],
    "separating/zerohalf/freq": [10, 0, -1],
    "separating/clique/freq": [0, 1, -1],
    "separating/oddcycle/freq": [-1, 0, 10],
    "separating/maxroundsroot": [-1, 1, 5, 20],
    "separating/maxrounds": [-1, 0, 1],
    "separating/maxcutsroot": [2000, 200, 50],
    "presolving/maxrestarts": [-1, 0],
    "branching/pscost/priority": [2000, 100_000],
    "branching/relpscost/maxreliable": [5.0, 1.0],
    "branching/relpscost/inititer": [0, 10, 50],
    "nodeselection/childsel": ["h", "u", "d"],
    "nodeselection/dfs/stdpriority": [0, 1_000_000],
    "conflict/enable": [True, False],
    "misc/usesymmetry": [7, 0],
    "lp/pricing": ["l", "s", "q", "d"],
}


def suggest(trial: optuna.trial.BaseTrial) -> Parameters:
    model = Model()
    model.hideOutput()
    stock = model.getParams()
    for area, set_preset in PRESETS.items():
        preset = trial.suggest_categorical(area, ["DEFAULT", "FAST", "OFF"])
        set_preset(model, getattr(SCIP_PARAMSETTING, preset))
    for name, values in PARAMETERS.items():
        if (value := trial.suggest_categorical(name, values)) != stock[name]:
            model.setParam(name, value)
    return {name: value for name, value in model.getParams().items() if value != stock[name]}


def tune(folder: Path, minutes: float, workers: int | None) -> Parameters:
    """It gets hemjax's minutes, workers and limit per solve, and the first six of its training instances."""
    end, time_limit = time.monotonic() + 60 * minutes, 2 * minutes
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with Pool(workers) as pool:
        instances = split(scan(folder, pool), seed=0).training[:INSTANCES]

        def objective(trial: optuna.Trial) -> float:
            policy, costs = Policy.of(suggest(trial)), []
            for step, instance in enumerate(instances):
                job = Job(Path(instance.path), policy, instance.seed("training"), time_limit)
                costs.append(np.log1p(measured(pool.submit(run_job, job).result().result, "time", time_limit)))
                trial.report(float(np.mean(costs)), step)
                if trial.should_prune() or time.monotonic() > end:
                    raise optuna.TrialPruned
            return float(np.mean(costs))

        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0), pruner=optuna.pruners.MedianPruner())
        study.optimize(objective, timeout=end - time.monotonic(), n_jobs=pool.workers)
    finished = study.get_trials(states=[optuna.trial.TrialState.COMPLETE])
    return suggest(optuna.trial.FixedTrial(study.best_params)) if finished else {}
