"""What the network learns from: each node's state in an optimal basis. Workers make it without loading JAX."""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hemjax.data.graph import Graph
from hemjax.data.layout import arrange, live_part
from hemjax.data.problem import Problem
from hemjax.data.solution import BASIC, FREE, LOWER, TOLERANCE
from hemjax.parts.start.observation import observe
from hemjax.solvers.files.model_file import read_file
from hemjax.solvers.first_order import AdaptiveFirstOrderLp
from hemjax.solvers.solver import Backend, NoVerdict, Request, solver_of

_TIMED_STEPS = 24


class Labelled(NamedTuple):
    graph: Graph
    states: np.ndarray  # [nodes] int8, where FREE means unknown
    is_inside: np.ndarray  # [nodes] bool: off its bounds
    steps: int = 0  # of the first-order method, behind the graph's features


def label(problem: Problem, steps: int, backend: Backend, request: Request) -> Labelled | None:
    """None if the solver finds no optimal basis."""
    try:
        solution = solver_of(backend).solve(problem, request)
    except NoVerdict:
        return None
    if solution.basis is None or solution.values is None or np.all((states := np.concatenate(solution.basis)) == FREE):
        return None
    (lower, upper), values = problem.node_bounds, problem.node_values(solution.values)
    states[(lower == upper) & (states != BASIC)] = LOWER
    return Labelled(observe(problem, steps), states, np.minimum(values - lower, upper - values) > TOLERANCE, steps)


def label_file(backend: Backend, request: Request, steps: int, path: Path, relax: bool) -> Labelled | None:
    return label(_live_problem(path, relax), steps, backend, request)


def seconds_per_step(path: Path, relax: bool) -> float:
    """Of the first-order method."""
    rough, started = AdaptiveFirstOrderLp(_live_problem(path, relax)), time.process_time()
    rough.advance(_TIMED_STEPS)
    return (time.process_time() - started) / _TIMED_STEPS


def _live_problem(path: Path, relax: bool) -> Problem:
    whole = read_file(path, relax=relax, keep=True).problem("a predicted start")
    return arrange(whole, live_part(whole))
