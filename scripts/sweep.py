"""Generate the instances that `sweep.toml` names, and run its sweep. Repeating the command resumes it."""

from pathlib import Path

import tyro

import hemjax
from hemjax.interface.sweep_file import read_plan

PLAN = Path(__file__).with_suffix(".toml")


def main(file: Path = PLAN, out: Path = Path("runs/sweep"), scheduler: str | None = None) -> None:
    hemjax.generate("item-placement", read_plan(file).instances, count=60)
    best = hemjax.sweep(file, out, scheduler=scheduler)[0]
    print(f"Best: trial {best.number}, {best.options}")


if __name__ == "__main__":
    tyro.cli(main)
