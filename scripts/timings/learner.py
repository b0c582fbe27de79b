"""What the learner spends per rollout, how busy it keeps the workers, and whether memory stays flat."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
import tyro

import hemjax

METHODS: dict[str, tuple[str, dict[str, Any], dict[str, Any]]] = {
    "auto": ("indset", {"nodes": 60}, {"minutes": 1}),
    "hem": ("indset", {"nodes": 100}, {"reward": "bound"}),
    "hem on time": ("indset", {}, {"method": "hem", "minutes": 2}),
    "hem-plus": ("indset", {"nodes": 100}, {"reward": "bound"}),
    "reorder": ("item-placement", {}, {"relax": True}),
}


def main(method: str = "hem-plus", solves: int = 5000, batch_instances: int = 16, scheduler: str | None = None) -> None:
    family, sizes, options = METHODS[method]
    learner, marks, lines = psutil.Process(), [], []

    def mark(line: dict[str, Any]) -> None:
        if line["event"] in ("step", "search"):
            lines.append(line)
            workers = max((child.memory_info().rss for child in learner.children(recursive=True)), default=0)
            marks.append((line["solves"], time.process_time(), learner.memory_info().rss / 2**20, workers / 2**20))

    if method != "auto":
        options = options | {"solves": solves, "batch_instances": batch_instances, "validate_every": 20}
    with TemporaryDirectory() as folder:
        hemjax.generate(family, Path(folder, "data"), count=60, **sizes)
        policy = hemjax.train(
            Path(folder, "data"),
            Path(folder, "run"),
            scheduler=scheduler,
            listener=mark,
            quiet=True,
            **{"method": method} | options,
        )
    first, last = marks[len(marks) // 5], marks[-1]  # By then all is compiled.
    each = (last[1] - first[1]) / (last[0] - first[0])
    print(
        f"{method}: {1000 * each:.2f} ms of the learner's CPU a rollout; it feeds {1 / each:.0f} workers at 1 s a solve"
    )
    busy, wall = (lines[-1][key] - lines[0][key] for key in ("scip_seconds", "elapsed"))
    print(
        f"  from the first step to the last, workers spent {busy / wall / policy.training['workers']:.0%} in the solver"
    )
    for rollouts, _, own, workers in (first, marks[len(marks) * 3 // 5], last):
        print(f"  after {rollouts:,} rollouts: learner {own:.0f} MB, largest worker {workers:.0f} MB")


if __name__ == "__main__":
    tyro.cli(main)
