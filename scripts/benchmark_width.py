"""Time each command and public function, cold and warm, on a tiny input and on a large one."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyscipopt

import hemjax
from hemjax.interface.sheets import Cell, Sheet
from hemjax.interface.tables import show

SIZES = {"tiny": {"products": 5, "periods": 4}, "large": {"products": 1000, "periods": 30}}
EVALUATED, SECONDS = 2, 3  # The large models take far longer, so the limit sets their time in the solver.


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    outcome = work()
    return time.perf_counter() - started, outcome


def bare_read(path: Path) -> pyscipopt.Model:
    model = pyscipopt.Model()
    model.hideOutput()
    model.readProblem(str(path))
    return model


def solver_seconds(outcome: Any) -> float | None:
    if isinstance(outcome, hemjax.Result):
        return outcome.seconds
    if comparison := getattr(outcome, "comparison", None):
        return sum(result.seconds for arm in comparison.results for result in comparison.flat(arm))
    return None


def measure(name: str, line: list | None, call: Callable[[], Any] | None, cache: Path) -> list[Cell]:
    """The first command starts with no compiled networks. The share is of the second call from Python."""
    shutil.rmtree(cache, ignore_errors=True)
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    run = partial(subprocess.run, [sys.executable, "-m", "hemjax", *map(str, line or ())], env=environment)
    commands = [timed(partial(run, check=True, capture_output=True))[0] if line else None for _ in range(2)]
    calls = [timed(call) if call else (None, None) for _ in range(2)]
    wall, inside = calls[1][0], solver_seconds(calls[1][1])
    return [name, *commands, calls[0][0], wall, f"{inside / wall:.0%}" if inside and wall else None]


def jobs(folder: Path, sizes: dict[str, Any], run: Path) -> list[tuple[str, list | None, Callable[[], Any] | None]]:
    data, out, results = folder / "data", folder / "out.mps", folder / "results"
    generate = partial(hemjax.generate, "production-planning", data, count=EVALUATED, seed=77, **sizes)
    path = generate()[0]
    flags = [part for name, size in sizes.items() for part in (f"--{name}", size)]
    limit = ["--time-limit", SECONDS]
    evaluate = partial(
        hemjax.evaluate, data, "item-placement-lp", workers=1, controls=False, quiet=True, time_limit=SECONDS
    )
    evaluation = ["evaluate", data, "--policy", "item-placement-lp", "--workers", 1, "--no-controls", *limit]
    evaluate(out=results)
    models = [bare_read(path) for _ in range(2)]
    return [
        (
            "Generating two",
            ["generate", "production-planning", data, "--count", EVALUATED, "--seed", 77, *flags],
            generate,
        ),
        ("Reading by PySCIPOpt alone", None, partial(bare_read, path)),
        ("Reading into arrays", None, partial(hemjax.read_problem, path)),
        ("Attaching", None, lambda: hemjax.attach(models.pop(), "setcover")),
        (
            "Solving the LP",
            ["solve", path, "--relax", *limit],
            partial(hemjax.solve, path, relax=True, time_limit=SECONDS),
        ),
        (
            "Solving the MILP",
            ["solve", path, "--policy", "general", *limit],
            partial(hemjax.solve, path, "general", time_limit=SECONDS),
        ),
        (
            "Reordering",
            ["reorder", path, out, "--policy", run, "--relax"],
            partial(hemjax.reorder, path, out, run, relax=True),
        ),
        ("Evaluating on two", evaluation, evaluate),
        ("Resuming that, with its report", [*evaluation, "--out", results], lambda: evaluate(out=results).rows),
    ]


def main(folder: Path) -> None:
    small, run, cache = folder / "small", folder / "run", folder / "cache"
    hemjax.generate("production-planning", small, count=8, **SIZES["tiny"])  # type: ignore[arg-type]
    train = partial(hemjax.train, small, run, method="reorder", relax=True, solves=32, quiet=True)
    train()
    resume = ["train", small, "--out", run, "--method", "reorder", "--relax", "--solves", 32]
    rows = [
        measure("--help", ["--help"], None, cache),
        measure("Loading a network", None, partial(hemjax.load, run), cache),
        measure("Resuming a finished run, with its report", resume, train, cache),
    ]
    for size, sizes in SIZES.items():
        rows += [measure(f"{name}, {size}", *job, cache) for name, *job in jobs(folder / size, sizes, run)]  # type: ignore[call-arg,arg-type]
    show(Sheet(["Seconds", "Command, cold", "Warm", "Python, first", "Second", "In the solver"], rows))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
