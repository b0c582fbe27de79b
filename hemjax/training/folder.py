"""Starting a training run in a folder, or taking up the one that is there."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from hemjax.data.errors import InputError, require
from hemjax.data.storage import read_json, read_lines, write_json
from hemjax.execution.budget import Budget, now
from hemjax.execution.instances import Instance, Split, are_lps, model_files, scan, split
from hemjax.execution.locks import locked
from hemjax.execution.pool import Workers
from hemjax.execution.runner import Runner, open_workers
from hemjax.learning.run import Run
from hemjax.measuring.gate import FEWEST_TO_VALIDATE
from hemjax.policy.file import POLICY_FILE, load
from hemjax.policy.job import choose_backend
from hemjax.policy.part import ArrayPart, ScipPart
from hemjax.policy.policy import STOCK, Policy
from hemjax.solvers.solver import NAMES, Backend, SolverOption
from hemjax.training.config import TrainConfig

_MAY_CHANGE = ("minutes", "workers", "scheduler", "tensorboard", "save_rollouts")
# What runs did before there were these options.
_BEFORE_FORMAT_4: dict[str, Any] = {"gap": None, "threads": 1, "hold_out": "random"}
_CLOSING_SECONDS = 4.0  # for starting up, stopping the workers and writing the results
_READING_SHARE = 0.1

log = logging.getLogger(__name__)


@contextmanager
def open_run(instances: Path, folder: Path, config: TrainConfig) -> Iterator[Run]:
    started = now()
    for own in filter(None, (instances, config.target)):
        model_files(own)
    with locked(folder), open_workers(config.workers, config.scheduler) as pool:
        time_limit, solver = _settle_config(instances, folder, config)
        runner, earlier = Runner(pool, relax=config.relax, gap=config.gap or 0.0), 0.0
        for line in read_lines(folder / "metrics.jsonl"):
            earlier, runner.solves, runner.solver_seconds = line["elapsed"], line["solves"], line["scip_seconds"]
        total = 60 * config.minutes
        budget = Budget(started + total - earlier - min(_CLOSING_SECONDS, total / 4))
        try:
            start = load(config.start_from, parts=config.own_code())
            parts = _settle_split(instances, folder, config, solver, start, pool, budget)
            runner.backend, is_open = _backend(instances, config, solver, parts, start)
        except InputError:
            if not (folder / "metrics.jsonl").exists():  # Nothing has run, so the next attempt is free to differ.
                for name in ("config.json", "split.json"):
                    (folder / name).unlink(missing_ok=True)
            raise
        with runner.pinned(parts.training + parts.validation + parts.targets) as unchanged:
            kept = {instance.digest for instance in unchanged}
            training, validation, targets = (
                [one for one in own if one.digest in kept] for own in (parts.training, parts.validation, parts.targets)
            )
            parts = Split(training, validation, parts.test, targets)
            run = Run(folder, config, time_limit, parts, runner, budget, lambda: earlier + now() - started, total)
            yield replace(run, countdown=budget, chooses_solver=is_open)


def read_split(folder: Path) -> Split:
    stored = read_json(folder / "split.json")
    return Split(*([Instance(**entry) for entry in stored.get(part.name, ())] for part in fields(Split)))


def announce(run: Run) -> None:
    parts = run.split
    require(
        parts.training and parts.validation and (parts.targets or not run.config.target),
        f"{run.folder}: too many of the run's files have changed; choose another --out",
    )
    targets = f", and {len(parts.targets)} target(s)" * bool(parts.targets)
    solver = "SCIP or HiGHS" if run.chooses_solver else NAMES[run.runner.backend]
    run.report(
        "start",
        f"Instances: {len(parts.training)} for training, {len(parts.validation)} for validation, {len(parts.test)} "
        f"left for `hemjax evaluate`{targets}. Solver: {solver}. "
        f"Workers: {run.runner.pool.workers}, on {run.config.scheduler or 'this machine'}. "
        f"Limit per solve: {run.time_limit:g} s.",
    )
    if parts.validation == parts.training:
        log.warning("One instance is too few to validate on: it serves for both, with different solver seeds.")
    elif len(parts.validation) < FEWEST_TO_VALIDATE:
        advice = "a folder of 20 or more gives enough"
        log.warning("%d instance(s) are too few to validate on with confidence; %s.", len(parts.validation), advice)


def _settle_config(instances: Path, folder: Path, config: TrainConfig) -> tuple[float, SolverOption | None]:
    """Save the config, or refuse one that differs from the saved. Returns the time limit per solve and the solver."""
    path, own = folder / "config.json", config.own_code()
    wanted = {
        "instances": str(instances.resolve()),
        **config.as_json(),
        "own_code": [[one.name, one.digest] for one in own],
    }
    if path.exists():
        saved = _BEFORE_FORMAT_4 | TrainConfig.options_in(read_json(path))
        if former := saved.get("own_parts"):  # Formats 1 to 3 listed own code by name, beside the options' defaults.
            saved |= {name: wanted[name] for name in ("reward", "encoder") if wanted[name] in former}
        wanted["time_limit"] = config.time_limit or saved["time_limit"]
        wanted["solver"] = config.solver or saved["solver"]
        changed = [name for name in wanted if name not in _MAY_CHANGE and saved.get(name, wanted[name]) != wanted[name]]
        differences = "; ".join(
            f"{name} was {saved[name]}, now {wanted[name]}" for name in changed if name != "own_code"
        )
        if changed == ["own_code"]:
            differences = (
                ", ".join(one.name for one in own if [one.name, one.digest] not in saved["own_code"]) + " was edited"
            )
        require(not changed, f"{folder}: the run there has another config ({differences}); choose another --out")
        log.info("Resuming the run in %s.", folder)
    else:
        require(not (folder / POLICY_FILE).exists(), f"{folder}: it holds a policy but no run; choose another --out")
        wanted["time_limit"] = config.time_limit or min(max(2 * config.minutes, 2.0), 300.0)
    write_json(path, wanted)
    return float(wanted["time_limit"]), wanted["solver"]


def _settle_split(
    instances: Path,
    folder: Path,
    config: TrainConfig,
    solver: SolverOption | None,
    start: Policy,
    pool: Workers,
    budget: Budget,
) -> Split:
    path, names = folder / "split.json", [file.relative_to(instances).as_posix() for file in model_files(instances)]
    if path.exists():
        parts = read_split(folder)
        known = {
            *read_json(path).get("files", ()),
            *(one.name for one in parts.training + parts.validation + parts.test),
        }
        if new := [name for name in names if name not in known]:
            advice = "to train on them too, start a run with another --out"
            log.warning("%d file(s) are new since this run began, such as %s; %s.", len(new), new[0], advice)
        return parts
    linear = (solver or start.backend) not in (None, "scip") or not any(
        issubclass(part, ScipPart) for part in config.part_types()
    )
    found = scan(instances, pool, relax=config.relax, linear=linear, budget=budget.share(_READING_SHARE))
    seen = () if config.target else set(start.training.get("seen", ()))
    parts = split(found, config.seed if config.split_seed is None else config.split_seed, seen, config.hold_out)
    if config.target is not None:
        targets = scan(config.target, pool, relax=config.relax, linear=linear, budget=budget.share(_READING_SHARE))
        is_new = {one.signature for one in targets}.isdisjoint(one.signature for one in found)
        require(is_new, f"{config.target}: some of the targets are in {instances} too; keep the two folders apart")
        parts = replace(parts, targets=targets)
    write_json(path, asdict(parts) | {"files": names})
    return parts


def _backend(
    instances: Path, config: TrainConfig, solver: SolverOption | None, parts: Split, start: Policy
) -> tuple[Backend, bool]:
    """The solver, and whether `auto` may take HiGHS in its place."""
    used, types = parts.training + parts.validation, config.part_types()
    lps, asked_for = are_lps(used), config.method != "auto" or config.parts
    in_scip = [part.name for part in types if asked_for and not issubclass(part, ArrayPart)]
    require(solver in (None, "scip") or not in_scip, f"{', '.join(in_scip)} is for SCIP, not for {solver}")
    backend = "scip" if in_scip else choose_backend(solver, STOCK, lps)
    if solver is None and not in_scip and start.for_scip is not None and not lps:
        backend = start.backend or backend
    require(lps or backend != "clp", f"{instances}: CLP cannot take integer variables; use --relax or another solver")
    reported = config.reward != "integral" or backend == "scip" or not lps
    require(reported, f"{NAMES[backend]} does not report the primal-dual integral; choose another reward")
    fits = (start.on_scip() if backend == "scip" else start).backend in (None, backend)
    require(fits, f"{config.start_from}: the policy is for another solver than {NAMES[backend]}")
    is_bound = (
        solver or in_scip or config.target or config.start_from or any(one.is_lp or one.constructs for one in used)
    )
    return backend, config.method == "auto" and not is_bound
