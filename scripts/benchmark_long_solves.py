"""Instances that do not finish: a policy's primal integral beside stock SCIP's and its rivals', in one run."""

from pathlib import Path

import tyro
from families import LARGE_SIZES, TEST_INSTANCES, TEST_SEED, prepare
from pyscipopt import SCIP_PARAMSETTING, Model

import hemjax
from hemjax import Arm, Policy
from hemjax.measuring.evaluation import controls


def main(
    family: str, /, out: Path, minutes: float = 30, time_limit: float = 60, tests: int = TEST_INSTANCES, seed: int = 0
) -> None:
    """Repeating the command resumes it.

    Args:
        family: setcover, indset or auctions, to test the shipped policy on large instances. Any other generator, or a
            folder of instances, is trained on first.
        out: Where to keep the instances, the run and the results.
        minutes: For training.
        time_limit: Seconds per test solve.
        tests: The most test instances.
        seed: Of the training run.
    """
    if family in LARGE_SIZES:
        policy = hemjax.load(family)
        hemjax.generate(family, test := out / "test", count=tests, seed=TEST_SEED, **LARGE_SIZES[family])
    else:
        training, test = prepare(family, out, tests=tests)
        policy = hemjax.train(training, out / f"run-{seed}", minutes=minutes, seed=seed)
    rivals = [Arm("stock HiGHS", solver="highs"), Arm("aggressive heuristics", aggressive_scip())]
    rivals += [arm for arm in controls(policy) if arm.name == "LP-guided search"]
    hemjax.evaluate(test, policy, out / f"evaluation-{seed}", rivals=rivals, controls=False, time_limit=time_limit)


def aggressive_scip() -> Policy:
    model = Model()
    defaults = model.getParams()
    model.setHeuristics(SCIP_PARAMSETTING.AGGRESSIVE)
    return Policy.of({name: value for name, value in model.getParams().items() if value != defaults[name]})


if __name__ == "__main__":
    tyro.cli(main)
