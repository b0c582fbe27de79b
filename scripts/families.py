"""The benchmark's families, each as a training folder and a test folder."""

import shutil
from pathlib import Path
from typing import Any

import hemjax
from hemjax.data.generators import GENERATORS

TRAINING_INSTANCES, TEST_INSTANCES = 120, 30
TRAINING_SEED, TEST_SEED, TARGET_SEED = 11, 12, 13
LARGE_SIZES: dict[str, dict[str, Any]] = {
    "setcover": {"rows": 2000, "columns": 2000},
    "indset": {"nodes": 4000},
    "auctions": {"items": 400, "bids": 2000},
}
LP_SIZES: dict[str, dict[str, Any]] = {
    "unit-commitment": {"units": 100, "periods": 48},
    "facility": {"customers": 500, "sites": 150},
}
"""At which these families' relaxations take seconds."""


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
