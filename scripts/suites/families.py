"""A family as a training folder and a test folder, and the terms on which the benchmark runs it."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hemjax
from hemjax import Arm, Policy
from hemjax.data.generators import GENERATORS
from hemjax.measuring.evaluation import Evaluation
from hemjax.solvers.solver import SolverOption

TRAINING_INSTANCES, TEST_INSTANCES = 120, 30
TRAINING_SEED, TEST_SEED, TARGET_SEED = 11, 12, 13
LARGE_SIZES: dict[str, dict[str, Any]] = {
    "setcover": {"rows": 2000, "columns": 2000},
    "indset": {"nodes": 4000},
    "auctions": {"items": 400, "bids": 2000},
}


@dataclass(frozen=True)
class Terms:
    family: str  # a generator, or a folder of instances
    out: Path
    workers: int | None
    minutes: float
    time_limit: float
    tests: int
    test_seed: int
    seeds: tuple[int, ...]  # of training. The first gives the policy, and the others stand beside it.
    solver: SolverOption | None

    def folders(self, count: int = TRAINING_INSTANCES, **sizes: Any) -> tuple[Path, Path]:
        return prepare(self.family, self.out, count, self.tests, self.test_seed, **sizes)

    def train(self, folder: Path, name: str, **options: Any) -> Policy:
        options = {"seed": self.seeds[0], "solver": self.solver} | options
        return hemjax.train(folder, self.out / name, minutes=self.minutes, workers=self.workers, **options)

    def policies(self, folder: Path, **options: Any) -> tuple[Policy, list[Arm]]:
        """The policy, and those of the other seeds."""
        first, *others = (self.train(folder, f"run-{seed}", seed=seed, **options) for seed in self.seeds)
        return first, [Arm(f"training seed {seed}", one) for seed, one in zip(self.seeds[1:], others, strict=True)]

    def evaluate(self, test: Path, policy: Policy, rivals: Sequence[Arm | str], *, controls: bool) -> Evaluation:
        out, limit = self.out / f"evaluation-{test.name}", self.time_limit
        return hemjax.evaluate(
            test, policy, out, rivals=rivals, controls=controls, time_limit=limit, workers=self.workers
        )


def prepare(
    family: str,
    out: Path,
    count: int = TRAINING_INSTANCES,
    tests: int = TEST_INSTANCES,
    test_seed: int = TEST_SEED,
    **sizes: Any,
) -> tuple[Path, Path]:
    """`family` names a generator, or a folder of which evenly spaced files, at most half, become the test set."""
    training, test = out / "training", out / "test"
    if family in GENERATORS:
        hemjax.generate(family, training, count=count, seed=TRAINING_SEED, **sizes)
        hemjax.generate(family, test, count=tests, seed=test_seed, **sizes)
        return training, test
    files = sorted(Path(family).iterdir())
    held_out = files[:: max(len(files) // TEST_INSTANCES, 2)][:tests]
    for path in files:
        folder = test if path in held_out else training
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / path.name)
    return training, test
