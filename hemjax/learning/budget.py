"""Wall-time budgets."""

import math
import time
from dataclasses import dataclass


class OutOfTime(Exception):
    """The budget ended before the work did."""


@dataclass(frozen=True)
class Budget:
    end: float = math.inf  # on the monotonic clock

    @classmethod
    def of(cls, seconds: float) -> "Budget":
        return cls(time.monotonic() + seconds)

    @property
    def left(self) -> float:
        return max(self.end - time.monotonic(), 0.0)

    def share(self, fraction: float) -> "Budget":
        """That much of what is left now."""
        return Budget.of(self.left * fraction)

    def minus(self, seconds: float) -> "Budget":
        return Budget(self.end - seconds)


UNLIMITED = Budget()
