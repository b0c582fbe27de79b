"""Training once for each choice of options and each seed, and ranking the choices on validation instances."""

import json
import logging
import os
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.pruners import MedianPruner
from optuna.samplers import RandomSampler, TPESampler
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import TrialState, create_trial

from hemjax.data.errors import InputError, require
from hemjax.data.storage import read_json, read_lines, write_json
from hemjax.execution.instances import model_files
from hemjax.execution.locks import locked
from hemjax.execution.runner import Runner, open_workers
from hemjax.interface import plots
from hemjax.interface.api import train
from hemjax.interface.messages import messages_shown
from hemjax.interface.sheets import Sheet
from hemjax.interface.sweep_file import SET_BY_THE_SWEEP, SweepPlan, read_plan
from hemjax.interface.tables import show
from hemjax.measuring.comparison import Arm, compare
from hemjax.measuring.options import DEFAULT_TIME_LIMIT
from hemjax.policy.policy import Policy
from hemjax.training.folder import read_split

JOURNAL = "journal.log"
FEWEST_TO_PRUNE = 3  # finished trials that passed the same point
_WARM_UP = 2  # validations
_SCORED_INSTANCES = 30
_STOPPED = "stopped early"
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


def sweep(file: str | os.PathLike, out: str | os.PathLike, *, quiet: bool = False, **keywords: Any) -> list[Trial]:
    """Run or resume the sweep of a TOML file, and return its trials, best first. Each `train` gets the `keywords`."""
    keywords = {name: value for name, value in keywords.items() if value is not None}
    plan, out = read_plan(Path(file), complete=keywords.keys() <= {"workers", "scheduler"}), Path(out)
    for name in keywords:
        require(name not in (*plan.space, *SET_BY_THE_SWEEP), f"the sweep itself sets {name} for each trial")
    model_files(Path(plan.instances))
    with locked(out), messages_shown(quiet):
        _settle_plan(plan, out)
        study = _open_study(out / JOURNAL)
        for line in list(read_lines(out / "trials.jsonl"))[len(study.trials) :]:  # Earlier releases kept them here.
            _record(plan, study, Trial(**line))
        for number in range(len(study.trials), plan.count):
            trial = Trial(number, _propose(plan, study, number))
            log.info("Trial %d of %d: %s", number + 1, plan.count, _describe(trial.options))
            _run_trial(plan, plan.fixed | keywords, trial, study, out)
            _record(plan, study, trial)
        trials = [Trial(**one.user_attrs) for one in study.trials]
        if not any(trial.scores or trial.state == _STOPPED for trial in trials):
            for name in (JOURNAL, "sweep.json"):  # Once the cause is mended, the same command starts again.
                (out / name).unlink()
            raise InputError(f"{file}: every trial failed; the first: {trials[0].state}")
        ranked = sorted(trials, key=lambda trial: (trial.state != "done", -(trial.score or 0)))
        _report(plan, ranked, out, quiet)
    return ranked


def _settle_plan(plan: SweepPlan, out: Path) -> None:
    wanted = {name: value for name, value in asdict(plan).items() if name != "trials"}
    if (out / "sweep.json").exists():
        saved = read_json(out / "sweep.json")
        changed = "; ".join(f"{key} was {saved[key]}, now {now}" for key, now in wanted.items() if saved[key] != now)
        require(not changed, f"{out}: the sweep there has another plan ({changed}); choose another --out")
        log.info("Resuming the sweep in %s.", out)
    write_json(out / "sweep.json", wanted)


def _open_study(path: Path) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    if path.exists():  # Optuna would append to a line that a kill cut short.
        os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
    journal = JournalStorage(JournalFileBackend(str(path), JournalFileOpenLock(str(path), grace_period=3)))
    return optuna.create_study(storage=journal, study_name="sweep", direction="maximize", load_if_exists=True)


def _record(plan: SweepPlan, study: optuna.Study, trial: Trial) -> None:
    """A failed trial counts as pruned, since TPE learns to avoid only those."""
    params = {name: json.dumps(one) if type(plan.space[name]) is list else one for name, one in trial.options.items()}
    end: dict[str, Any] = {"value": trial.score} if trial.state == "done" else {"state": TrialState.PRUNED}
    end |= {"user_attrs": asdict(trial), "intermediate_values": _by_step(trial.marks)}
    study.add_trial(create_trial(params=params, distributions=plan.distributions(), **end))


