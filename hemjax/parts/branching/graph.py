"""Reading the small graph of a node's LP: the columns that are free to move, and the rows that hold them.

This runs right after the simplex method has emptied the processor's caches, when each NumPy call takes tens of
microseconds. So it only copies numbers, and leaves the arithmetic to `features`, which is compiled.
"""

from collections.abc import Callable
from itertools import count, repeat
from typing import NamedTuple

import numpy as np
from pyscipopt import SCIP_BRANCHDIR, SCIP_ROWORIGINTYPE, Model
from pyscipopt.scip import Column, Row, Variable

from hemjax.parts.branching.table import (
    FIRST_COLUMN_LINE,
    FIXED_ROW_FIELDS,
    NODE_FIELDS,
    NODE_LINE,
    SIZES,
    SPARE_LINE,
    empty_table,
    smallest_size,
)

_ROOM_PER_CANDIDATE, _LEAST_ROOM = 1.5, 96  # A graph that needs more room is cut down.

_ENTRY = np.dtype([("position", np.int32), ("coefficient", np.float32)])
_ENTRY_BYTES = _ENTRY.itemsize
_FIXED = len(FIXED_ROW_FIELDS)
_DIRECTIONS = int(SCIP_BRANCHDIR.DOWNWARDS), int(SCIP_BRANCHDIR.UPWARDS)
_TOLERANCE = 1e-6
_SPARE_ROWS = 10_000  # SCIP frees rows without notice, so the cache is emptied once it has this many too many.


class NodeGraph(NamedTuple):
    candidates: list[Variable]
    """The variables that may be branched on, which are the graph's first columns."""
    table: np.ndarray


