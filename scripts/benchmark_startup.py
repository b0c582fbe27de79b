"""Time whole commands beside a bare PySCIPOpt script, on an instance that solves at once.

Usage: python scripts/benchmark_startup.py
"""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import hemjax

BARE = "import sys, pyscipopt; m = pyscipopt.Model(); m.hideOutput(); m.readProblem(sys.argv[1]); m.optimize()"
REPEATS = 7


def main(folder: Path) -> None:
    instance = str(hemjax.generate("indset", folder / "data", count=4, nodes=40, affinity=5)[0])
    network = hemjax.train(folder / "data", folder / "hem", method="hem", reward="bound", solves=1, quiet=True)
    if not hemjax.solve(instance, network).setup_seconds:
        raise RuntimeError("the network was never called")
    solve = [sys.executable, "-m", "hemjax", "solve", instance, "--no-safety-net", "--policy"]
    commands = {
        "bare PySCIPOpt script": [sys.executable, "-c", BARE, instance],
        "hemjax solve, settings only": [*solve, "indset"],
        "hemjax solve, the paper's network": [*solve, str(folder / "hem")],
    }
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(1 + REPEATS):
        for name, command in commands.items():
            started = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            times[name].append(time.perf_counter() - started)
    for name, (first, *rest) in times.items():
        print(f"{name}: {median(rest):.2f} s (the first run took {first:.2f} s)")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
