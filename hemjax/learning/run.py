"""A training run's folder, clock and workers."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hemjax.data.errors import InputError, require
from hemjax.data.likeness import Envelope, envelope_of
from hemjax.learning.budget import Budget
from hemjax.learning.config import OwnParts, TrainConfig
from hemjax.learning.instances import Instance, Split, are_lps, model_files, scan, split
from hemjax.learning.job import Solver, choose_backend
from hemjax.learning.policy import STOCK, Policy
from hemjax.learning.policy_file import POLICY_FILE, save
from hemjax.learning.pool import Workers, open_workers
from hemjax.learning.runner import Runner
from hemjax.learning.storage import append_line, read_json, read_lines, write_atomically, write_json
from hemjax.solvers.backends import NAMES, Backend
from hemjax.solvers.parameters import settings_file_text

CHECKPOINT_FILE = "checkpoint.safetensors"
_MAY_CHANGE = ("minutes", "workers", "scheduler", "tensorboard", "save_rollouts")
_CLOSING_SECONDS = 4.0  # for starting up, stopping the workers and writing the results
_READING_SHARE = 0.1
FEWEST_TO_VALIDATE = 6  # Below this, no outcome of a signed-rank test is significant.
log = logging.getLogger(__name__)


@dataclass
class Run:
    folder: Path
    config: TrainConfig
    time_limit: float
    split: Split
    runner: Runner
    budget: Budget
    elapsed: Callable[[], float]  # wall seconds, earlier sittings included
    own: OwnParts
    listeners: list[Callable[[dict[str, Any]], object]] = field(default_factory=list)  # of each line of metrics
    _next_step_shown: Budget = field(default_factory=lambda: Budget.of(0))

    @property
    def stock_name(self) -> str:
        return f"stock {NAMES[self.runner.backend]}"

    @property
    def is_for_lps(self) -> bool:
        return are_lps(self.split.training + self.split.validation)

    @property
    def envelope(self) -> Envelope:
        return envelope_of([instance.traits for instance in self.split.training + self.split.validation])

    def report(self, event: str, message: str, **metrics: Any) -> None:
        """Show a line of progress, and log it with its metrics."""
        totals = {"elapsed": self.elapsed(), "solves": self.runner.solves, "scip_seconds": self.runner.scip_seconds}
        line = {"event": event, **totals, **metrics}
        append_line(self.folder / "metrics.jsonl", line)
        for listener in self.listeners:
            listener(line)
        if event in ("step", "validation"):  # On small LPs there are dozens a second.
            if self._next_step_shown.left:
                return
            self._next_step_shown = Budget.of(2)
        log.info("[%d:%02d left] %s", *divmod(int(self.budget.left), 60), message)

    def recall(self, name: str) -> dict[str, Any] | None:
        return self._stages().get(name)

    def stage(self, name: str, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """The outcome of `work`, which is done once and recalled when the run resumes."""
        outcome = self.recall(name)
        if outcome is None:
            outcome = work()
            write_json(self.folder / "stages.json", {**self._stages(), name: outcome})
        return outcome

    def _stages(self) -> dict[str, Any]:
        path = self.folder / "stages.json"
        return read_json(path) if path.exists() else {}

    def save(self, policy: Policy, **outcome: Any) -> Policy:
        """Write the policy, with where it came from, and its settings as .set files."""
        training = {
            "config": self.config.as_json() | {"time_limit": self.time_limit},
            "seen": sorted({instance.digest for instance in self.split.training + self.split.validation}),
            "seconds": self.elapsed(),
            "solves": self.runner.solves,
            "workers": self.runner.pool.workers,
            "faults": self.runner.faults,
            **outcome,
        }
        policy = replace(policy, training=training, solver=self.runner.backend)
        save(policy, self.folder / POLICY_FILE)
        if policy.backend == "scip":
            self._write_settings(policy)
        return policy

    def _write_settings(self, policy: Policy) -> None:
        names = ["settings.set", *(f"settings-{number}.set" for number in range(2, len(policy.kinds) + 1))]
        for name, kind in zip(names, policy.kinds, strict=True):
            write_atomically(self.folder / name, settings_file_text(kind.settings))
        for outdated in self.folder.glob("settings-[0-9].set"):
            if outdated.name not in names:
                outdated.unlink()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    require(folder.is_dir() or not folder.exists(), f"{folder}: this is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder}: another run is writing to this folder") from None
    try:
        yield
    finally:
        lock.release()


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
    return wanted["time_limit"], wanted["solver"]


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
