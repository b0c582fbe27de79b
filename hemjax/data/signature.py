"""Telling copies of a model, whatever their format, comments and order."""

import hashlib
import zlib
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from hemjax.data.problem import Problem


def signature(problem: Problem) -> str:
    """Columns count by their names. Numbers count to float32's precision, since writers round."""
    names = np.array([zlib.crc32(name.encode()) for name in problem.names()[0]], np.uint64)
    columns = _mixed(names, problem.minimised_cost, problem.lower, problem.upper, problem.is_integer)
    totals = np.append(np.uint64(0), np.cumsum(_mixed(names[problem.matrix.indices], problem.matrix.data)))
    rows = _mixed(np.diff(totals[problem.matrix.indptr]), problem.row_lower, problem.row_upper)
    return hashlib.sha256(np.sort(columns).tobytes() + np.sort(rows).tobytes()).hexdigest()[:16]


def _mixed(hashes: np.ndarray, *fields: np.ndarray) -> np.ndarray:
    """Integer sums wrap around exactly, so they do not depend on the order of their terms."""
    for field in fields:
        bits = (field.clip(-1e38, 1e38).astype(np.float32) + 0).view(np.uint32)  # Adding 0 turns -0 into 0.
        hashes = (hashes * np.uint64(0x9E3779B97F4A7C15) + bits) * np.uint64(0xBF58476D1CE4E5B9)
        hashes ^= hashes >> np.uint64(31)
    return hashes
