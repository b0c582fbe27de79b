"""The commands and their options. Each imports what it needs when it runs, so that start-up stays short."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from tyro.conf import Positional

import hemjax
from hemjax.data.errors import InputError, require
from hemjax.interface.messages import complain
from hemjax.learning.config import EvaluateConfig, TrainConfig, VariabilityConfig


@dataclass(frozen=True, kw_only=True)
class Generate:
    """Write seeded instances of a family as MPS files."""

    family: Positional[str]
    """setcover, indset, knapsack, mik, corridor, item-placement, load-balancing or production-planning."""
    folder: Positional[Path]
    """Where to write them."""
    count: int = 100
    """How many."""
    seed: int = 0
    """Different seeds share no instance."""
    rows: int | None = None
    """setcover: elements to cover (500)."""
    columns: int | None = None
    """setcover: sets (1000)."""
    density: float | None = None
    """setcover: share of non-zeros (0.05)."""
    nodes: int | None = None
    """indset: nodes of the graph (500)."""
    affinity: int | None = None
    """indset: edges that each new node brings (4)."""
    items: int | None = None
    """knapsack (60), mik (100), item-placement (105): items."""
    knapsacks: int | None = None
    """knapsack (12), mik (75): knapsacks."""
    continuous: int | None = None
    """mik: continuous variables (20)."""
    side: int | None = None
    """corridor: parcels along the grid's side (10)."""
    reserves: int | None = None
    """corridor: parcels to connect (3)."""
    slack: float | None = None
    """corridor: the budget's share above the cost of cheapest paths (0.3)."""
    bins: int | None = None
    """item-placement: bins (10)."""
    workers: int | None = None
    """load-balancing: workers (1000)."""
    workloads: int | None = None
    """load-balancing: workloads (60)."""
    products: int | None = None
    """production-planning: products (200)."""
    periods: int | None = None
    """production-planning: periods (24)."""

    def run(self) -> int:
        paths = hemjax.generate(**{name: value for name, value in asdict(self).items() if value is not None})
        print(f"Wrote {len(paths)} instance(s) to {self.folder}.")
        return 0


@dataclass(frozen=True, kw_only=True)
class _TrainTarget:
    out: Path = Path("runs/default")
    """The run's folder. If a run is there, it resumes."""


@dataclass(frozen=True, kw_only=True)
class Train(TrainConfig, _TrainTarget):
    """Train a policy on a folder of similar instances."""

    instances: Positional[Path]
    """A folder of .mps or .lp files, plain or .gz."""

    def run(self) -> int:
        hemjax.train(**asdict(self))
        return 0


@dataclass(frozen=True, kw_only=True)
class Repeat:
    """Train again with the instances and options that a run saved."""

    folder: Positional[Path]
    """The earlier run."""
    out: Path
    """The new run's folder."""
    workers: int | None = None
    """Solver processes. Default: the cores available."""
    scheduler: str | None = None
    """The address of a Dask scheduler."""

    def run(self) -> int:
        from hemjax.learning.training import saved_options

        instances, options = saved_options(self.folder)
        hemjax.train(instances, **options | _without(self, "folder"))
        return 0


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """Train for many choices of options and seeds, and rank them."""

    file: Positional[Path]
    """A TOML file with the instances, the search and the options to vary."""
    out: Path = Path("runs/sweep")
    """The sweep's folder. If a sweep is there, it resumes."""
    workers: int | None = None
    """Solver processes. Default: the cores available."""
    scheduler: str | None = None
    """The address of a Dask scheduler."""

    def run(self) -> int:
        hemjax.sweep(**asdict(self))
        return 0


@dataclass(frozen=True, kw_only=True)
class Reorder:
    """Write an equivalent MPS file in a policy's order, and the permutation beside it."""

    file: Positional[Path]
    """A .mps or .lp file, plain or .gz."""
    out: Positional[Path]
    """The MPS file to write."""
    policy: str
    """A run folder, a policy file, or the name of a shipped policy."""
    relax: bool = False
    """Drop integrality."""
    plot: Path | None = None
    """Draw the matrix before and after in this .png, .svg or .pdf file."""

    def run(self) -> int:
        hemjax.reorder(**asdict(self))
        print(f"Wrote {self.out} and {self.out}.permutation.json.")
        return 0


@dataclass(frozen=True, kw_only=True)
class Variability(VariabilityConfig):
    """Show how much a file's solve varies with its order, and with the seed alone."""

    file: Positional[Path]
    """A .mps or .lp file, plain or .gz."""
    plot: Path = Path("variability.png")
    """Where to draw the solves."""
    json: bool = False
    """Print one JSON object in place of the table."""

    def run(self) -> int:
        found = hemjax.variability(**_without(self, "json"), quiet=self.json)
        print(json.dumps(found.as_json()) if self.json else f"Plot: {self.plot}")
        return 0


