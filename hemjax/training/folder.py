"""Starting a training run, or taking up the one in a folder."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from hemjax.data.errors import InputError, require
from hemjax.data.storage import read_json, read_lines, write_json
from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance, Split, are_lps, model_files, scan, split
from hemjax.execution.locks import locked
from hemjax.execution.pool import Workers, open_workers
from hemjax.execution.runner import Runner
from hemjax.learning.run import FEWEST_TO_VALIDATE, Run
from hemjax.policy.file import POLICY_FILE
from hemjax.policy.job import Solver, choose_backend
from hemjax.policy.policy import STOCK
from hemjax.solvers.solver import NAMES, Backend
from hemjax.training.config import OwnParts, TrainConfig

_MAY_CHANGE = ("minutes", "workers", "scheduler", "tensorboard", "save_rollouts")
_CLOSING_SECONDS = 4.0  # for starting up, stopping the workers and writing the results
_READING_SHARE = 0.1
log = logging.getLogger(__name__)


@contextmanager
def open_run(instances: Path, folder: Path, config: TrainConfig, own: OwnParts | None = None) -> Iterator[Run]:
    """Start a run, or take up the one in `folder`."""
    started = time.monotonic()
    own = own or OwnParts()
    model_files(instances)
    with locked(folder), open_workers(config.workers, config.scheduler) as pool:
        time_limit, solver = _settle_config(instances, folder, config, own)
        config = replace(config, solver=solver)
        runner, earlier = Runner(pool, relax=config.relax), 0.0
        for line in read_lines(folder / "metrics.jsonl"):
            earlier, runner.solves, runner.scip_seconds = line["elapsed"], line["solves"], line["scip_seconds"]
        total = 60 * config.minutes
        budget = Budget(started + total - earlier - min(_CLOSING_SECONDS, total / 4))
        parts = _settle_split(instances, folder, config, pool, budget)
        runner.backend = _backend(instances, config, parts)
        run = Run(folder, config, time_limit, parts, runner, budget, lambda: earlier + time.monotonic() - started, own)
        _announce(run)
        yield run


def _settle_config(instances: Path, folder: Path, config: TrainConfig, own: OwnParts) -> tuple[float, Solver | None]:
    """Save the config, or refuse one that differs from the saved. Returns the time limit per solve and the solver."""
    path = folder / "config.json"
    wanted = {"instances": str(instances.resolve()), **config.as_json(), "own_parts": own.names()}
    if path.exists():
        saved = TrainConfig.options_in(read_json(path))
        wanted["time_limit"] = config.time_limit or saved["time_limit"]
        wanted["solver"] = config.solver or saved["solver"]
        changed = [name for name in wanted if name not in _MAY_CHANGE and saved.get(name, wanted[name]) != wanted[name]]
        differences = "; ".join(f"{name} was {saved[name]}, now {wanted[name]}" for name in changed)
        require(not changed, f"{folder}: the run there has another config ({differences}); choose another --out")
        log.info("Resuming the run in %s.", folder)
    else:
        require(not (folder / POLICY_FILE).exists(), f"{folder}: it holds a policy but no run; choose another --out")
        wanted["time_limit"] = config.time_limit or min(max(2 * config.minutes, 2.0), 300.0)
    write_json(path, wanted)
    return float(wanted["time_limit"]), wanted["solver"]


def read_split(folder: Path) -> Split:
    parts = read_json(folder / "split.json")
    return Split(**{part: [Instance(**entry) for entry in entries] for part, entries in parts.items()})


def _settle_split(instances: Path, folder: Path, config: TrainConfig, pool: Workers, budget: Budget) -> Split:
    path = folder / "split.json"
    if path.exists():
        return read_split(folder)
    linear = config.method == "reorder" or config.solver not in (None, "scip")
    seed = config.seed if config.split_seed is None else config.split_seed
    try:
        parts = split(
            scan(instances, pool, relax=config.relax, linear=linear, budget=budget.share(_READING_SHARE)), seed
        )
    except InputError:
        (folder / "config.json").unlink()  # Nothing has run, so the next attempt is free to differ.
        raise
    write_json(path, asdict(parts))
    return parts


def _backend(instances: Path, config: TrainConfig, parts: Split) -> Backend:
    lps = are_lps(parts.training + parts.validation)
    backend = choose_backend(config.solver, STOCK, lps) if config.method in ("auto", "reorder") else "scip"
    require(lps or backend != "clp", f"{instances}: CLP cannot take integer variables; use --relax or another solver")
    return backend


def _announce(run: Run) -> None:
    parts = run.split
    run.report(
        "start",
        f"Instances: {len(parts.training)} for training, {len(parts.validation)} for validation, {len(parts.test)} "
        f"left for `hemjax evaluate`. Solver: {NAMES[run.runner.backend]}. "
        f"Workers: {run.runner.pool.workers}, on {run.config.scheduler or 'this machine'}. "
        f"Limit per solve: {run.time_limit:g} s.",
    )
    if parts.validation == parts.training:
        log.warning("One instance is too few to validate on: it serves for both, with different solver seeds.")
    elif len(parts.validation) < FEWEST_TO_VALIDATE:
        log.warning(
            "%d instance(s) are too few to validate on with confidence; a folder of 20 or more gives enough.",
            len(parts.validation),
        )
