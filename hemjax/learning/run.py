"""A training run's folder, clock and workers."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hemjax.data.errors import InputError, require
from hemjax.learning.budget import Budget
from hemjax.learning.config import TrainConfig
from hemjax.learning.instances import Instance, Split, model_files, scan, split
from hemjax.learning.policy import Policy
from hemjax.learning.policy_file import POLICY_FILE, save
from hemjax.learning.pool import Pool
from hemjax.learning.runner import Runner
from hemjax.learning.storage import append_line, read_json, read_lines, write_atomically, write_json
from hemjax.solvers.parameters import settings_file_text

CHECKPOINT_FILE = "checkpoint.safetensors"
_MAY_CHANGE = ("minutes", "workers")
_CLOSING_SECONDS = 3.0  # for starting up, stopping the workers and writing the results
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

    def report(self, event: str, message: str, **metrics: Any) -> None:
        """Show a line of progress, and log it with its metrics."""
        totals = {"elapsed": self.elapsed(), "solves": self.runner.solves, "scip_seconds": self.runner.scip_seconds}
        append_line(self.folder / "metrics.jsonl", {"event": event, **totals, **metrics})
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
            "config": asdict(replace(self.config, time_limit=self.time_limit)),
            "seen": sorted({instance.digest for instance in self.split.training + self.split.validation}),
            "seconds": self.elapsed(),
            "solves": self.runner.solves,
            "workers": self.runner.pool.workers,
            "faults": self.runner.faults,
            **outcome,
        }
        policy = replace(policy, training=training)
        save(policy, self.folder / POLICY_FILE)
        names = ["settings.set", *(f"settings-{number}.set" for number in range(2, len(policy.kinds) + 1))]
        for name, kind in zip(names, policy.kinds, strict=True):
            write_atomically(self.folder / name, settings_file_text(kind.settings))
        for outdated in self.folder.glob("settings-[0-9].set"):
            if outdated.name not in names:
                outdated.unlink()
        return policy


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
def open_run(instances: Path, folder: Path, config: TrainConfig) -> Iterator[Run]:
    """Start a run, or take up the one in `folder`."""
    started = time.monotonic()
    model_files(instances)
    with locked(folder), Pool(config.workers) as pool:
        time_limit = _settle_config(instances, folder, config)
        runner, earlier = Runner(pool, relax=config.relax), 0.0
        for line in read_lines(folder / "metrics.jsonl"):
            earlier, runner.solves, runner.scip_seconds = line["elapsed"], line["solves"], line["scip_seconds"]
        total = 60 * config.minutes
        budget = Budget(started + total - earlier - min(_CLOSING_SECONDS, total / 4))
        parts = _settle_split(instances, folder, config, pool, budget)
        run = Run(folder, config, time_limit, parts, runner, budget, lambda: earlier + time.monotonic() - started)
        _announce(run)
        yield run


def _settle_config(instances: Path, folder: Path, config: TrainConfig) -> float:
    """Save the config, or refuse one that differs from the saved. Returns the time limit per solve."""
    path = folder / "config.json"
    wanted = {"instances": str(instances.resolve()), **asdict(config)}
    if path.exists():
        saved = read_json(path)
        wanted["time_limit"] = config.time_limit or saved["time_limit"]
        changed = [name for name in wanted if name not in _MAY_CHANGE and saved.get(name, wanted[name]) != wanted[name]]
        differences = "; ".join(f"{name} was {saved[name]}, now {wanted[name]}" for name in changed)
        require(not changed, f"{folder}: the run there has another config ({differences}); choose another --out")
        log.info("Resuming the run in %s.", folder)
    else:
        require(not (folder / POLICY_FILE).exists(), f"{folder}: it holds a policy but no run; choose another --out")
        wanted["time_limit"] = config.time_limit or min(max(2 * config.minutes, 2.0), 300.0)
    write_json(path, wanted)
    return wanted["time_limit"]


def _settle_split(instances: Path, folder: Path, config: TrainConfig, pool: Pool, budget: Budget) -> Split:
    path = folder / "split.json"
    if path.exists():
        return Split(**{part: [Instance(**entry) for entry in entries] for part, entries in read_json(path).items()})
    try:
        parts = split(scan(instances, pool, relax=config.relax, budget=budget.share(_READING_SHARE)), config.seed)
    except InputError:
        (folder / "config.json").unlink()  # Nothing has run, so the next attempt is free to differ.
        raise
    write_json(path, asdict(parts))
    return parts


def _announce(run: Run) -> None:
    parts = run.split
    run.report(
        "start",
        f"Instances: {len(parts.training)} for training, {len(parts.validation)} for validation, {len(parts.test)} "
        f"left for `hemjax evaluate`. Workers: {run.runner.pool.workers}. Limit per solve: {run.time_limit:g} s.",
    )
    if parts.validation == parts.training:
        log.warning("One instance is too few to validate on: it serves for both, with different solver seeds.")
    elif len(parts.validation) < FEWEST_TO_VALIDATE:
        log.warning(
            "%d instance(s) are too few to validate on with confidence; a folder of 20 or more gives enough.",
            len(parts.validation),
        )
