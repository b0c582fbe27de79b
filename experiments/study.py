"""What the studies share: their two sizes, instances, policies and output. All of it resumes from `out`."""

import logging
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from matplotlib.figure import Figure

import hemjax
from hemjax import Arm, Policy
from hemjax.data.errors import require
from hemjax.data.generators import GENERATORS
from hemjax.execution.instances import model_files, scan
from hemjax.execution.runner import Runner, open_workers
from hemjax.interface.plots import save_figure
from hemjax.interface.sheets import Sheet
from hemjax.interface.tables import show
from hemjax.measuring.comparison import Comparison, compare
from hemjax.measuring.statistics import Speedup
from hemjax.policy.file import INITIAL_FILE
from hemjax.solvers.scip.parameters import PROTOCOLS

PAPER_PROTOCOL = Policy.of(PROTOCOLS["single-round"])
# Instances that solve in about half a second. The paper's size is each generator's default.
SMALL: dict[str, dict[str, Any]] = {
    "setcover": {"rows": 300, "columns": 500},
    "indset": {"nodes": 300},
    "knapsack": {"items": 40, "knapsacks": 8},
    "mik": {"knapsacks": 40, "items": 60, "continuous": 10},
    "corridor": {"side": 7},
}
TRAINING_SEED, TEST_SEED = 11, 12


@dataclass(frozen=True, kw_only=True)
class Study:
    size: Literal["small", "paper"] = "small"
    """small takes minutes on two cores. paper has the paper's instances, solves and limits, and needs many cores."""
    out: Path = Path("runs/experiments")
    """Where to keep instances, runs and results. The studies share the first two."""
    data: Path | None = None
    """A folder with a subfolder for each public family, such as `anonymous`."""
    minutes: float | None = None
    """The most training time per policy. Default: 1, or 600 at the paper's size."""
    tests: int | None = None
    """Test instances per family. Default: 30, or 100 at the paper's size."""
    time_limit: float | None = None
    """Seconds per solve. Default: 5, or 300 at the paper's size."""
    workers: int | None = None
    scheduler: str | None = None

    @property
    def folder(self) -> Path:
        return self.out / self.size

    @property
    def limit(self) -> float:
        return self.time_limit or self.pick(5, 300)

    def pick(self, small: Any, paper: Any) -> Any:
        return small if self.size == "small" else paper

    def instances(self, family: str, part: Literal["training", "test"], **sizes: Any) -> Path:
        """Generated, or every other file of a public family. A lone file serves for both, with other seeds."""
        folder = self.folder / "instances" / _label(family, sizes) / part
        if family in GENERATORS:
            count = self.pick(60, 1000) if part == "training" else self.tests or self.pick(30, 100)
            if len(list(folder.glob("*.mps"))) < count:
                seed = TRAINING_SEED if part == "training" else TEST_SEED
                hemjax.generate(family, folder, count=count, seed=seed, **self.pick(SMALL.get(family, {}), {}) | sizes)
            return folder
        require(self.data, f"{family} is not generated; name the folder that holds it with --data")
        files = model_files(Path(self.data or "", family))
        folder.mkdir(parents=True, exist_ok=True)
        for path in files[part == "test" :: 2] or files:
            (folder / path.name).write_bytes(path.read_bytes())
        return folder

    def train(self, family: str, sizes: Mapping[str, Any] | None = None, **options: Any) -> Policy:
        logging.getLogger("hemjax").warning("Training: %s", _label(family, options))
        return hemjax.train(
            self.instances(family, "training", **sizes or {}),
            self.run_of(family, sizes, **options),
            minutes=self.minutes or self.pick(1, 600),
            time_limit=self.limit,
            workers=self.workers,
            scheduler=self.scheduler,
            quiet=True,
            **options,
        )

    def initial(self, family: str, **options: Any) -> Policy:
        """The policy that `train` began with."""
        return hemjax.load(self.run_of(family, **options) / INITIAL_FILE)

    def run_of(self, family: str, sizes: Mapping[str, Any] | None = None, **options: Any) -> Path:
        return self.folder / "runs" / _label(family, {**(sizes or {}), **options})

    def compare(
        self, family: str, arms: Sequence[Arm], *, relax: bool = False, seeds: int = 1, **sizes: Any
    ) -> Comparison:
        """On the test instances, interleaved, with no safety net."""
        folder = self.instances(family, "test", **sizes)
        with open_workers(self.workers, self.scheduler) as pool:
            return compare(
                Runner(pool, relax=relax),
                list(arms),
                scan(folder, pool, relax=relax)[: self.tests],
                purpose="test",
                seeds=seeds,
                time_limit=self.limit,
                store=folder.with_name(
                    f"{Path(sys.argv[0]).stem}.jsonl"
                ),  # Times from another study's run would drift.
                safety_net=False,
            )

    def publish(self, name: str, sheet: Sheet, figure: Figure) -> None:
        sheet.write(self.folder / name)
        (self.folder / f"{name}.md").write_text(sheet.as_markdown())
        save_figure(figure, self.folder / f"{name}.png")
        show(sheet, f"Wrote {self.folder / name}.csv, .tex, .md and .png.")


def with_rule(rule: Callable) -> Policy:
    return Policy.of(PROTOCOLS["single-round"], rule=rule)


def steps_of(policy: Policy) -> str:
    """How far a network was trained: the step whose weights it has, of all the steps taken."""
    if "steps" not in policy.training:
        return "unknown" if policy.training else ""
    return (
        f"{policy.training['chosen_step']} of {policy.training['steps']}" if policy.training["steps"] else "UNTRAINED"
    )


def ends(speedup: Speedup) -> tuple[float, float, float]:
    return speedup.ratio, speedup.low, speedup.high


def _label(family: str, options: Mapping[str, Any]) -> str:
    return ",".join([family, *(f"{name}={value}" for name, value in sorted(options.items()))])
