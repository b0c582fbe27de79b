"""A node's graph as one array, which crosses into JAX faster than several.

The first lines of the table are the fields. Then comes a spare line, which takes entries that the graph leaves out,
and then one line for each column, with its coefficient in each row.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

SIZES = (32, 48, 64, 80, 96, 128, 160, 192, 256)
"""A graph is padded to one of these many columns and rows."""

FIXED_ROW_FIELDS = ("length", "is_equation", "is_cut", "side")
FIELDS = (*FIXED_ROW_FIELDS, "dual", "fraction", "value", "down_pseudocost", "up_pseudocost", "step", "cost")
NODE_FIELDS = ("gap", "depth")  # These share a line.
NODE_LINE, SPARE_LINE, FIRST_COLUMN_LINE = range(len(FIELDS), len(FIELDS) + 3)


def empty_table(size: int) -> np.ndarray:
    return np.zeros((FIRST_COLUMN_LINE + size, size), np.float32)


def smallest_size(needed: int) -> int:
    return next(size for size in SIZES if size >= needed)


def size_of(table: np.ndarray) -> int:
    return table.shape[-1]


def unpack(table: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The matrix [columns, rows], and every field by its name."""
    fields = {name: table[line] for line, name in enumerate(FIELDS)}
    return table[FIRST_COLUMN_LINE:], fields | {name: table[NODE_LINE, index] for index, name in enumerate(NODE_FIELDS)}


class SparseTable(NamedTuple):
    """A table is mostly zeros, so training keeps only the rest."""

    size: int
    places: np.ndarray  # in the flattened table
    entries: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray) -> SparseTable:
        places = np.flatnonzero(table).astype(np.int32)
        return cls(size_of(table), places, table.take(places))

    def padded_to_one_of(self, sizes: Sequence[int]) -> np.ndarray:
        table = empty_table(min(size for size in sizes if size >= self.size))
        table[np.divmod(self.places, self.size)] = self.entries
        return table
