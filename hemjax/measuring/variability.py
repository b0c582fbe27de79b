"""How much one model's solve varies with its order, and with the seed alone."""

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hemjax.data.errors import require
from hemjax.data.layout import shuffled, with_own_seed
from hemjax.data.result import Result
from hemjax.execution.instances import inspect_file
from hemjax.execution.runner import Runner, open_workers
from hemjax.measuring.options import DEFAULT_TIME_LIMIT, VariabilityOptions
from hemjax.policy.job import choose_backend
from hemjax.policy.policy import STOCK, Policy
from hemjax.solvers.solver import NAMES

SEED_ALONE = "seed alone"
_WORTHWHILE = 0.9


@dataclass(frozen=True)
class Variability:
    file: str
    solver: str
    runs: dict[str, list[Result]]  # by what was varied

    def values(self, varied: str, measure: str = "iterations") -> np.ndarray:
        return np.array([getattr(result, measure) for result in self.runs[varied]], dtype=float)

    @property
    def verdict(self) -> str:
        if not all(result.solved for results in self.runs.values() for result in results):
            return "Some solves did not finish, so these figures say little; raise --time-limit."
        # The lower quartile, as the best of many draws is mostly luck.
        good = {varied: float(np.quantile(self.values(varied), 0.25)) for varied in self.runs}
        seeds = good.pop(SEED_ALONE)
        if not seeds:
            return "The solver reports no iterations on this model, so there is nothing for an order to save."
        best = min(good, key=good.__getitem__)
        advice = "may pay" if good[best] < _WORTHWHILE * seeds else "is unlikely to pay"
        return f"A good order ({best}) takes {good[best] / seeds:.2f}x a good seed's iterations. Training {advice}."

    def as_json(self) -> dict[str, Any]:
        runs = {name: [result.as_json() for result in results] for name, results in self.runs.items()}
        return {"file": self.file, "solver": self.solver, "verdict": self.verdict, "runs": runs}


def variability(file: str | os.PathLike, **options: Any) -> Variability:
    """The options are the fields of `VariabilityOptions`."""
    config, path = VariabilityOptions(**options), Path(file)
    instance = replace(inspect_file(path.parent, path, config.relax), path=os.fspath(path.absolute()))
    backend = choose_backend(config.solver, STOCK, instance.is_lp)
    arrangers = {
        SEED_ALONE: None,
        "20 blocks": partial(shuffled, blocks=20),
        "columns": partial(shuffled, sides=[0]),
        "rows": partial(shuffled, sides=[1]),
        "columns and rows": shuffled,
    }
    with open_workers(config.workers, config.scheduler) as pool:
        runner = Runner(pool, relax=config.relax, backend=backend, gap=config.gap or 0.0)
        submit = partial(runner.submit, instance, time_limit=config.time_limit or DEFAULT_TIME_LIMIT, safety_net=False)
        tickets = [
            submit(Policy(arranger=partial(with_own_seed, arranger, draw)), seed=0)
            if arranger
            else submit(STOCK, seed=draw)
            for draw in range(config.draws)
            for arranger in arrangers.values()
        ]
        results = [rollout.result for rollout in runner.collect(tickets)]
    require(any(result.status != "lost" for result in results), f"{file}: {results[0].fault}")
    runs = {name: results[index :: len(arrangers)] for index, name in enumerate(arrangers)}
    return Variability(os.fspath(file), NAMES[backend], runs)
