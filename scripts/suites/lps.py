"""The relaxations of a family: a policy beside stock HiGHS and the controls of its predicted start."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import hemjax
from hemjax import Arm, Layout, Policy, Problem
from hemjax.data.solution import Basis
from hemjax.data.storage import flatten, unflatten
from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance, model_files
from hemjax.execution.runner import Runner, open_workers
from hemjax.measuring.evaluation import Evaluation
from hemjax.measuring.trials import Trials
from hemjax.parts.start.uses import rule_terms
from hemjax.solvers.files.model_file import file_digest
from hemjax.training.folder import read_split
from suites.families import Terms

_SIZES: dict[str, dict[str, Any]] = {  # at which these families' relaxations take seconds
    "unit-commitment": {"units": 73, "periods": 48},
    "facility": {"customers": 400, "sites": 125},
}
_GROWING = {"production-planning": {"products": 2000}}  # ten times the default size
_TRAINING_INSTANCES = 50
_EARLIER_LPS = 8
_RACE_DEADLINES = 25  # the time that the control has to choose its terms
_DAMAGE = 0.5  # of each layer's spread


def without_network(policy: Policy, training: list[Instance], workers: int | None) -> Policy:
    """The rule in the network's place. Training may have had little time for its terms, so they get more here."""
    start, deadline = policy.parts["start"], policy.kinds[0].deadline or 1.0
    with open_workers(workers, None) as pool:
        trials = Trials(Runner(pool, relax=True, backend="highs"), training, "time", 3 * deadline, deadline / 2)
        budget = Budget.of(_RACE_DEADLINES * deadline / pool.workers)
        terms = rule_terms(trials, policy, start, start.rule.steps if start.rule else start.steps, budget)
    return policy.with_part(replace(start, rule=terms).without_network())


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


def run(terms: Terms) -> Evaluation:
    folder, test = terms.folders(_TRAINING_INSTANCES, **_SIZES.get(terms.family, {}))
    policy, rivals = terms.policies(folder, relax=True)
    if "start" in policy.parts:
        training = read_split(terms.out / f"run-{terms.seeds[0]}").training
        if not (control := terms.out / "no-network.safetensors").exists():
            hemjax.save(without_network(policy, training, terms.workers), control)
        rivals += [Arm("no network", hemjax.load(control)), nearest_basis(training, test), damaged(policy)]
    return terms.evaluate(test, policy, rivals, controls=False)


def run_larger(terms: Terms) -> Evaluation:
    """The same policy, on LPs of ten times the size."""
    policy, _ = terms.policies(terms.folders(_TRAINING_INSTANCES)[0], relax=True)
    test = terms.out / "larger"
    hemjax.generate(terms.family, test, count=terms.tests, seed=terms.test_seed, **_GROWING[terms.family])
    return terms.evaluate(test, policy, [], controls=False)
