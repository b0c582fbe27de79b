"""Training once for each choice of options and each seed, and ranking the choices on validation instances."""

import logging
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import optuna

from hemjax.data.errors import InputError, require
from hemjax.data.storage import append_line, read_json, read_lines, write_json
from hemjax.execution.instances import model_files
from hemjax.execution.locks import locked
from hemjax.execution.pool import open_workers
from hemjax.execution.runner import Runner
from hemjax.interface import plots
from hemjax.interface.messages import messages_shown
from hemjax.interface.sheets import Sheet
from hemjax.interface.sweep_file import SweepPlan, read_plan
from hemjax.interface.tables import show
from hemjax.measuring.comparison import Arm, compare
from hemjax.policy.policy import Policy
from hemjax.training.config import TrainConfig
from hemjax.training.folder import read_split
from hemjax.training.train import train

FEWEST_TO_PRUNE = 3  # earlier trials that reached the same point
_WARM_UP = 2  # validations
_SCORED_INSTANCES = 30
log = logging.getLogger(__name__)


@dataclass
class Trial:
    number: int
    options: dict[str, Any]
    state: str = "done"  # or "stopped early", or why it failed
    scores: list[float] = field(default_factory=list)  # by seed
    marks: dict[str, float] = field(default_factory=dict)  # by point on the way, to compare later trials with

    @property
    def score(self) -> float | None:
        return float(np.mean(self.scores)) if self.scores else None


class _Behind(Exception):
    """The trial is below the median of the earlier ones."""


def sweep(file: str | os.PathLike, out: str | os.PathLike, *, quiet: bool = False, **shared: Any) -> list[Trial]:
    """Run or resume the sweep of a TOML file, and return its trials, best first. Also takes `workers`, `scheduler`."""
    plan, out = read_plan(Path(file)), Path(out)
    fixed = plan.fixed | {name: value for name, value in shared.items() if value is not None}
    model_files(Path(plan.instances))
    with locked(out), messages_shown(quiet):
        _settle_plan(plan, out)
        trials = [Trial(**line) for line in read_lines(out / "trials.jsonl")]
        while len(trials) < plan.count:
            trial = Trial(len(trials), _propose(plan, trials))
            log.info("Trial %d of %d: %s", trial.number + 1, plan.count, _describe(trial.options))
            _run_trial(plan, fixed, trial, trials, out)
            append_line(out / "trials.jsonl", asdict(trial))
            trials.append(trial)
        ranked = sorted(trials, key=lambda trial: (trial.state != "done", -(trial.score or 0)))
        _report(plan, ranked, out, quiet)
    return ranked


def _settle_plan(plan: SweepPlan, out: Path) -> None:
    wanted = {name: value for name, value in asdict(plan).items() if name != "trials"}
    if (out / "sweep.json").exists():
        saved = read_json(out / "sweep.json")
        changed = "; ".join(
            f"{name} was {saved[name]}, now {wanted[name]}" for name in wanted if saved[name] != wanted[name]
        )
        require(not changed, f"{out}: the sweep there has another plan ({changed}); choose another --out")
        log.info("Resuming the sweep in %s.", out)
    write_json(out / "sweep.json", wanted)


def _propose(plan: SweepPlan, earlier: list[Trial]) -> dict[str, Any]:
    """It depends on the earlier trials alone, so a resumed sweep takes up the trial that was interrupted."""
    if plan.search == "grid":
        return plan.grid()[len(earlier)]
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    samplers, seed, distributions = optuna.samplers, len(earlier), plan.distributions()
    sampler = (
        samplers.TPESampler(seed=seed, n_startup_trials=5) if plan.search == "tpe" else samplers.RandomSampler(seed)
    )
    study = optuna.create_study(direction="maximize", sampler=sampler)
    worst = min((trial.score or 0 for trial in earlier), default=0)
    for trial in earlier:
        value = trial.score if trial.state == "done" else worst
        study.add_trial(optuna.trial.create_trial(params=trial.options, distributions=distributions, value=value))
    return study.ask(distributions).params


def _run_trial(plan: SweepPlan, fixed: dict[str, Any], trial: Trial, earlier: list[Trial], out: Path) -> None:
    def mark(point: str, value: float) -> None:
        trial.marks[point] = value
        others = [one.marks[point] for one in earlier if point in one.marks]
        if plan.prune and len(others) >= FEWEST_TO_PRUNE and value < np.median(others):
            raise _Behind

    try:
        configs = [TrainConfig(**fixed, **trial.options, seed=seed, split_seed=0) for seed in plan.seeds]
    except InputError as error:  # Options that do not go together cost one trial.
        trial.state = str(error)
        return
    try:
        for config in configs:
            folder = out / f"trial-{trial.number:03}" / f"seed-{config.seed}"
            policy = train(plan.instances, folder, listener=_watcher(config, mark), **config.as_json())
            trial.scores.append(_score(plan, config, policy, folder, out))
            if config is not configs[-1]:
                mark(f"{len(trial.scores)} seeds", trial.score or 0)
    except _Behind:
        trial.state = "stopped early"


def _watcher(config: TrainConfig, mark: Callable[[str, float], None]) -> Callable[[dict[str, Any]], None]:
    """Validation scores compare only under one reward and protocol."""

    def watch(line: dict[str, Any]) -> None:
        if line["event"] == "validation" and config.validate_every and line["score"] is not None:
            number, rest = divmod(line["step"], config.validate_every)
            if number >= _WARM_UP and not rest and number & (number - 1) == 0:  # Each look risks a false alarm.
                mark(f"{config.reward} {config.protocol} seed {config.seed} validation {number}", line["score"])

    return watch


def _score(plan: SweepPlan, config: TrainConfig, policy: Policy, folder: Path, out: Path) -> float:
    """The speed-up over stock, or the mean gain in the root's bound. A wrong answer scores 0."""
    arms = [Arm("trial", policy, root_only=True)] if plan.score == "bound" else [Arm("stock"), Arm("trial", policy)]
    with open_workers(config.workers, config.scheduler) as pool:
        comparison = compare(
            Runner(pool, relax=config.relax, backend=policy.backend or "scip"),
            arms,
            read_split(folder).validation[:_SCORED_INSTANCES],
            purpose="validation",
            seeds=1,
            time_limit=plan.fixed.get("time_limit", 60),
            store=out / "validation.jsonl",
        )
    if comparison.wrong("trial"):
        return 0.0
    return (
        float(comparison.gains("trial").mean())
        if plan.score == "bound"
        else comparison.speedup("stock", "trial", plan.score).ratio
    )


def _report(plan: SweepPlan, ranked: list[Trial], out: Path, quiet: bool) -> None:
    label = "gain in the root's bound" if plan.score == "bound" else f"stock's {plan.score} over the trial's"
    rows = [[one.number, *one.options.values(), one.score, len(one.scores), one.state] for one in ranked]
    sheet = Sheet(["Trial", *plan.space, "Score", "Seeds", "State"], rows)
    sheet.write(out / "ranking")
    if scored := {f"{one.number}: {_describe(one.options)}": np.array(one.scores) for one in ranked[:30] if one.scores}:
        plots.save_figure(plots.strips({label: scored}, "A dot for each seed", width=8), out / "ranking.png")
    if not quiet:
        show(f"Score: {label}, on validation instances", sheet, f"The runs, ranking.csv and ranking.png are in {out}.")


def _describe(options: dict[str, Any]) -> str:
    return ", ".join(
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}" for name, value in options.items()
    )
