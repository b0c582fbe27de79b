"""Train on the relaxations of one family, then test beside the stock solver and the controls."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import tyro
from families import LP_SIZES, TEST_SEED, prepare

import hemjax
from hemjax import Arm, Layout, Policy, Problem
from hemjax.data.solution import Basis
from hemjax.data.storage import flatten, unflatten
from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance, model_files
from hemjax.execution.runner import Runner, open_workers
from hemjax.measuring.trials import Trials
from hemjax.parts.start.learner import fastest, uses_of
from hemjax.parts.start.part import MOST_STEPS
from hemjax.solvers.files.model_file import file_digest
from hemjax.training.folder import read_split

_EARLIER_LPS = 8
_DAMAGE = 0.5  # of each layer's spread
_RACE_SOLVES = 20  # of stock: the time that the control has to choose its terms


def without_network(policy: Policy, training: list[Instance], workers: int | None) -> Arm:
    """The same procedure with the rule in the network's place, on the terms that suit the rule best."""
    start, deadline = policy.parts["start"], policy.kinds[0].deadline or 1.0
    with open_workers(workers, None) as pool:
        trials = Trials(Runner(pool, relax=True, backend="highs"), training, "time", 3 * deadline, deadline / 2)
        uses = uses_of(replace(start, params={}), "highs")
        first, second = Budget.of(_RACE_SOLVES * deadline / pool.workers).split(2)
        best, _ = fastest(trials, policy, uses, first)
        counts = dict.fromkeys(min(best.steps * factor, MOST_STEPS) for factor in (1, 2, 4))
        best, _ = fastest(trials, policy, [replace(best, steps=steps) for steps in counts], second)
    return Arm("no network", policy.with_part(best))


def damaged(policy: Policy) -> Arm:
    """Noise on the weights gives predictions that are confident, and often wrong."""
    start, rng = policy.parts["start"], np.random.default_rng(0)
    weights = {
        name: one if name.startswith("scaler") else np.float32(one + rng.normal(0, _DAMAGE * one.std(), one.shape))
        for name, one in flatten(start.params).items()
    }
    return Arm("damaged network", policy.with_part(replace(start, params=unflatten(weights))))  # type: ignore[arg-type]


def nearest_basis(training: list[Instance], test: Path) -> Arm:
    """Each test LP starts from the optimal basis of the most similar earlier one. The choice is not charged for."""
    earlier = [hemjax.read_problem(one.path, relax=True) for one in training[:_EARLIER_LPS]]
    bases, policies = [hemjax.solve(problem, solver="highs").basis for problem in earlier], {}
    for path in model_files(test):
        problem = hemjax.read_problem(path, relax=True)
        basis = bases[np.argmin([_distance(problem, other) for other in earlier])]
        assert basis is not None
        policies[file_digest(path)] = Policy(solver="highs", arranger=partial(_started, basis))
    return Arm("nearest earlier basis", next(iter(policies.values())), policies=policies)


def _distance(one: Problem, other: Problem) -> float:
    sides = ((problem.cost, *problem.node_bounds) for problem in (one, other))
    numbers = [np.arcsinh(np.nan_to_num(np.concatenate(side), posinf=0, neginf=0)) for side in sides]
    return float(np.abs(numbers[0] - numbers[1]).sum()) if one.matrix.shape == other.matrix.shape else np.inf


def _started(basis: Basis, problem: Problem, rng: np.random.Generator) -> Layout:
    """If the shapes differ, the states are cut off or repeated. HiGHS repairs such a basis."""
    return Layout(start=Basis(*map(np.resize, basis, problem.matrix.shape[::-1], strict=True)))


def main(
    family: str,
    /,
    out: Path,
    minutes: float = 15,
    instances: int = 50,
    seeds: int = 1,
    workers: int | None = None,
    test_seed: int = TEST_SEED,
) -> None:
    """Repeating the command resumes it.

    Args:
        family: A generator, or a folder of instances.
        out: Where to keep the instances, the run and the results.
        minutes: Training time.
        instances: How many to generate for training and validation.
        seeds: Solver seeds per test instance.
        workers: Solver processes. Default: the cores available.
        test_seed: Of the generated test instances.
    """
    folder, test = prepare(family, out, instances, test_seed=test_seed, **LP_SIZES.get(family, {}))
    policy = hemjax.train(folder, out / "run", minutes=minutes, relax=True, workers=workers)
    training, rivals = read_split(out / "run").training, []
    if "start" in policy.parts:
        rivals = [without_network(policy, training, workers), nearest_basis(training, test), damaged(policy)]
    hemjax.evaluate(test, out / "run", out / "evaluation", seeds=seeds, rivals=rivals, controls=False, workers=workers)


if __name__ == "__main__":
    tyro.cli(main)
