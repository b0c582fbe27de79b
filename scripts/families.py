"""The benchmark's families, each as a training folder and a test folder."""

import shutil
from pathlib import Path

import numpy as np
from scipy import sparse

import hemjax
from hemjax.data.generators import GENERATORS
from hemjax.data.problem import Problem

TRAINING_INSTANCES, TEST_INSTANCES = 120, 30
TRAINING_SEED, TEST_SEED = 11, 12


def facility(rng: np.random.Generator, *, customers: int = 60, sites: int = 40, slack: float = 5.0) -> Problem:
    """Capacitated facility location (Cornuejols, Sridharan and Thizy, 1991). It had no part in designing the search."""
    distances = np.linalg.norm(rng.random((customers, 1, 2)) - rng.random((1, sites, 2)), axis=2)
    demands, sizes = rng.integers(5, 36, customers), rng.integers(10, 161, sites)
    opening = (rng.integers(100, 111, sites) * np.sqrt(sizes) + rng.integers(0, 91, sites)).round()
    capacities = (sizes * slack * demands.sum() / sizes.sum()).round()
    shares, each_site = customers * sites, sparse.eye_array(sites)
    matrix = sparse.block_array(
        [
            [sparse.kron(sparse.eye_array(customers), np.ones((1, sites))), None],
            [sparse.kron(demands[None, :], each_site), -sparse.diags_array(capacities)],
            [sparse.eye_array(shares), -sparse.kron(np.ones((customers, 1)), each_site)],
            [None, sparse.csr_array(-capacities[None, :])],
        ]
    )
    return Problem(
        cost=np.concatenate([(10 * distances * demands[:, None]).ravel(), opening]),
        matrix=sparse.csr_array(matrix),
        row_lower=np.concatenate([np.ones(customers), np.full(sites + shares + 1, -np.inf)]),
        row_upper=np.concatenate([np.full(customers, np.inf), np.zeros(sites + shares), [-demands.sum()]]),
        lower=np.zeros(shares + sites),
        upper=np.ones(shares + sites),
        is_integer=np.arange(shares + sites) >= shares,
    )


def prepare(family: str, out: Path, count: int = TRAINING_INSTANCES) -> tuple[Path, Path]:
    """`family` names a generator, or a folder of which 30 evenly spaced files become the test set."""
    training, test = out / "training", out / "test"
    if family in GENERATORS or family == "facility":
        generator = facility if family == "facility" else family
        hemjax.generate(generator, training, count=count, seed=TRAINING_SEED)
        hemjax.generate(generator, test, count=TEST_INSTANCES, seed=TEST_SEED)
        return training, test
    files = sorted(Path(family).iterdir())
    held_out = files[:: max(len(files) // TEST_INSTANCES, 2)][:TEST_INSTANCES]
    for path in files:
        folder = test if path in held_out else training
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / path.name)
    return training, test
