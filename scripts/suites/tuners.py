"""Off-the-shelf tuners as a user would apply them to SCIP, over twenty common settings."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

import numpy as np
import optuna
from pyscipopt import SCIP_PARAMSETTING, Model

from hemjax.data.storage import read_json, write_json
from hemjax.execution.instances import Instance, scan, split
from hemjax.execution.pool import Pool
from hemjax.measuring.trials import measured
from hemjax.policy.job import Job
from hemjax.policy.policy import Policy
from hemjax.policy.rollout import run_job
from hemjax.solvers.knobs import Parameters, Value
from suites.families import Terms

_OPTUNA_INSTANCES = 6  # It has no racing, so with more it would try too few settings.
PRESETS = {"heuristics": Model.setHeuristics, "presolving": Model.setPresolve, "separating": Model.setSeparating}
CHOICES: dict[str, list[Value]] = {  # Stock's comes first.
    **{area: ["DEFAULT", "FAST", "OFF"] for area in PRESETS},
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


@dataclass(frozen=True)
class Task:
    """hemjax's training instances, workers, time and limit per solve."""

    pool: Pool
    instances: list[Instance]
    end: float
    time_limit: float

    def cost(self, choices: Mapping[str, Value], instance: Instance) -> float:
        job = Job(Path(instance.path), Policy.of(settings_of(choices)), instance.seed("training"), self.time_limit)
        return float(np.log1p(measured(self.pool.submit(run_job, job).result().result, "time", self.time_limit)))

    @property
    def left(self) -> float:
        return self.end - time.monotonic()


def tuned(name: str, folder: Path, terms: Terms) -> Policy:
    if not (path := terms.out / f"{name},minutes={terms.minutes:g}.json").exists():
        end = time.monotonic() + 60 * terms.minutes
        with Pool(terms.workers) as pool:
            task = Task(pool, split(scan(folder, pool), seed=0).training, end, 2 * terms.minutes)
            write_json(path, {"settings": settings_of(TUNERS[name](task))})
    return Policy.of(read_json(path)["settings"])


def settings_of(choices: Mapping[str, Value]) -> Parameters:
    model = Model()
    model.hideOutput()
    stock = model.getParams()
    for name in filter(choices.__contains__, CHOICES):  # The presets come first, so a single setting overrules them.
        if name in PRESETS:
            PRESETS[name](model, getattr(SCIP_PARAMSETTING, str(choices[name])))
        elif choices[name] != stock[name]:
            model.setParam(name, choices[name])
    return {name: value for name, value in model.getParams().items() if value != stock[name]}


def by_optuna(task: Task) -> Mapping[str, Value]:
    """TPE with median pruning."""

    def objective(trial: optuna.Trial) -> float:
        choices: dict = {name: trial.suggest_categorical(name, values) for name, values in CHOICES.items()}
        costs = []
        for step, instance in enumerate(task.instances[:_OPTUNA_INSTANCES]):
            costs.append(task.cost(choices, instance))
            trial.report(float(np.mean(costs)), step)
            if trial.should_prune() or task.left < 0:
                raise optuna.TrialPruned
        return float(np.mean(costs))

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0), pruner=optuna.pruners.MedianPruner())
    study.optimize(objective, timeout=task.left, n_jobs=task.pool.workers)
    return study.best_params if study.get_trials(states=[optuna.trial.TrialState.COMPLETE]) else {}


def by_smac(task: Task) -> Mapping[str, Value]:
    """SMAC3's facade for algorithm configuration: a random forest, and racing over the instances."""
    from ConfigSpace import Categorical, ConfigurationSpace
    from smac import AlgorithmConfigurationFacade, Scenario
    from smac.runhistory import TrialValue

    space, lock = ConfigurationSpace(seed=0), Lock()
    space.add([Categorical(name, range(len(values))) for name, values in CHOICES.items()])
    instances = {one.name: one for one in task.instances}

    def chosen(places: Mapping[str, int]) -> dict[str, Value]:
        return {name: CHOICES[name][place] for name, place in places.items()}

    def work(_: int) -> None:
        while task.left > 0:
            with lock:
                trial = smac.ask()
            cost = task.cost(chosen(trial.config), instances[trial.instance])
            with lock:
                smac.tell(trial, TrialValue(cost), save=False)

    with TemporaryDirectory() as scratch, ThreadPoolExecutor(task.pool.workers) as threads:
        features = {name: [float(number)] for number, name in enumerate(instances)}
        terms = {"instances": list(instances), "instance_features": features, "deterministic": True}
        scenario = Scenario(space, output_directory=Path(scratch), n_trials=10**6, **terms)
        smac = AlgorithmConfigurationFacade(scenario, lambda config, instance, seed: 0.0, logging_level=False)
        list(threads.map(work, range(task.pool.workers)))
        return chosen(smac.intensifier.get_incumbent() or {})


TUNERS: dict[str, Callable[[Task], Mapping[str, Value]]] = {"plain Optuna": by_optuna, "SMAC3": by_smac}