class GraphReader:
    """Reads the nodes of one run. It keeps SCIP's columns, so a restart needs a new reader."""

    def __init__(self, model: Model) -> None:
        self._columns: list[Column] = model.getLPColsData()
        self._costs = np.array([column.getObjCoeff() for column in self._columns])
        # The table's line for each LP position. The negative ones are the fixed fields, and -1 is outside the LP.
        self._lines = np.array([SPARE_LINE] * len(self._columns) + [*range(_FIXED), SPARE_LINE])
        self._constraints: dict[tuple[int, float], bytes] = {}
        self._cuts: dict[tuple[int, str], bytes] = {}

    def fits(self, model: Model) -> bool:
        return model.getNLPCols() == len(self._columns)

    def read(self, model: Model, padded_size: Callable[[int], int] = smallest_size) -> NodeGraph:
        """Needs a basic solution of the node's LP."""
        candidates, candidate_fields = _candidates(model)
        basic = set(model.getLPBasisInd())  # Column c stands as c, and the slack of row r as -1 - r.
        rows = [row for slack, row in zip(count(-1, -1), model.getLPRowsData()) if slack not in basic]
        positions, steps = self._moving_columns(candidates, basic)
        room = smallest_size(min(max(int(_ROOM_PER_CANDIDATE * len(candidates)), _LEAST_ROOM), SIZES[-1]))
        if max(len(rows), len(positions)) > room:
            kept_rows, kept_columns = self._nearest(model, rows, positions, len(candidates), room)
            rows = [rows[index] for index in kept_rows]
            positions, steps = [positions[index] for index in kept_columns], [steps[index] for index in kept_columns]

        size = padded_size(max(len(rows), len(positions)))
        table = empty_table(size)
        entry_rows, entries = self._entries(model, rows)
        moving, lines = np.array(positions), self._lines.copy()
        lines[moving] = np.arange(FIRST_COLUMN_LINE, FIRST_COLUMN_LINE + len(moving))
        table.put(lines.take(entries["position"]) * size + entry_rows, entries["coefficient"])
        fields: list = [list(map(Row.getDualsol, rows)), *candidate_fields, steps, self._costs.take(moving)]
        for line, field in enumerate(fields, _FIXED):
            table[line, : len(field)] = field
        table[NODE_LINE, : len(NODE_FIELDS)] = model.getCutoffbound() - model.getLPObjVal(), model.getDepth()
        return NodeGraph(candidates, table)

    def _moving_columns(self, candidates: list[Variable], basic: set[int]) -> tuple[list[int], list[float]]:
        """The LP positions of the candidates and then of other columns between their bounds, and the step of each.

        A candidate moves in steps of one. Another column's step is its distance to the nearer bound.
        """
        positions = list(map(Column.getLPPos, map(Variable.getCol, candidates)))
        steps = [1.0] * len(positions)
        for position in [one for one in basic.difference(positions) if one >= 0]:
            column = self._columns[position]
            value = column.getPrimsol()
            step = min(value - column.getLb(), column.getUb() - value, abs(value) + 1)
            if step > _TOLERANCE:
                positions.append(position)
                steps.append(step)
        return positions, steps

    def _entries(self, model: Model, rows: list[Row]) -> tuple[np.ndarray, np.ndarray]:
        """Each entry's index in `rows`, and the entries."""
        records = self._records(model, rows)
        lengths = [len(record) // _ENTRY_BYTES for record in records]
        return np.arange(len(rows)).repeat(lengths), np.frombuffer(b"".join(records), _ENTRY)

    def _records(self, model: Model, rows: list[Row]) -> list[bytes]:
        """A freed row's address goes to the next row, so the address alone does not tell which row it is."""
        keys = zip(map(hash, rows), map(Row.getNorm, rows), strict=True)
        known = list(map(self._constraints.get, keys))
        if all(known):
            return known  # type: ignore[return-value]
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
        self, model: Model, rows: list[Row], positions: list[int], candidates: int, room: int
    ) -> tuple[list[int], list[int]]:
        """The `room` rows and the `room` columns that are closest to the first `candidates` columns."""
        (entry_rows, entries), slots = self._entries(model, rows), np.full(len(self._lines), -1)
        slots[positions] = np.arange(len(positions))
        entry_columns = slots.take(entries["position"])
        inside = entry_columns >= 0
        entry_rows, entry_columns = entry_rows[inside], entry_columns[inside]
        touches_candidate = np.bincount(entry_rows, entry_columns < candidates, len(rows)) > 0
        closeness = np.bincount(entry_columns, touches_candidate[entry_rows], len(positions)).astype(float)
        closeness[:candidates] = np.inf
        columns = _largest(closeness, room)
        is_kept = np.zeros(len(positions))
        is_kept[columns] = 1
        lengths = np.bincount(entry_rows, None, len(rows)).clip(1)
        share_kept = np.bincount(entry_rows, is_kept[entry_columns], len(rows)) / lengths
        return _largest(touches_candidate + share_kept, room), columns


def _candidates(model: Model) -> tuple[list[Variable], list[list[float]]]:
    """Those of the highest branching priority, as in SCIP's own rules, with their share of the table's fields."""
    variables, values, fractions, _, favoured, _ = model.getLPBranchCands()
    variables, values, fractions = variables[:favoured], values[:favoured], fractions[:favoured]
    if favoured > SIZES[-1]:
        kept = _largest(np.array(list(map(model.getVarPseudocostScore, variables, values, strict=True))), SIZES[-1])
        variables, values, fractions = ([items[index] for index in kept] for items in (variables, values, fractions))
    pseudocosts = [list(map(model.getVarPseudocost, variables, repeat(direction))) for direction in _DIRECTIONS]
    return variables, [fractions, values, *pseudocosts]


def _record_of(model: Model, row: Row, is_cut: bool) -> bytes:
    """A row's entries. Its unchanging fields ride along as entries at negative positions."""
    positions = list(map(Column.getLPPos, row.getCols()))
    side = -1 if model.isInfinity(-row.getLhs()) else 1
    record = np.empty(len(positions) + _FIXED, _ENTRY)
    record["position"] = [*positions, *range(-1 - _FIXED, -1)]
    record["coefficient"] = [*row.getVals(), len(positions), row.getLhs() == row.getRhs(), is_cut, side]
    return record.tobytes()


def _largest(scores: np.ndarray, most: int) -> list[int]:
    return np.argsort(-scores, kind="stable")[:most].tolist()
