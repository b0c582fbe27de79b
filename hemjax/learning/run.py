"""A training run's folder, clock and workers."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hemjax.data.likeness import Envelope, envelope_of
from hemjax.data.storage import append_line, read_json, write_atomically, write_json
from hemjax.execution.budget import Budget
from hemjax.execution.instances import Split, are_lps
from hemjax.execution.runner import Runner
from hemjax.policy.file import POLICY_FILE, save
from hemjax.policy.policy import Policy
from hemjax.solvers.scip.parameters import settings_file_text
from hemjax.solvers.solver import NAMES
from hemjax.training.config import OwnParts, TrainConfig

CHECKPOINT_FILE = "checkpoint.safetensors"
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
