"""The share of the workers' time that training spends inside SCIP."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import tyro

import hemjax
from hemjax.data.storage import read_lines


def main(family: str = "indset", reward: Literal["time", "integral", "bound"] = "time", minutes: float = 2) -> None:
    """Train HEM with default options, and divide SCIP's CPU time by the workers' wall time."""
    with TemporaryDirectory() as scratch:
        data, run = Path(scratch, "data"), Path(scratch, "run")
        hemjax.generate(family, data, count=20)
        policy = hemjax.train(data, run, method="hem", reward=reward, minutes=minutes, quiet=True)
        lines = list(read_lines(run / "metrics.jsonl"))
    steps = [line for line in lines if line["event"] == "step"]
    spans = {"whole run": ({"elapsed": 0, "scip_seconds": 0}, lines[-1]), "first to last step": (steps[0], steps[-1])}
    for name, (start, end) in spans.items():
        available = policy.training["workers"] * (end["elapsed"] - start["elapsed"])
        print(f"{name}: {(end['scip_seconds'] - start['scip_seconds']) / max(available, 1e-9):.0%}")


if __name__ == "__main__":
    tyro.cli(main)
