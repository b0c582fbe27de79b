"""Instances that do not finish: a policy's primal integral beside stock SCIP's and its rivals', in one run."""

from pathlib import Path
from typing import Any

import tyro
from families import LARGE_SIZES, TEST_INSTANCES, TEST_SEED, prepare
from pyscipopt import SCIP_PARAMSETTING, Model

import hemjax
from hemjax import Arm, Policy
from hemjax.measuring.rivals import controls

_TRAINING_INSTANCES = 40
_SIZES = {"unit-commitment": {"units": 73, "periods": 48}}  # those of the RTS-GMLC power system


def main(
    family: str,
    /,
    out: Path,
    minutes: float = 30,
    time_limit: float = 60,
    tests: int = TEST_INSTANCES,
    seeds: tuple[int, ...] = (0,),
    workers: int | None = None,
) -> None:
    """Repeating the command resumes it.

    Args:
        family: setcover, indset or auctions, to test the shipped policy on large instances. Any other generator, or a
            folder of instances, is trained on first.
        out: Where to keep the instances, the runs and the results.
        minutes: For each training run.
        time_limit: Seconds per solve.
        tests: The most test instances.
        seeds: Of the training runs. The first gives the policy, and the others stand beside it.
        workers: Solver processes. Default: the cores available.
    """
    terms: dict[str, Any] = {"time_limit": time_limit, "workers": workers}
    if family in LARGE_SIZES:
        policies = [hemjax.load(family)]
        hemjax.generate(family, test := out / "test", count=tests, seed=TEST_SEED, **LARGE_SIZES[family])
    else:
        training, test = prepare(family, out, _TRAINING_INSTANCES, tests, **_SIZES.get(family, {}))
        terms_of_run = {"minutes": minutes, "solver": "scip", **terms}
        policies = [hemjax.train(training, out / f"run-{seed}", seed=seed, **terms_of_run) for seed in seeds]
    rivals = ["highs", Arm("aggressive heuristics", aggressive_scip())]
    rivals += [arm for arm in controls(policies[0]) if arm.name == "LP-guided search"]
    rivals += [Arm(f"training seed {seed}", other) for seed, other in zip(seeds[1:], policies[1:], strict=False)]
    hemjax.evaluate(test, policies[0], out / "evaluation", rivals=rivals, controls=False, **terms)


def aggressive_scip() -> Policy:
    model = Model()
    defaults = model.getParams()
    model.setHeuristics(SCIP_PARAMSETTING.AGGRESSIVE)
    return Policy.of({name: value for name, value in model.getParams().items() if value != defaults[name]})


if __name__ == "__main__":
    tyro.cli(main)
