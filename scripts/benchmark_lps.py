"""Train on the relaxations of one family, then test beside the stock solver and the controls."""

from pathlib import Path

import tyro
from families import prepare

import hemjax


def main(family: str, /, out: Path, minutes: float = 15, instances: int = 50, seeds: int = 1) -> None:
    """Repeating the command resumes it.

    Args:
        family: A generator, or a folder of instances.
        out: Where to keep the instances, the run and the results.
        minutes: Training time.
        instances: How many to generate for training and validation.
        seeds: Solver seeds per test instance.
    """
    training, test = prepare(family, out, instances)
    hemjax.train(training, out / "run", minutes=minutes, relax=True)
    hemjax.evaluate(test, out / "run", out / "evaluation", seeds=seeds)


if __name__ == "__main__":
    tyro.cli(main)
