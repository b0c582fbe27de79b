"""What the studies share: their two sizes, instances, policies and output. All of it resumes from `out`."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from matplotlib.figure import Figure

import hemjax
from hemjax import Arm, Policy
from hemjax.data.errors import require
from hemjax.data.generators import GENERATORS
from hemjax.data.storage import write_atomically
from hemjax.execution.instances import model_files, scan
from hemjax.execution.runner import Runner, open_workers
from hemjax.interface.plots import save_figure
from hemjax.interface.sheets import Sheet
from hemjax.interface.tables import show
from hemjax.measuring.comparison import Comparison, compare
from hemjax.measuring.raw_results import RawResults
from hemjax.policy.file import INITIAL_FILE, POLICY_FILE
from hemjax.solvers.scip.parameters import PROTOCOLS
from hemjax.solvers.solver import Measure

PAPER_PROTOCOL = Policy.of(PROTOCOLS["single-round"])
DEFAULT = Arm("Default", PAPER_PROTOCOL)
# MILPs that take about half a second, and LPs that take about 20 ms. The paper's size is each generator's default.
SMALL: dict[str, dict[str, Any]] = {
    "setcover": {"rows": 300, "columns": 500},
    "indset": {"nodes": 300},
    "knapsack": {"items": 40, "knapsacks": 8},
    "mik": {"knapsacks": 32, "items": 60, "continuous": 10},
    "corridor": {"side": 7},
    "load-balancing": {"workers": 600, "workloads": 12},
    "production-planning": {"products": 40, "periods": 12},
}
Purpose = Literal["training", "test", "choice"]
"""Options are chosen on instances of their own, so that no choice has seen the test's."""
_SEEDS: dict[Purpose, int] = {"training": 11, "test": 12, "choice": 13}


class Contest(NamedTuple):
    arms: Sequence[Arm]
    runs: Mapping[str, Path] = {}  # further arms, as folders of training runs


