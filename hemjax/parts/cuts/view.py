"""Reading a round's cuts out of SCIP."""

import struct
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from pyscipopt import Model
from pyscipopt.scip import Row

from hemjax.data.solution import BASIC, BASIS_STATES, FREE, Basis
from hemjax.parts.cuts.rounds import CutRows
from hemjax.solvers.files.linear_part import with_infinities
from hemjax.solvers.solver import NoVerdict, Request, solver_of

if TYPE_CHECKING:
    from hemjax.data.problem import Problem

MOST_ENTRIES = 30_000  # for which the columns are looked up, at 0.4 microseconds each


class ScipCuts:
    """A `CutView`, valid during the callback only: SCIP's rows are bare pointers."""

    def __init__(self, model: Model, cuts: list[Row]) -> None:
        self._model, self._cuts = model, cuts

    @cached_property
    def rows(self) -> CutRows:
        model, cuts = self._model, self._cuts
        sizes = [cut.getNNonz() for cut in cuts]
        # `getCols` costs twenty times as much as `getVals`, and `pack` copies a list faster than NumPy does.
        values = b"".join([struct.pack(f"{size}d", *cut.getVals()) for size, cut in zip(sizes, cuts, strict=True)])
        constants = np.array([cut.getConstant() for cut in cuts])
        return CutRows(
            values=np.frombuffer(values),
            sizes=np.array(sizes),
            integer_sizes=np.array([model.getRowNumIntCols(cut) for cut in cuts]),
            lower=np.array([cut.getLhs() for cut in cuts]) - constants,
            upper=np.array([cut.getRhs() for cut in cuts]) - constants,
            activities=np.array([model.getRowLPActivity(cut) for cut in cuts]) - constants,
            parallelisms=np.array([model.getRowObjParallelism(cut) for cut in cuts]),
        )

    def names(self) -> list[str]:
        return [cut.name for cut in self._cuts]

    def fractional_normals(self) -> np.ndarray:
        rows, columns = self.rows, self._model.getLPColsData()
        inside = np.array([one.getLb() + 1e-6 < one.getPrimsol() < one.getUb() - 1e-6 for one in columns] + [False])
        by_size = np.argsort(rows.sizes, kind="stable")
        read = np.zeros(len(by_size), bool)
        read[by_size[np.cumsum(rows.sizes[by_size]) <= MOST_ENTRIES]] = True
        positions = np.array(
            [one.getLPPos() for index in np.flatnonzero(read) for one in self._cuts[index].getCols()], int
        )
        owners = np.repeat(np.arange(len(read)), rows.sizes)
        scales = np.where(rows.violates_upper, 1, -1) / np.sqrt(np.bincount(owners, rows.values**2, len(read)) + 1e-18)
        values, owners = rows.values[read[owners]], owners[read[owners]]
        kept = inside[positions]
        used, places = np.unique(positions[kept], return_inverse=True)
        normals = np.zeros((len(read), len(used)), np.float32)
        normals[owners[kept], places] = (values * scales[owners])[kept]
        return normals

    def look_ahead(self) -> np.ndarray:
        """HiGHS solves a copy of the LP, since a dive from inside the selector can crash SCIP."""
        problem, start = _current_lp(self._model, self._cuts)
        try:
            duals = solver_of("highs").solve(problem, Request(start=start)).duals
        except NoVerdict:
            duals = None
        norms = np.array([cut.getNorm() for cut in self._cuts])
        return 0 * norms if duals is None else np.abs(duals[-len(norms) :]) * norms


def _current_lp(model: Model, cuts: list[Row]) -> tuple[Problem, Basis]:
    """The LP of the node being solved with `cuts` as its last rows, and the basis that SCIP has without them."""
    from scipy import sparse  # SciPy would slow every solve's start.

    from hemjax.data.problem import Problem

    columns, own_rows = model.getLPColsData(), model.getLPRowsData()
    rows = [*own_rows, *cuts]
    indices = np.fromiter((column.getLPPos() for row in rows for column in row.getCols()), np.int32)
    values = np.fromiter((value for row in rows for value in row.getVals()), float)
    starts = np.cumsum([0, *(row.getNNonz() for row in rows)], dtype=np.int32)
    constants = np.array([row.getConstant() for row in rows])
    # A column that is outside the LP has the position -1, and stands at 0.
    matrix = sparse.csr_array((values * (indices >= 0), indices.clip(0), starts), shape=(len(rows), len(columns)))
    matrix.sum_duplicates()
    problem = Problem(
        cost=np.array([column.getObjCoeff() for column in columns]),
        matrix=matrix,
        row_lower=with_infinities(model, [row.getLhs() for row in rows]) - constants,
        row_upper=with_infinities(model, [row.getRhs() for row in rows]) - constants,
        lower=with_infinities(model, [column.getLb() for column in columns]),
        upper=with_infinities(model, [column.getUb() for column in columns]),
        is_integer=np.zeros(len(columns), bool),
    )
    numbers = {name: number for number, name in enumerate(BASIS_STATES)} | {"zero": FREE}
    column_states, row_states = ([numbers[one.getBasisStatus()] for one in side] for side in (columns, own_rows))
    return problem, Basis(np.array(column_states), np.array(row_states + [BASIC] * len(cuts)))
