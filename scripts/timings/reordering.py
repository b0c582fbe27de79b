"""Time graph, clusters, inference and permutation on one core: beside a stock solve, and on very large LPs."""

import os
import resource

if hasattr(os, "sched_setaffinity"):  # Before JAX sizes its thread pool.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import numpy as np
import tyro

import hemjax
from hemjax import Policy, Problem
from hemjax.data.architecture import GraphArchitecture
from hemjax.data.generators import load_balancing, production_planning
from hemjax.data.graph import graph_of
from hemjax.learning.optimizer import initial_graph_params
from hemjax.parts.order.part import Order
from hemjax.parts.start.learner import ARCHITECTURE as START
from hemjax.parts.start.part import Start
from hemjax.policy.array_rollout import plan_for
from hemjax.policy.clock import Clock

PAPER = GraphArchitecture()


def policy_for(architecture: GraphArchitecture, problem: Problem) -> Policy:
    params = initial_graph_params([graph_of(problem)], architecture, 0)
    return Policy([Start(architecture, params) if architecture.start else Order(architecture, params)])


def seconds(problem: Problem, policy: Policy) -> float:
    """CPU time, without compilation."""
    plan_for(problem, policy, hemjax.SolveContext(clock := Clock(), print))
    return clock.policy_seconds


def main(products: tuple[int, ...] = (1_440, 4_800, 14_400)) -> None:
    """`products` are sizes of production planning over 52 periods."""
    problem = load_balancing(np.random.default_rng(0)).relaxed()
    stock = float(np.median([hemjax.solve(problem, seed=seed).seconds for seed in range(3)]))
    networks = {"clusters": PAPER, "scores": GraphArchitecture(order="scores"), "start": START}
    policies = {name: policy_for(architecture, problem) for name, architecture in networks.items()}
    for name, policy in policies.items():
        spent = float(np.median([seconds(problem, policy) for _ in range(5)]))
        print(f"Load balancing, {name}: {1000 * spent:.0f} ms, {spent / stock:.1%} of stock HiGHS's {stock:.2f} s")
    for count in products:
        problem = production_planning(np.random.default_rng(0), products=count, periods=52).relaxed()
        spent, peak = seconds(problem, policies["clusters"]), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        rows, columns = problem.matrix.shape
        print(f"{rows:,} x {columns:,} with {problem.matrix.nnz:,} non-zeros: {spent:.2f} s, peak memory {peak:.2f} GB")


if __name__ == "__main__":
    tyro.cli(main)
