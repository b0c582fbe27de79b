"""How a solve's best solution and its bound moved with time."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

_NARROWING = 0.98  # A bound moves at most nodes, so it earns a mark only once the gap is down to this share.
_NO_DISTANCE = 1e-6  # HiGHS's absolute gap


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


def proven_gap(objective: float | None, bound: float | None) -> float:
    """What `--gap` limits: the distance between the two, as a share of the objective's size. It is at most 1."""
    if objective is None or bound is None:
        return 1.0
    distance = abs(objective - bound)
    return 0.0 if distance <= _NO_DISTANCE else distance / max(abs(objective), distance)


def integral_of(marks: Sequence[Mark], seconds: float) -> float:
    """The primal-dual integral of a solve that took `seconds`, in percent-seconds."""
    ends = [*(min(mark.seconds, seconds) for mark in marks), seconds]
    return 100 * (
        ends[0] + sum(mark.gap * (end - start) for mark, (start, end) in zip(marks, pairwise(ends), strict=True))
    )


def merged(histories: Iterable[Sequence[Mark]], maximize: bool) -> tuple[Mark, ...]:
    """For solves that ran side by side: at each moment, the best solution and the best bound of any."""
    better, worse = (max, min) if maximize else (min, max)
    marks: list[Mark] = []
    for mark in sorted(chain(*histories), key=lambda mark: mark.seconds):
        both = [mark, *marks[-1:]]
        bound = worse((one.bound for one in both if one.bound is not None), default=None)
        add_mark(marks, Mark(mark.seconds, better(one.objective for one in both), bound))
    return tuple(marks)


def add_mark(marks: list[Mark], mark: Mark) -> None:
    """Append the mark, unless it tells little more than the last one."""
    last = marks[-1] if marks else None
    if last is None or mark.objective != last.objective or mark.gap < _NARROWING * last.gap:
        marks.append(mark)


def delayed(marks: Sequence[Mark] | None, seconds: float) -> tuple[Mark, ...] | None:
    """For a solve that had to wait for other work."""
    return None if marks is None else tuple(mark._replace(seconds=mark.seconds + seconds) for mark in marks)
