"""Writing a generated family to a folder."""

import inspect
import math
import os
from collections.abc import Callable
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from hemjax.data.errors import require
from hemjax.data.generators import GENERATORS, pglib
from hemjax.data.problem import Problem
from hemjax.data.storage import replacing
from hemjax.solvers.files.writing import write_mps

MAX_COUNT = 1_000_000
_LARGEST_SIZE = 10**9  # so that no product of sizes overflows


def generate(
    family: str | Callable[..., Problem],
    folder: str | os.PathLike,
    *,
    count: int = 100,
    seed: int = 0,
    **sizes: Any,
) -> list[Path]:
    """Write `count` MPS files. Each depends on the seed and its own number alone, so seeds share no instance.

    With the option `days`, a folder of pglib-uc's files, unit-commitment writes those in place of random ones.
    """
    if family == "unit-commitment" and "days" in sizes:
        require(len(sizes) == 1, "unit-commitment takes its sizes from the days, so give no others")
        return _write_days(Path(sizes["days"]), Path(folder))
    require(callable(family) or family in GENERATORS, f"no family {family}; there are {', '.join(GENERATORS)}")
    generator = family if callable(family) else GENERATORS[family]
    name = generator.__name__ if callable(family) else family
    options = {option.name: option.annotation for option in list(inspect.signature(generator).parameters.values())[1:]}
    for size in sizes:
        require(size in options, f"{name} has no option {size}; it has {', '.join(options)}")
    if generator in GENERATORS.values():  # The user's own generator may take anything.
        sizes = {size: _number(size, value, options[size]) for size, value in sizes.items()}
    count, seed = _number("count", count, int), _number("seed", seed, int, largest=math.inf)
    require(1 <= count <= MAX_COUNT, f"count must be from 1 to {MAX_COUNT:,}")
    require(seed >= 0, "seed must be 0 or more")
    paths = [Path(folder, f"{name}-{seed}-{number:04}.mps") for number in range(count)]
    for number, path in enumerate(paths):
        _write_new(generator(np.random.default_rng([seed, number]), **sizes).checked(), path)
    return paths


def _write_days(days: Path, folder: Path) -> list[Path]:
    sources = sorted(path for path in days.glob("*") if path.name.endswith(pglib.SUFFIXES))
    require(sources, f"{days}: not a folder with .json or .json.gz files")
    paths = [folder / f"{source.name.rpartition('.json')[0]}.mps" for source in sources]
    for source, path in zip(sources, paths, strict=True):
        _write_new(pglib.read_day(source), path)
    return paths


def _number[Number: (int, float)](name: str, value: Any, kind: type[Number], largest: float = _LARGEST_SIZE) -> Number:
    is_number = isinstance(value, Real)
    require(is_number and abs(value) < math.inf, f"{name} must be a finite number, not {value!r}")
    require(abs(value) <= largest, f"{name} is out of range; the limit is {largest:,}")
    require(kind is float or value == int(value), f"{name} must be a whole number, not {value}")
    return kind(value)


def _write_new(problem: Problem, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as written:
        write_mps(problem, written)
        same = not path.exists() or path.read_bytes() == written.read_bytes()
        require(same, f"{path}: a different instance has this name already; choose another folder or seed")