@dataclass(frozen=True, kw_only=True)
class Evaluate(EvaluateConfig):
    """Compare a policy with the stock solver, on the instances that it was not trained on."""

    instances: Positional[Path]
    """A folder of .mps or .lp files, plain or .gz."""
    policy: str
    """A run folder, a policy file, or the name of a shipped policy."""
    out: Path | None = None
    """Where to store the results, and resume from. Default: `evaluation` inside a run folder, else nowhere."""
    json: bool = False
    """Print one JSON object in place of the table."""

    def run(self) -> int:
        options = _without(self, "json")
        if self.out is None and Path(self.policy, "config.json").exists():
            options["out"] = Path(self.policy, "evaluation")
        evaluation = hemjax.evaluate(**options, quiet=self.json)
        if self.json:
            print(json.dumps(evaluation.as_json()))
        return 0


@dataclass(frozen=True, kw_only=True)
class Solve:
    """Solve model files, under a policy or with the stock solver."""

    files: Positional[tuple[str, ...]]
    """.mps or .lp files, plain or .gz."""
    policy: str | None = None
    """A run folder, a policy file, or the name of a shipped policy."""
    solver: Literal["scip", "highs", "clp", "gurobi"] | None = None
    """Default: the policy's, else SCIP for a MILP and HiGHS for an LP."""
    relax: bool = False
    """Drop integrality."""
    time_limit: float | None = None
    """Seconds per file."""
    solution: Path | None = None
    """The file for the solution, or for several models a folder. A .json file also gets an LP's duals and basis."""
    seed: int = 0
    """The solver's random seed."""
    safety_net: bool = True
    """Let a solve go back to stock behaviour."""
    json: bool = False
    """Print one JSON object a line."""

    def run(self) -> int:
        require(self.files, "name at least one model file")
        os.environ.setdefault("JAX_PLATFORMS", "cpu")  # Decisions run on the host; starting a GPU only costs time.
        policy = None if self.policy is None else hemjax.load(self.policy)
        options, status = _without(self, "files", "policy", "solution", "json"), 0
        for file, solution in zip(self.files, self._solution_paths(), strict=True):
            try:
                result = hemjax.solve(file, policy, solution=solution, **options)
            except InputError as error:  # One bad file does not cost the others their solve.
                status = complain(error)
            else:
                print(json.dumps(result.as_json()) if self.json else _describe(result), flush=True)
        return status

    def _solution_paths(self) -> list[Path | None]:
        if self.solution is None or (len(self.files) == 1 and not self.solution.is_dir()):
            return [self.solution] * len(self.files)
        names = [f"{Path(file).name}.sol" for file in self.files]
        require(len(set(names)) == len(names), f"{self.solution}: two files share a name, so their solutions would")
        require(not self.solution.is_file(), f"{self.solution}: several files need a folder for their solutions")
        self.solution.mkdir(parents=True, exist_ok=True)
        return [self.solution / name for name in names]


@dataclass(frozen=True, kw_only=True)
class Demo:
    """Generate set-cover instances, train on them, and evaluate on fresh ones."""

    out: Path = Path("hemjax-demo")
    """Where to keep the instances, the run and the results."""
    minutes: float = 2.5
    """Time for training."""
    rows: int = 400
    """Size of the instances, which have twice as many columns."""
    tests: int = 30
    """Held-out instances."""
    workers: int | None = None
    """Solver processes. Default: the cores available."""

    def run(self) -> int:
        for folder, count, seed in (("instances", 60, 1), ("test", self.tests, 2)):
            hemjax.generate(
                "setcover", self.out / folder, count=count, seed=seed, rows=self.rows, columns=2 * self.rows
            )
        hemjax.train(self.out / "instances", self.out / "run", minutes=self.minutes, workers=self.workers)
        print(flush=True)
        hemjax.evaluate(self.out / "test", self.out / "run", self.out / "evaluation", workers=self.workers)
        return 0


def _without(command: Any, *names: str) -> dict[str, Any]:
    return {name: value for name, value in asdict(command).items() if name not in names}


def _describe(result: "hemjax.Result") -> str:
    objective = "" if result.objective is None else f", objective {result.objective:.10g}"
    effort = f"{result.nodes} node(s)" if result.nodes else f"{result.iterations} iteration(s)"
    fallback = f" (the stock solver took over: {result.fallback})" if result.fallback else ""
    return f"{result.file}: {result.status}{objective}, {result.seconds:.3g} s, {effort}{fallback}"
