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
from typing import Any, NamedTuple

import pyscipopt

import hemjax
from hemjax.interface.sheets import Cell, Sheet
from hemjax.interface.tables import show

Options = dict[str, Any]
SIZES: dict[str, Options] = {"tiny": {"products": 5, "periods": 4}, "large": {"products": 1000, "periods": 30}}
FOLDERS = {"10 files": 10, "1,000 files": 1000}  # of the tiny size
EVALUATED, SECONDS = 2, 3  # The large models take far longer, so the limit sets their time in the solver.
TRAINING: Options = {"method": "reorder", "relax": True, "solves": 32, "workers": 1}
BARE = "import sys, pyscipopt; m = pyscipopt.Model(); m.hideOutput(); m.readProblem(sys.argv[1]); m.optimize()"
# A child's peak memory starts at its parent's, so a small process stands between this one and the command.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True, capture_output=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20)
"""


class Job(NamedTuple):
    name: str
    line: list | None  # Python's arguments
    call: Callable[[], Any] | None = None
    out: Path | None = None  # which is removed each time, so that the job does not resume


def command(*words: object, **options: object) -> list:
    flags = ([f"--{name.replace('_', '-')}", *[value] * (value is not True)] for name, value in options.items())
    return ["-m", "hemjax", *words, *(word for flag in flags for word in flag)]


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


def measure(job: Job, cache: Path) -> list[Cell]:
    """The first command starts with no compiled networks. The share is of the second call from Python."""
    shutil.rmtree(cache, ignore_errors=True)
    commands: list[Cell] = []
    calls: list[Cell] = []
    peak = share = None
    for _ in range(2 if job.line else 0):
        shutil.rmtree(job.out or cache / "none", ignore_errors=True)
        line = [sys.executable, "-c", LAUNCHER, *map(str, job.line or ())]
        seconds, peak = map(float, subprocess.check_output(line, env=os.environ | {"XDG_CACHE_HOME": cache}).split())
        commands.append(seconds)
    for call in [job.call] * 2 if job.call else ():
        shutil.rmtree(job.out or cache / "none", ignore_errors=True)
        started, inside = time.perf_counter(), solver_seconds(call())
        calls.append(wall := time.perf_counter() - started)
        share = f"{inside / wall:.0%}" if inside else None
    return [job.name, *(commands or [None] * 2), peak, *(calls or [None] * 2), share]


def jobs_on_a_model(folder: Path, sizes: Options, run: Path) -> list[Job]:
    data, out, results = folder / "data", folder / "out.mps", folder / "results"
    made = {"count": EVALUATED, "seed": 77, **sizes}
    generate = partial(hemjax.generate, "production-planning", data, **made)
    path = generate()[0]
    relaxed: Options = {"relax": True, "time_limit": SECONDS}
    general: Options = {"policy": "general", "time_limit": SECONDS}
    terms: Options = {"policy": "item-placement-lp", "workers": 1, "time_limit": SECONDS}
    evaluate = partial(hemjax.evaluate, data, controls=False, quiet=True, **terms)
    evaluate(out=results)
    models = [bare_read(path) for _ in range(2)]
    varied: Options = relaxed | {"draws": 2, "workers": 1, "plot": folder / "plot.png", "time_limit": 1}
    return [
        Job("Generating two", command("generate", "production-planning", data, **made), generate),
        Job("Reading by PySCIPOpt alone", None, partial(bare_read, path)),
        Job("Reading into arrays", None, partial(hemjax.read_problem, path)),
        Job("Attaching", None, lambda: hemjax.attach(models.pop(), "setcover")),
        Job("Solving the LP", command("solve", path, **relaxed), partial(hemjax.solve, path, **relaxed)),
        Job("Solving the MILP", command("solve", path, **general), partial(hemjax.solve, path, **general)),
        Job(
            "Reordering",
            command("reorder", path, out, policy=run, relax=True),
            partial(hemjax.reorder, path, out, run, relax=True),
        ),
        Job(
            "Variability, ten solves",
            command("variability", path, **varied),
            partial(hemjax.variability, path, quiet=True, **varied),
        ),
        Job("Evaluating on two", command("evaluate", data, no_controls=True, **terms), evaluate),
        Job(
            "Resuming that, with its report",
            command("evaluate", data, no_controls=True, out=results, **terms),
            lambda: evaluate(out=results).rows,
        ),
    ]


def jobs_on_a_folder(folder: Path, files: int) -> list[Job]:
    data, run, plan = folder / "data", folder / "run", folder / "sweep.toml"
    hemjax.generate("production-planning", data, count=files, **SIZES["tiny"])
    fixed = "".join(
        f"{name} = {str(value).lower() if value is True else repr(value)}\n" for name, value in TRAINING.items()
    )
    plan.write_text(f'instances = "data"\nscore = "iterations"\n[fixed]\n{fixed}[space]\npooling = ["mean", "max"]\n')
    line, train = command("train", data, out=run, **TRAINING), partial(hemjax.train, data, run, quiet=True, **TRAINING)
    sweep = partial(hemjax.sweep, plan, out := folder / "sweep", quiet=True)
    return [
        Job("Training an order for 32 solves", line, train, run),
        Job("Resuming that, with its report", line, train),
        Job("Sweeping over two such runs", command("sweep", plan, out=out), sweep, out),
    ]


def start_up_jobs(folder: Path) -> list[Job]:
    """On a model that solves at once."""
    [path] = hemjax.generate("indset", folder, count=1, nodes=40, affinity=5)
    solve = partial(command, "solve", path, no_safety_net=True)
    return [
        Job("--help", command("--help")),
        Job("A bare PySCIPOpt script", ["-c", BARE, path]),
        Job("Solving with settings alone", solve(policy="knapsack")),
        Job("Solving with the paper's network", solve(policy="indset-hem")),
        Job("Loading that network", None, partial(hemjax.load, "indset-hem")),
    ]


def main(folder: Path) -> None:
    def timed(jobs: list[Job], size: str = "") -> list[list[Cell]]:
        return [[name, size, *figures] for name, *figures in (measure(job, folder / "cache") for job in jobs)]

    rows = timed(start_up_jobs(folder / "start-up"))
    for size, files in FOLDERS.items():
        rows += timed(jobs_on_a_folder(folder / str(files), files), size)
    for size, sizes in SIZES.items():
        rows += timed(jobs_on_a_model(folder / size, sizes, folder / str(min(FOLDERS.values())) / "run"), size)
    headers = ["Seconds", "Size", "Command, cold", "Warm", "Peak GB", "Python, first", "Second", "In the solver"]
    show(Sheet(headers, rows))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
