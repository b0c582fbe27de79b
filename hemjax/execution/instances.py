"""A folder of instances: finding them, dropping copies, splitting them, and their solver seeds."""

import logging
import os
import re
import zlib
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from hemjax.data.errors import InputError, require
from hemjax.execution.budget import UNLIMITED, Budget
from hemjax.execution.pool import LOSSES, Workers, describe_loss, keep_busy
from hemjax.solvers.files.model_file import read_file
from hemjax.solvers.files.model_text import model_format
from hemjax.solvers.scip.traits import model_traits

Purpose = Literal["training", "validation", "test"]
HoldOut = Literal["random", "newest", "last"]
_SEEDS_PER_PURPOSE = 2**20
_FIRST_SEED: dict[Purpose, int] = {"training": 1, "validation": 2 * _SEEDS_PER_PURPOSE, "test": 4 * _SEEDS_PER_PURPOSE}
VALIDATION_SHARE = 0.3
TEST_SHARE = 0.2
FEWEST_FOR_TEST = 15
_FEWEST_READ, _FEWEST_NEW = 16, 10
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Instance:
    name: str  # its path inside the folder
    path: str
    digest: str
    traits: list[float]
    is_lp: bool = False
    constructs: str = ""  # those that only SCIP itself takes
    signature: str = ""  # of the model's content, where `digest` is of the file's text

    def seed(self, purpose: Purpose, draw: int = 0) -> int:
        """A solver seed. Each purpose has a range of its own, so a test never meets a seed that training used."""
        return _FIRST_SEED[purpose] + zlib.crc32(f"{self.digest} {draw}".encode()) % _SEEDS_PER_PURPOSE


@dataclass(frozen=True)
class Split:
    training: list[Instance]
    validation: list[Instance]
    test: list[Instance]  # left for `evaluate`
    targets: list[Instance] = field(default_factory=list)  # larger ones that the policy is for as well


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
    readable: list[Instance] = []
    unreadable: list[str] = []

    def jobs() -> Iterator[tuple[Path, Future]]:
        for done, index in enumerate(np.random.default_rng(0).permutation(len(files))):
            if len(readable) >= _FEWEST_READ and not budget.left:
                return log.info("There was time to read %d of the %d files.", done, len(files))
            yield files[index], pool.submit(inspect_file, folder, files[index], relax, file=files[index])

    for path, future in keep_busy(pool, jobs(), UNLIMITED):
        try:
            instance = replace(future.result(), path=os.fspath(path.absolute()))
            fits = not (linear and instance.constructs)
            require(fits, f"{path}: only SCIP itself takes its {instance.constructs} constraints")
            readable.append(instance)
        except InputError as error:
            unreadable.append(str(error))
        except LOSSES as error:
            unreadable.append(f"{path}: {describe_loss(error)} reading it")
    found = {one.signature: one for one in sorted(readable, key=lambda one: one.name, reverse=True)}
    copies = len(readable) - len(found)
    require(found, f"{folder}: no file in the folder is a readable model; for one, {min(unreadable, default='')}")
    for message in sorted(unreadable):
        log.warning("Skipped %s", message)
    if copies:
        log.info("Left out %d file(s) that copy another.", copies)
    return sorted(found.values(), key=lambda instance: instance.name)


def split(instances: list[Instance], seed: int, seen: Collection[str] = (), hold_out: HoldOut = "random") -> Split:
    """Those that an earlier policy has `seen` go to training, if the others are enough to judge it by.

    A lone instance has to serve for both training and validation.
    """
    new = [one for one in instances if one.digest not in seen and one.signature not in seen]
    if _FEWEST_NEW <= len(new) < len(instances):
        parts = split(new, seed, hold_out=hold_out)
        return replace(parts, training=parts.training + [one for one in instances if one not in new])
    by_digest = sorted(instances, key=lambda instance: instance.digest)
    shuffled = [by_digest[index] for index in np.random.default_rng(seed).permutation(len(by_digest))]
    ordered = shuffled if hold_out == "random" else sorted(instances, key=_ORDERS[hold_out], reverse=True)
    tests = round(TEST_SHARE * len(ordered)) if len(ordered) >= FEWEST_FOR_TEST else 0
    held_out = tests + round(VALIDATION_SHARE * len(ordered))
    return Split(ordered[held_out:], ordered[tests:held_out] or ordered, ordered[:tests])


def _by_name(instance: Instance) -> list[str | int]:
    """So that day-9 comes ahead of day-10."""
    return [int(piece) if place % 2 else piece for place, piece in enumerate(re.split(r"(\d+)", instance.name))]


def _by_age(instance: Instance) -> tuple[int, list[str | int]]:
    return Path(instance.path).stat().st_mtime_ns, _by_name(instance)


_ORDERS: dict[HoldOut, Callable[[Instance], Any]] = {"newest": _by_age, "last": _by_name}


def are_lps(instances: list[Instance]) -> bool:
    return all(instance.is_lp for instance in instances)


def inspect_file(folder: Path, path: Path, relax: bool, copy: Path | None = None) -> Instance:
    file, name = read_file(copy or path, relax=relax), path.relative_to(folder).as_posix()
    with file.open_in_scip() as model:
        traits = model_traits(model)
    return Instance(name, os.fspath(path), file.digest, traits, file.is_lp, file.constructs, file.signature)


def interleaved(groups: list[list[Instance]]) -> list[Instance]:
    return [group[index] for index in range(max(map(len, groups))) for group in groups if index < len(group)]
