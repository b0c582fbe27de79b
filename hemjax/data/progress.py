"""How a solve's best solution and its bound moved with time."""

import math
from collections.abc import Sequence
from typing import NamedTuple

_NARROWING = 0.98  # A bound moves at most nodes, so it earns a mark only once the gap is down to this share.


class Mark(NamedTuple):
    """The state from `seconds` until the next mark. The values are in the file's sense."""

    seconds: float
    objective: float
    bound: float | None

    @property
    def gap(self) -> float:
        return relative_gap(self.objective, self.bound)


def relative_gap(first: float | None, second: float | None) -> float:
    """Berthold's (2013), in [0, 1]: it is 1 where a value is missing or the signs differ."""
    if first is None or second is None or first * second < 0:
        return 1.0
    return abs(first - second) / max(abs(first), abs(second), math.ulp(1))


def add_mark(marks: list[Mark], mark: Mark) -> None:
    """Append the mark, unless it tells little more than the last one."""
    last = marks[-1] if marks else None
    if last is None or mark.objective != last.objective or mark.gap < _NARROWING * last.gap:
        marks.append(mark)


def delayed(marks: Sequence[Mark] | None, seconds: float) -> tuple[Mark, ...] | None:
    """For a solve that had to wait for other work."""
    return None if marks is None else tuple(mark._replace(seconds=mark.seconds + seconds) for mark in marks)
