"""A training run as a learner sees it: its folder, options, instances, clock and workers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from hemjax.data.likeness import find_kinds
from hemjax.data.storage import append_line, read_json, write_atomically, write_json
from hemjax.execution.budget import Budget
from hemjax.execution.countdown import show_progress
from hemjax.execution.instances import Instance, Split, are_lps
from hemjax.execution.runner import Runner
from hemjax.measuring.trials import Trials
from hemjax.policy.file import POLICY_FILE, save
from hemjax.policy.policy import Policy
from hemjax.solvers.scip.parameters import settings_file_text
from hemjax.solvers.solver import NAMES, Backend

CHECKPOINT_FILE = "checkpoint.safetensors"
FAMILY = "the family"
_MOST_KINDS, _SMALLEST_KIND = 4, 3


class Smaller(NamedTuple):
    """The instances that a run on targets may learn from, with the policy for them."""

    instances: list[Instance]
    policy: Policy


@dataclass
class Run:
    folder: Path
    config: Any  # a `TrainConfig`, which also has each part's options
    time_limit: float
    split: Split
    runner: Runner
    budget: Budget
    elapsed: Callable[[], float]  # wall seconds, earlier sittings included
    planned_seconds: float  # the wall time that it was given, over all sittings
    subject: str = FAMILY  # what messages call its instances. Runs with different subjects can share a folder.
    smaller: Smaller | None = None  # in a run on targets
    countdown: Budget | None = None  # what progress lines count down, if that is not `budget`
    chooses_solver: bool = False  # Nothing binds it to one.
    ranked_starts: dict[Backend, list[str]] = field(default_factory=dict)  # the settings' starting points, once known
    trials: Trials = None  # type: ignore[assignment]  # in `auto`: capped runs on the training instances
    notes: list[str] = field(default_factory=list)  # sentences for the run's summary
    listeners: list[Callable[[dict[str, Any]], object]] = field(default_factory=list)  # of each line of metrics
    _next_step_shown: Budget = field(default_factory=lambda: Budget.of(0))

    @property
    def stock_name(self) -> str:
        return f"stock {NAMES[self.runner.backend]}"

    @property
    def is_for_lps(self) -> bool:
        return are_lps(self.split.training + self.split.validation)

    @cached_property
    def kinds(self) -> list[list[Instance]]:
        """The training instances, in groups of look-alikes."""
        training = self.split.training
        groups = find_kinds([one.traits for one in training], most=_MOST_KINDS, smallest=_SMALLEST_KIND)
        return [[training[index] for index in sorted(group)] for group in groups]

    @cached_property
    def draws(self) -> count:
        """Numbers for fresh solver seeds, which a resumed run does not repeat."""
        return count(int(1e6 * self.elapsed()))

    def report(self, event: str, message: str, **metrics: Any) -> None:
        """Show a line of progress, and log it with its metrics."""
        totals = {"elapsed": self.elapsed(), "solves": self.runner.solves, "scip_seconds": self.runner.solver_seconds}
        line = {"event": event, **totals, **metrics}
        append_line(self.folder / "metrics.jsonl", line)
        for listener in self.listeners:
            listener(line)
        if event in ("step", "validation"):  # On small LPs there are dozens a second.
            if self._next_step_shown.left:
                return
            self._next_step_shown = Budget.of(2)
        show_progress(message, self.elapsed(), (self.countdown or self.budget).left)

    def note(self, event: str, sentence: str, **metrics: Any) -> None:
        """Report an outcome, and keep it for the run's summary."""
        self.notes.append(sentence)
        self.report(event, sentence, **metrics)

    def stage(self, name: str, work: Callable[[], dict[str, Any]], *, each_budget: bool = False) -> dict[str, Any]:
        """The outcome of `work`, which is done once and recalled when the run resumes.

        It is done again if it came out `starved` of time or, with `each_budget`, if the run is given more minutes.
        """
        name = self.labelled(name) + f" of {self.config.minutes:g} minutes" * each_budget
        outcome = self._stages().get(name)
        if outcome is None:
            outcome = work()
            if not outcome.pop("starved", False):
                write_json(self.folder / "stages.json", {**self._stages(), name: outcome})
        return outcome

    def labelled(self, name: str) -> str:
        """The name of a stage or a file, apart from those of other subjects."""
        return name if self.subject == FAMILY else f"{name} for {self.subject}"

    def _stages(self) -> dict[str, Any]:
        path = self.folder / "stages.json"
        return read_json(path) if path.exists() else {}

    def save(self, policy: Policy, **outcome: Any) -> Policy:
        """Write the policy, with where it came from, and its settings as .set files."""
        used = self.split.training + self.split.validation + self.split.targets
        config = self.config.as_json() | {"time_limit": self.time_limit}
        # A policy file is passed around, so it tells no paths.
        config |= {name: Path(config[name]).name for name in ("target", "start_from") if config[name]}
        training = {
            **outcome,
            "config": config,
            "seen": sorted(
                {*outcome.get("seen", ()), *(mark for one in used for mark in (one.digest, one.signature) if mark)}
            ),
            "seconds": self.elapsed(),
            "solves": self.runner.solves,
            "workers": self.runner.pool.workers,
            "faults": self.runner.faults,
        }
        policy = policy.but(training=training, solver=self.runner.backend)
        save(policy, self.folder / POLICY_FILE)
        if policy.on_scip().backend == "scip":
            self._write_settings(policy.on_scip())
        return policy

    def _write_settings(self, policy: Policy) -> None:
        names = ["settings.set", *(f"settings-{number}.set" for number in range(2, len(policy.kinds) + 1))]
        for kind, name in enumerate(names):
            write_atomically(self.folder / name, settings_file_text(policy.settings_for(kind)))
        for outdated in self.folder.glob("settings-[0-9].set"):
            if outdated.name not in names:
                outdated.unlink()
