"""Reading the small graph of a node's LP: the columns that are free to move, and the rows that hold them.

This runs right after the simplex method has emptied the processor's caches, when each NumPy call takes several
microseconds. So it only copies numbers, and leaves the arithmetic to `features`, which is compiled.
"""

from collections.abc import Callable
from itertools import repeat
from typing import NamedTuple

import numpy as np
from pyscipopt import SCIP_BRANCHDIR, SCIP_ROWORIGINTYPE, Model
from pyscipopt.scip import Column, Row, Variable

SIZES = (32, 64, 96, 128, 160, 192, 256)
"""A graph is padded to one of these many columns and rows."""
_ROOM_PER_CANDIDATE, _LEAST_ROOM = 1.5, 96  # A graph that needs more room is cut down.

COLUMN_FIELDS = ("fraction", "value", "down_pseudocost", "up_pseudocost", "step", "cost")
ROW_FIELDS = ("length", "is_equation", "is_cut", "side", "dual")
NODE_FIELDS = ("gap", "depth")

_ENTRY = np.dtype([("position", np.int32), ("coefficient", np.float32)])
_FACTS = ROW_FIELDS.index("dual")  # The fields before the dual never change.
_DIRECTIONS = int(SCIP_BRANCHDIR.DOWNWARDS), int(SCIP_BRANCHDIR.UPWARDS)
_TOLERANCE = 1e-6
_SPARE_ROWS = 10_000  # SCIP frees rows without notice, so the cache is emptied once it has this many too many.


class NodeGraph(NamedTuple):
    candidates: list[Variable]
    """The variables that may be branched on, which are the graph's first columns."""
    table: np.ndarray
    """The whole graph in one array, which crosses into JAX faster than several. See `unpack`."""


def empty_table(size: int) -> np.ndarray:
    """The matrix, with the rows' fields to its right, and the columns' and the node's below it.

    The last row and column take whatever is written to index -1, and are never read.
    """
    return np.zeros((size + len(COLUMN_FIELDS) + 2, size + len(ROW_FIELDS) + 1), np.float32)


def smallest_size(needed: int) -> int:
    return next(size for size in SIZES if size >= needed)


def size_of(table: np.ndarray) -> int:
    return table.shape[-1] - len(ROW_FIELDS) - 1


