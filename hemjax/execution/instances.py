"""A folder of instances: finding them, dropping copies, splitting them, and their solver seeds."""

import logging
import os
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from hemjax.data.errors import InputError, require
from hemjax.data.signature import signature
from hemjax.execution.budget import UNLIMITED, Budget
from hemjax.execution.pool import LOSSES, Workers, describe_loss
from hemjax.solvers.files.arrays import as_problem
from hemjax.solvers.files.model_file import cache_problem
from hemjax.solvers.files.model_text import digest, model_format, model_text
from hemjax.solvers.files.reading import open_model
from hemjax.solvers.scip.traits import is_lp, model_traits, special_constructs

Purpose = Literal["training", "validation", "test"]
_SEEDS_PER_PURPOSE = 2**20
_FIRST_SEED: dict[Purpose, int] = {"training": 1, "validation": 2 * _SEEDS_PER_PURPOSE, "test": 4 * _SEEDS_PER_PURPOSE}
VALIDATION_SHARE = 0.3
TEST_SHARE = 0.2
FEWEST_FOR_TEST = 15
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Instance:
    name: str  # its path inside the folder
    path: str
    digest: str
    traits: list[float]
    is_lp: bool = False
    constructs: str = ""  # those that only SCIP itself takes
    signature: str = ""  # of a linear model's content, where `digest` is of the file's text

    def seed(self, purpose: Purpose, draw: int = 0) -> int:
        """A solver seed. Each purpose has a range of its own, so a test never meets a seed that training used."""
        return _FIRST_SEED[purpose] + zlib.crc32(f"{self.digest} {draw}".encode()) % _SEEDS_PER_PURPOSE


@dataclass(frozen=True)
class Split:
    training: list[Instance]
    validation: list[Instance]
    test: list[Instance]  # left for `evaluate`


def model_files(folder: Path) -> list[Path]:
    """Every model file in or under the folder, hidden ones aside."""
    require(folder.is_dir(), f"{folder}: " + ("this is not a folder" if folder.exists() else "no such folder"))
    files = sorted(
        path
        for path in folder.rglob("*")
        if model_format(path)
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    require(files, f"{folder}: the folder holds no .mps or .lp files")
    return files


def scan(
    folder: Path, pool: Workers, *, relax: bool = False, linear: bool = False, budget: Budget = UNLIMITED
) -> list[Instance]:
    """The folder's distinct, readable models: all of them, or a random part if the budget ends first.

    `linear` says that the solver or the method takes linear rows only.
    """
    files = model_files(folder)
    order = np.random.default_rng(0).permutation(len(files))
    found: dict[str, Instance] = {}
    unreadable: list[str] = []
    copies = 0
    batch_size = 8 * pool.workers
    for start in range(0, len(files), batch_size):
        if found and not budget.left:
            log.info("There was time to read %d of the %d files.", start, len(files))
            break
        batch = [files[index] for index in order[start : start + batch_size]]
        for path, future in [(path, pool.submit(inspect_file, folder, path, relax, file=path)) for path in batch]:
            try:
                instance = replace(future.result(), path=os.fspath(path.absolute()))
                require(
                    not (linear and instance.constructs),
                    f"{path}: only SCIP itself takes its {instance.constructs} constraints",
                )
            except InputError as error:
                unreadable.append(str(error))
            except LOSSES as error:
                unreadable.append(f"{path}: {describe_loss(error)} reading it")
            else:
                copies += found.setdefault(instance.signature or instance.digest, instance) is not instance
    require(found, f"{folder}: no file in the folder is a readable model; for one, {min(unreadable, default='')}")
    for message in sorted(unreadable):
        log.warning("Skipped %s", message)
    if copies:
        log.info("Left out %d file(s) that copy another.", copies)
    return sorted(found.values(), key=lambda instance: instance.name)


def split(instances: list[Instance], seed: int) -> Split:
    """A lone instance has to serve for both training and validation."""
    ordered = sorted(instances, key=lambda instance: instance.digest)
    shuffled = [ordered[index] for index in np.random.default_rng(seed).permutation(len(ordered))]
    tests = round(TEST_SHARE * len(shuffled)) if len(shuffled) >= FEWEST_FOR_TEST else 0
    held_out = tests + round(VALIDATION_SHARE * len(shuffled))
    return Split(shuffled[held_out:], shuffled[tests:held_out] or shuffled, shuffled[:tests])


def are_lps(instances: list[Instance]) -> bool:
    return all(instance.is_lp for instance in instances)


def inspect_file(folder: Path, path: Path, relax: bool, copy: Path | None = None) -> Instance:
    text = model_text(copy or path)
    with open_model(path, relax=relax, text=text) as model:
        name, constructs = path.relative_to(folder).as_posix(), special_constructs(model)
        instance = Instance(name, os.fspath(path), digest(text), model_traits(model), is_lp(model), constructs)
        if constructs:
            return instance
        problem = as_problem(model, "")
    if instance.is_lp:
        cache_problem(copy or path.absolute(), relax, problem)
    return replace(instance, signature=signature(problem))


def interleaved(groups: list[list[Instance]]) -> list[Instance]:
    return [group[index] for index in range(max(map(len, groups))) for group in groups if index < len(group)]