def _by_step(marks: dict[str, float]) -> dict[int, float]:
    """Optuna compares trials at steps of the same number."""
    return {zlib.crc32(point.encode()): value for point, value in marks.items()}


def _propose(plan: SweepPlan, study: optuna.Study, number: int) -> dict[str, Any]:
    """Asking a copy of the study leaves no trace, so a resumed sweep draws the interrupted trial again."""
    if plan.search == "grid":
        return dict(zip(plan.space, list(product(*plan.space.values()))[number], strict=True))
    sampler = TPESampler(seed=number, n_startup_trials=5) if plan.search == "tpe" else RandomSampler(number)
    copy = optuna.create_study(direction="maximize", sampler=sampler)
    copy.add_trials(study.trials)
    drawn = copy.ask(plan.distributions()).params
    return {name: json.loads(value) if isinstance(value, str) else value for name, value in drawn.items()}


def _run_trial(plan: SweepPlan, fixed: dict[str, Any], trial: Trial, study: optuna.Study, out: Path) -> None:
    def mark(point: str, value: float) -> None:
        """The pruner judges a trial by its best value so far. Points differ in scale, so it sees this one alone."""
        trial.marks[point] = value
        alone = create_trial(state=TrialState.RUNNING, intermediate_values=_by_step({point: value}))
        if plan.prune and MedianPruner(n_startup_trials=0, n_min_trials=FEWEST_TO_PRUNE).prune(study, alone):
            raise optuna.TrialPruned

    try:
        for seed in plan.seeds:
            folder = out / f"trial-{trial.number:03}" / f"seed-{seed}"
            options = fixed | trial.options | {"seed": seed, "split_seed": 0}
            options["listener"] = _watcher(folder, mark, fixed.get("listener"))
            policy = train(plan.instances, folder, quiet=True, **options)
            trial.scores.append(_score(plan, fixed, policy, folder, out))
            if len(trial.scores) < len(plan.seeds):
                mark(f"{len(trial.scores)} seeds", trial.score or 0)
    except optuna.TrialPruned:
        trial.state = _STOPPED
    except OSError, MemoryError:  # The machine's trouble is not the trial's, so it stays open to resume.
        raise
    except Exception as error:  # The user's own code may raise anything.
        with open_workers(1, fixed.get("scheduler")):  # This raises if the cause is a cluster out of reach.
            trial.state = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        log.warning("Trial %d failed: %s", trial.number + 1, trial.state, exc_info=not isinstance(error, InputError))


def _watcher(folder: Path, mark: Callable[[str, float], None], listener: Callable | None) -> Callable[[dict], None]:
    """Validation scores compare only under one reward and protocol."""

    def watch(line: dict[str, Any]) -> None:
        if listener:
            listener(line)
        if line["event"] == "validation" and line["score"] is not None:
            run = read_json(folder / "config.json")
            number, rest = divmod(line["step"], run["validate_every"]) if run["validate_every"] else (0, 0)
            if number >= _WARM_UP and not rest and number.bit_count() == 1:  # Each look risks a false alarm.
                mark(f"{run['reward']} {run['protocol']} seed {run['seed']} validation {number}", line["score"])

    return watch


def _score(plan: SweepPlan, fixed: dict[str, Any], policy: Policy, folder: Path, out: Path) -> float:
    """The speed-up over stock, or the mean gain in the root's bound. A wrong answer scores 0."""
    arms = [Arm("trial", policy, root_only=True)] if plan.score == "bound" else [Arm("stock"), Arm("trial", policy)]
    has_chosen = policy.for_scip is not None and policy.training["config"]["solver"] is None
    baseline = "scip" if has_chosen else policy.backend or "scip"  # the same for trials that chose differently
    with open_workers(fixed.get("workers"), fixed.get("scheduler")) as pool:
        comparison = compare(
            Runner(pool, relax=fixed.get("relax", False), backend=baseline, gap=policy.gap or 0.0),
            arms,
            read_split(folder).validation[:_SCORED_INSTANCES],
            purpose="validation",
            seeds=1,
            time_limit=fixed.get("time_limit", DEFAULT_TIME_LIMIT),
            store=out / "validation.jsonl",
        )
    if comparison.wrong("trial"):
        return 0.0
    if plan.score == "bound":
        return float(comparison.gains("trial").mean())
    return comparison.speedup("stock", "trial", plan.score).ratio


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
