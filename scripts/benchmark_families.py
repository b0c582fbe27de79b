"""Train hemjax and plain Optuna for the same time, then test both beside stock SCIP and HiGHS in one run."""

from pathlib import Path

import tyro
from families import prepare
from plain_optuna import tune

import hemjax
from hemjax.data.storage import read_json, write_json


def main(
    family: str,
    /,
    out: Path,
    minutes: float = 15,
    time_limit: float = 60,
    workers: int | None = None,
    peers: bool = True,
    controls: bool = True,
) -> None:
    """Benchmark one family. Repeating the command resumes it.

    Args:
        family: setcover, indset, knapsack, facility, or a folder of instances.
        out: Where to keep the instances, the run and the results.
        minutes: Training time for each of the two tuners.
        time_limit: Seconds per test solve.
        workers: Solver processes. Default: the cores available.
        peers: Run plain Optuna and HiGHS too.
        controls: Run stock with another seed too.
    """
    training, test = prepare(family, out)
    policy = hemjax.train(training, out / "run", minutes=minutes, workers=workers, solver="scip")
    rivals: list[hemjax.Arm | str] = []
    if peers:
        if not (out / "optuna.json").exists():
            write_json(out / "optuna.json", {"settings": tune(training, minutes, workers)})
        tuned = hemjax.Policy.of(read_json(out / "optuna.json")["settings"])
        rivals = ["highs", hemjax.Arm("plain Optuna", tuned)]
    evaluation = hemjax.evaluate(
        test, policy, out / "evaluation", rivals=rivals, time_limit=time_limit, workers=workers, controls=controls
    )
    if peers:
        print(f"The policy over plain Optuna: {evaluation.comparison.speedup('plain Optuna', 'policy')}")


if __name__ == "__main__":
    tyro.cli(main)