@dataclass(frozen=True, kw_only=True)
class Study:
    size: Literal["small", "paper"] = "small"
    """small has instances that solve in about a second. paper has the paper's instances and limits."""
    out: Path = Path("runs/experiments")
    """Where to keep instances, runs and results. The studies share the first two."""
    results: Path | None = None
    """Where to keep the raw results and the policies. What it holds is not run again. Default: a folder in `out`."""
    data: Path | None = None
    """A folder with a subfolder for each public family, such as `anonymous`."""
    minutes: float = 6000
    """The most training time per policy. A method's solves end long before the default."""
    tests: int = 100
    """Test instances per family."""
    time_limit: float | None = None
    """Seconds per solve. Default: 5, or 300 at the paper's size."""
    workers: int | None = None
    scheduler: str | None = None

    @property
    def folder(self) -> Path:
        return self.out / self.size

    @property
    def kept(self) -> Path:
        return (self.results or self.out / "results") / self.size

    @property
    def limit(self) -> float:
        return self.time_limit or self.pick(5, 300)

    def pick(self, small: Any, paper: Any) -> Any:
        return small if self.size == "small" else paper

    def instances(self, family: str, purpose: Purpose, **sizes: Any) -> Path:
        """Generated, or every other file of a public family. A lone file serves for all, with other seeds."""
        folder = self.folder / "instances" / _label(family, sizes) / purpose
        if family in GENERATORS:
            count = self.pick(400, 1000) if purpose == "training" else self.tests
            if len(list(folder.glob("*.mps"))) < count:
                sizes = self.pick(SMALL.get(family, {}), {}) | sizes
                hemjax.generate(family, folder, count=count, seed=_SEEDS[purpose], **sizes)
            return folder
        require(self.data, f"{family} is not generated; name the folder that holds it with --data")
        files = model_files(Path(self.data or "", family))
        folder.mkdir(parents=True, exist_ok=True)
        for path in files[purpose == "test" :: 2] or files:
            (folder / path.name).write_bytes(path.read_bytes())
        return folder

    def train(self, family: str, sizes: Mapping[str, Any] | None = None, **options: Any) -> Path:
        """A folder with the policy, first weights and metrics of the finished run, which is small enough for git."""
        label = _label(family, {**(sizes or {}), **options})
        run = self.folder / "runs" / label
        kept = self.kept / _label("policies", {"minutes": f"{self.minutes:g}", "limit": f"{self.limit:g}"}) / label
        if not (kept / POLICY_FILE).exists():
            logging.getLogger("hemjax").warning("Training: %s", label)
            hemjax.train(
                self.instances(family, "training", **sizes or {}),
                run,
                minutes=self.minutes,
                time_limit=self.limit,
                workers=self.workers,
                scheduler=self.scheduler,
                quiet=True,
                **options,
            )
            kept.mkdir(parents=True, exist_ok=True)
            for name in ("metrics.jsonl", INITIAL_FILE, POLICY_FILE):
                write_atomically(kept / name, (run / name).read_bytes())
        return kept

    def train_selector(self, family: str, method: str, sizes: Mapping[str, Any] | None = None, **options: Any) -> Path:
        """Sharing a root changes no sample, and saves solver time."""
        shared = {} if method == "sbp" else {"share_root": True}
        return self.train(family, sizes, method=method, **{"reward": "time", "seed": 0} | shared | options)

    def compare(
        self,
        name: str,
        family: str,
        arms: Sequence[Arm],
        *,
        purpose: Purpose = "test",
        relax: bool = False,
        solver_seeds: int = 1,
        sizes: Mapping[str, Any] | None = None,
    ) -> Comparison:
        """Interleaved, with no safety net. Each `name` has its own solves, as the machine's speed drifts."""
        folder = self.instances(family, purpose, **sizes or {})
        with open_workers(self.workers, self.scheduler) as pool:
            return compare(
                Runner(pool, relax=relax),
                list(arms),
                scan(folder, pool, relax=relax)[: self.tests],
                purpose="test" if purpose == "test" else "validation",
                seeds=solver_seeds,
                time_limit=self.limit,
                store=folder.with_name(f"{name}.jsonl"),
                safety_net=False,
            )

    def record(
        self,
        name: str,
        family: str,
        contest: Callable[[], Contest],
        measures: Sequence[Measure] = ("time", "integral"),
        options: Mapping[str, Any] = {},
        **conditions: Any,
    ) -> RawResults:
        """The raw results called `name`. If they are missing, `contest` trains the arms, and they are compared.

        `options` are those of the script that change the result and are not in `name`. `conditions` go to `compare`.
        """

        def measure() -> RawResults:
            plain, runs = contest()
            arms = [*plain, *(Arm(arm, hemjax.load(run)) for arm, run in runs.items())]
            return RawResults.of(self.compare(name, family, arms, **conditions), measures, runs)

        shared = {"minutes": self.minutes, "tests": self.tests, "time_limit": self.limit}
        return RawResults.kept_in(self.kept / f"{name}.jsonl", {**shared, **options, **conditions}, measure)

    def publish(self, name: str, sheet: Sheet, figure: Figure) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        sheet.write(self.folder / name)
        (self.folder / f"{name}.md").write_text(sheet.as_markdown())
        save_figure(figure, self.folder / f"{name}.png")
        show(sheet, f"Wrote {self.folder / name}.csv, .tex, .md and .png.")


def untrained(name: str, run: Path) -> Arm:
    """The weights that `run` started from."""
    return Arm(f"untrained {name}", hemjax.load(run / INITIAL_FILE))


def with_rule(rule: Callable) -> Policy:
    return Policy.of(PROTOCOLS["single-round"], rule=rule)


def _label(family: str, options: Mapping[str, Any]) -> str:
    return ",".join([family, *(f"{name}={value}" for name, value in sorted(options.items()))])