def unpack(table: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The matrix [rows, columns], and every field by its name."""
    size = size_of(table)
    fields = {name: table[size + index, :size] for index, name in enumerate(COLUMN_FIELDS)}
    fields |= {name: table[:size, size + index] for index, name in enumerate(ROW_FIELDS)}
    fields |= {name: table[-2, index] for index, name in enumerate(NODE_FIELDS)}
    return table[:size, :size], fields


class GraphReader:
    """Reads the nodes of one run. It keeps SCIP's columns, so a restart needs a new reader."""

    def __init__(self, model: Model) -> None:
        self._columns: list[Column] = model.getLPColsData()
        self._costs = np.array([column.getObjCoeff() for column in self._columns])
        self._constraints: dict[tuple[int, float], bytes] = {}
        self._cuts: dict[tuple[int, str], bytes] = {}

    def fits(self, model: Model) -> bool:
        return model.getNLPCols() == len(self._columns)

    def read(self, model: Model, padded_size: Callable[[int], int] = smallest_size) -> NodeGraph:
        """Needs a basic solution of the node's LP."""
        candidates, candidate_fields = _candidates(model)
        basic = set(model.getLPBasisInd())  # Column c stands as c, and the slack of row r as -1 - r.
        rows = [row for index, row in enumerate(model.getLPRowsData()) if -1 - index not in basic]
        positions, steps = self._moving_columns(candidates, basic)
        room = smallest_size(min(max(int(_ROOM_PER_CANDIDATE * len(candidates)), _LEAST_ROOM), SIZES[-1]))
        if max(len(rows), len(positions)) > room:
            kept_rows, kept_columns = self._nearest(model, rows, positions, len(candidates), room)
            rows = [rows[index] for index in kept_rows]
            positions, steps = [positions[index] for index in kept_columns], [steps[index] for index in kept_columns]

        size = padded_size(max(len(rows), len(positions)))
        table = empty_table(size)
        entry_rows, entry_columns, coefficients = self._entries(model, rows, positions, facts_at=size)
        table[entry_rows, entry_columns] = coefficients
        table[: len(rows), size + _FACTS] = list(map(Row.getDualsol, rows))
        for index, field in enumerate((*candidate_fields, steps, self._costs[positions].tolist())):
            table[size + index, : len(field)] = field
        table[-2, : len(NODE_FIELDS)] = model.getCutoffbound() - model.getLPObjVal(), model.getDepth()
        return NodeGraph(candidates, table)

    def _moving_columns(self, candidates: list[Variable], basic: set[int]) -> tuple[list[int], list[float]]:
        """The LP positions of the candidates and then of other columns between their bounds, and the step of each.

        A candidate moves in steps of one. Another column's step is its distance to the nearer bound.
        """
        positions = list(map(Column.getLPPos, map(Variable.getCol, candidates)))
        steps = [1.0] * len(positions)
        for position in basic.difference(positions):
            if position >= 0:
                column = self._columns[position]
                value = column.getPrimsol()
                step = min(value - column.getLb(), column.getUb() - value, abs(value) + 1)
                if step > _TOLERANCE:
                    positions.append(position)
                    steps.append(step)
        return positions, steps

    def _entries(
        self, model: Model, rows: list[Row], positions: list[int], facts_at: int | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each entry's index in `rows`, its index in `positions` or else -1, and its coefficient."""
        records = self._records(model, rows)
        entries = np.frombuffer(b"".join(records), _ENTRY)
        slots = np.full(len(self._columns) + _FACTS + 1, -1)  # The last is for position -1, a column outside the LP.
        slots[positions] = np.arange(len(positions))
        if facts_at is not None:
            slots[-1 - _FACTS : -1] = np.arange(facts_at, facts_at + _FACTS)
        entry_rows = np.arange(len(rows)).repeat([len(record) // _ENTRY.itemsize for record in records])
        return entry_rows, slots.take(entries["position"]), entries["coefficient"]

    def _records(self, model: Model, rows: list[Row]) -> list[bytes]:
        """A freed row's address goes to the next row, so the address alone does not tell which row it is."""
        keys = zip(map(hash, rows), map(Row.getNorm, rows), strict=True)
        known = map(self._constraints.get, keys)
        return [record or self._look_up(model, row) for record, row in zip(known, rows, strict=True)]

    def _look_up(self, model: Model, row: Row) -> bytes:
        """Cuts come and go, and many have the same norm. So they are known by name, which is slower to read."""
        key = hash(row), row.name
        if key in self._cuts:
            return self._cuts[key]
        if len(self._cuts) + len(self._constraints) > model.getNLPRows() + _SPARE_ROWS:
            self._cuts.clear()
            self._constraints.clear()
        is_cut = row.getOrigintype() != SCIP_ROWORIGINTYPE.CONS
        record = _record_of(model, row, is_cut)
        if is_cut:
            self._cuts[key] = record
        else:
            self._constraints[hash(row), row.getNorm()] = record
        return record

    def _nearest(
        self, model: Model, rows: list[Row], positions: list[int], count: int, room: int
    ) -> tuple[list[int], list[int]]:
        """The `room` rows and the `room` columns that are closest to the first `count` columns."""
        entry_rows, entry_columns, _ = self._entries(model, rows, positions)
        inside = entry_columns >= 0
        entry_rows, entry_columns = entry_rows[inside], entry_columns[inside]
        touches_candidate = np.bincount(entry_rows, entry_columns < count, len(rows)) > 0
        closeness = np.bincount(entry_columns, touches_candidate[entry_rows], len(positions)).astype(float)
        closeness[:count] = np.inf
        columns = _largest(closeness, room)
        is_kept = np.zeros(len(positions))
        is_kept[columns] = 1
        lengths = np.bincount(entry_rows, None, len(rows)).clip(1)
        share_kept = np.bincount(entry_rows, is_kept[entry_columns], len(rows)) / lengths
        return _largest(touches_candidate + share_kept, room), columns


def _candidates(model: Model) -> tuple[list[Variable], list[list[float]]]:
    """Those of the highest branching priority, as in SCIP's own rules, with their share of `COLUMN_FIELDS`."""
    variables, values, fractions, _, count, _ = model.getLPBranchCands()
    variables, values, fractions = variables[:count], values[:count], fractions[:count]
    if count > SIZES[-1]:
        kept = _largest(np.array(list(map(model.getVarPseudocostScore, variables, values))), SIZES[-1])
        variables, values, fractions = ([items[index] for index in kept] for items in (variables, values, fractions))
    pseudocosts = [list(map(model.getVarPseudocost, variables, repeat(direction))) for direction in _DIRECTIONS]
    return variables, [fractions, values, *pseudocosts]


def _record_of(model: Model, row: Row, is_cut: bool) -> bytes:
    """A row's entries. Its unchanging fields ride along as entries at negative positions."""
    positions = list(map(Column.getLPPos, row.getCols()))
    side = -1 if model.isInfinity(-row.getLhs()) else 1
    record = np.empty(len(positions) + _FACTS, _ENTRY)
    record["position"] = [*positions, *range(-1 - _FACTS, -1)]
    record["coefficient"] = [*row.getVals(), len(positions), row.getLhs() == row.getRhs(), is_cut, side]
    return record.tobytes()


def _largest(scores: np.ndarray, count: int) -> list[int]:
    return np.argsort(-scores, kind="stable")[:count].tolist()
