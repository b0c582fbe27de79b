"""From the solutions that solves have found, each variable's chance of a high value in a good one."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from hemjax.data.graph import Graph
from hemjax.data.problem import Problem
from hemjax.parts.prediction.findings import Findings
from hemjax.parts.prediction.graph import base_values, observe
from hemjax.policy.search.guess import ROUGH_STEPS, View
from hemjax.solvers.files.model_file import read_file
from hemjax.solvers.first_order import FirstOrderLp
from hemjax.solvers.scip.bulk import Columns, read_linear_rows

_TEMPERATURE = 0.005  # A solution's weight falls by e for each such share by which it trails the best.
_INCUMBENTS, _REFINEMENTS = 3, 4


def linear_rows_of(path: Path, relax: bool) -> Problem:
    """The file's model as the search sees it."""
    with read_file(path, relax=relax, keep=True).open_in_scip() as model:
        return read_linear_rows(Columns.of(model))[0]


def labelled_views(solves: list[Findings], path: Path, relax: bool) -> list[tuple[Graph, np.ndarray]]:
    """The instance as the search may see it, with and without an incumbent and SCIP's LP, each with its label."""
    problem = linear_rows_of(path, relax)
    (rough := FirstOrderLp(problem)).advance(ROUGH_STEPS)
    return [
        (observe(view), np.where(problem.is_integer, chances, np.nan))
        for view, chances in _views(View(problem, rough, list), solves)
    ]


def _views(plain: View, solves: list[Findings]) -> Iterator[tuple[View, np.ndarray]]:
    problem, rng = plain.problem, np.random.default_rng(0)
    pooled = np.unique(np.vstack([solve.solutions for solve in solves]).round(6), axis=0)
    lp_solution = next((one for solve in solves for one in solve.lp_solutions), None)
    classes = symmetry_classes(problem)
    for view in (plain, replace(plain, lp_solution=lp_solution))[: 1 + (lp_solution is not None)]:
        chances = chances_of(view, pooled)
        yield view, (np.bincount(classes, chances) / np.bincount(classes))[classes]
    # An incumbent breaks the symmetry, so its label is from its own solve, whose later solutions grew out of it.
    solutions = min((solve.solutions for solve in solves), key=lambda own: problem.minimised_cost @ own[0])
    for index in rng.permutation(np.arange(1, len(solutions)))[:_INCUMBENTS]:
        view = replace(plain, lp_solution=lp_solution if rng.random() < 0.5 else None, incumbent=solutions[index])
        yield view, chances_of(view, solutions[:index])


def chances_of(view: View, solutions: np.ndarray) -> np.ndarray:
    """For each column, the share of the solutions that have the higher value, with better ones counting for more."""
    costs = solutions @ view.problem.minimised_cost
    weights = np.exp((costs.min() - costs) / (_TEMPERATURE * abs(costs.min()) + 1e-9))
    return weights @ (solutions - base_values(view)).clip(0, 1) / weights.sum()


def symmetry_classes(problem: Problem) -> np.ndarray:
    """Numbers the columns so that those which a few rounds of colour refinement cannot tell apart share a number.

    Any solution has mirror images that swap such columns, so they share one label.
    """
    rng, matrix = np.random.default_rng(0), problem.matrix.copy()

    def colours(*traits: np.ndarray) -> np.ndarray:
        return np.unique(np.column_stack(traits), axis=0, return_inverse=True)[1].ravel()

    def hashed(colours: np.ndarray) -> np.ndarray:
        """Whole numbers, whose sums are exact in any order."""
        return rng.integers(1, 2**20, colours.max(initial=0) + 1)[colours]

    matrix.data = hashed(np.unique(matrix.data, return_inverse=True)[1])
    columns = colours(problem.cost, problem.lower, problem.upper, problem.is_integer)
    rows = colours(problem.row_lower, problem.row_upper)
    for _ in range(_REFINEMENTS):
        rows = colours(rows, matrix @ hashed(columns))
        columns = colours(columns, matrix.T @ hashed(rows))
    return columns
