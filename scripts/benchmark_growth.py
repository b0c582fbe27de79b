"""Time and peak memory of the commands at the usual size of a job, and at ten times that."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

# A child's peak memory starts at its parent's, so nothing heavy is imported here.
DECIDE = """
import sys, numpy as np, hemjax
from hemjax.parts.cuts.part import Cuts
from hemjax.policy.clock import Clock
from hemjax.learning.optimizer import initialise
count = int(sys.argv[1])
cuts = hemjax.CutRound(np.random.default_rng(0).normal(size=(count, 13)).astype("f"), np.zeros(4), 200)
paper = hemjax.models.Architecture(ratio=0.2)
params = initialise(hemjax.models.init_params, cuts.features[:99], paper, 0)
select = Cuts(paper, params).select_function(hemjax.SolveContext(Clock(), print))
for _ in range(21):
    select(cuts)
"""


def measure(label: str, *arguments: object) -> None:
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    print(
        f"{label}: {time.perf_counter() - started:.2f} s, {usage.ru_maxrss / 1024:.0f} MB",
        "FAILED" if status else "",
        flush=True,
    )


def main(folder: Path) -> None:
    for factor in (1, 10):
        data, large, tool = folder / f"many-{factor}", folder / f"large-{factor}", ("-m", "hemjax")
        measure(f"Generating {100 * factor} LPs", *tool, "generate", "item-placement", data, "--count", 100 * factor)
        measure("  evaluating them", *tool, "evaluate", data, "--policy", "item-placement-lp", "--out", data / "out")
        sizes = "--count", 1, "--products", 400 * factor
        measure(
            f"Generating a plan for {400 * factor} products", *tool, "generate", "production-planning", large, *sizes
        )
        measure(
            "  reordering it",
            *tool,
            "reorder",
            min(large.iterdir()),
            large / "out.mps",
            "--policy",
            "item-placement-lp",
        )
        measure(f"Choosing 200 of {1000 * factor} cuts 21 times", "-c", DECIDE, 1000 * factor)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
